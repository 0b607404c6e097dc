#include "worker/runner/model/io/tensor_names.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace temper::model {

std::optional<std::string> TextModelName(std::string_view stored) {
  const std::string_view outer =
      absl::ConsumePrefix(&stored, kPeftPrefix) ? kPeftPrefix : "";
  for (const char* part :
       {"vision_tower.", "multi_modal_projector.", "visual.", "mtp."}) {
    if (absl::StripPrefix(stored, "model.").starts_with(part)) {
      return std::nullopt;
    }
  }
  for (const char* buffer :
       {"rotary_emb.inv_freq", ".attention.bias", ".attention.masked_bias"}) {
    if (stored.ends_with(buffer)) return std::nullopt;
  }
  for (const auto& [nested, alone] :
       {std::pair("model.language_model.", "model."),
        {"language_model.", ""}}) {
    if (absl::ConsumePrefix(&stored, nested)) {
      return absl::StrCat(outer, alone, stored);
    }
  }
  return absl::StrCat(outer, stored);
}

}  // namespace temper::model
