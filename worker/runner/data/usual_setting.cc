#include "worker/runner/data/usual_setting.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "worker/runner/text/chat_template.h"

namespace temper::data {

void Commonest::Add(std::string_view text) {
  ++total_;
  empty_ += int{text.empty()};
  const int count = ++counts_[std::hash<std::string_view>()(text)];
  if (count < most_ || (count == most_ && text >= text_)) return;
  most_ = count;
  if (text != text_) text_ = text;
}

std::string Commonest::text() const {
  return most_ >= std::max<int64_t>(std::min<int64_t>(total_, 2), total_ / 10)
             ? text_
             : "";
}

int64_t Commonest::others() const {
  return total_ - empty_ - (text().empty() ? 0 : most_);
}

void UsualSetting::Add(const text::Row& row) {
  if (row.is_document()) return;
  system.Add(row.System());
  tools.Add(row.tools);
  with_reasoning += int{std::ranges::any_of(row.Turns(), HasReasoning)};
}

bool HasReasoning(const text::Message& turn) {
  return !turn.reasoning.empty() ||
         (turn.role == "assistant" &&
          absl::StrContains(turn.content, text::kThinkEnd));
}

}  // namespace temper::data
