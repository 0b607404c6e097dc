#include "worker/runner/score/quiz/json_match.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "common/base/digest.h"
#include "common/base/status.h"
#include "worker/runner/binding/binding.h"
#include "worker/runner/text/words.h"

namespace temper::score {
namespace {

// Texts are compared as by `match: exact`, and objects in any order of keys.
bool SameValue(const Json& found, const Json& wanted) {
  if (found.is_string() && wanted.is_string()) {
    return text::Says(found.get<std::string>(), wanted.get<std::string>(),
                      /*alone=*/true);
  }
  if (!wanted.is_structured()) return found == wanted;
  if (found.type() != wanted.type() || found.size() != wanted.size()) {
    return false;
  }
  if (wanted.is_array()) return std::ranges::equal(found, wanted, SameValue);
  return std::ranges::all_of(
      wanted.get_ref<const Json::object_t&>(), [&](const auto& field) {
        return found.contains(field.first) &&
               SameValue(found[field.first], field.second);
      });
}

// The share of `fields` in which the two agree. One that both lack agrees.
double Agreement(const Json& found, const Json& wanted,
                 const std::vector<std::string>& fields) {
  if (found.type() != wanted.type()) return 0;
  if (fields.empty() || !wanted.is_object()) {
    return SameValue(found, wanted) ? 1 : 0;
  }
  const auto agrees = [&](const std::string& field) {
    return SameValue(Member(found, field), Member(wanted, field));
  };
  return static_cast<double>(std::ranges::count_if(fields, agrees)) /
         fields.size();
}

std::vector<std::string> KeysOf(const Json& json) {
  std::vector<std::string> keys;
  if (!json.is_object()) return keys;
  for (const auto& [key, value] : json.items()) keys.push_back(key);
  return keys;
}

}  // namespace

std::optional<Json> ReplyJson(std::string_view text, bool fenced) {
  text = absl::StripAsciiWhitespace(text);
  if (fenced && absl::ConsumePrefix(&text, "```")) {
    text = absl::StripSuffix(absl::StripPrefix(text, "json"), "```");
  }
  const auto wrapped =
      ParseJsonObject(absl::StrCat("{\"all\":[", text, "]}"), "");
  if (!wrapped.ok() || !Json::accept(text)) return std::nullopt;
  const Json& value = wrapped->at("all").at(0);
  return value.is_structured() ? std::optional(value) : std::nullopt;
}

std::string FieldMetric(std::string_view field) {
  std::string name = absl::AsciiStrToLower(field.substr(0, 40));
  // Two names in another script must not become one.
  const bool lossy =
      field.size() > 40 || !std::ranges::all_of(field, absl::ascii_isascii);
  std::erase_if(name, [](char c) { return !absl::ascii_isascii(c); });
  std::ranges::replace_if(
      name, [](char c) { return !absl::ascii_isalnum(c); }, '_');
  return absl::StrCat("field_", name,
                      lossy ? Sha256Hex(field).substr(0, 6) : "");
}

absl::StatusOr<bool> JsonMatch::Fits(const Json& value) const {
  ASSIGN_OR_RETURN(const std::string matches,
                   binding::Take(temper_schema_matches(
                       binding::Lend(schema),
                       binding::Lend(DumpJson(Json::array({value}))))));
  return matches[0] != 0;
}

absl::StatusOr<std::map<std::string, double>> JsonMatch::Grade(
    std::string_view reply, std::string_view answer) const {
  const Json wanted = ReplyJson(answer, true).value_or(Json());
  const Json found =
      ReplyJson(reply, answer.starts_with("```")).value_or(false);
  const double agreement =
      Agreement(found, wanted, fields.empty() ? KeysOf(wanted) : fields);
  std::map<std::string, double> metrics = {
      {"json_valid", found.is_structured()},
      {"json_fields", agreement},
      {"accuracy", agreement == 1}};
  if (!schema.empty()) {
    ASSIGN_OR_RETURN(const bool fits, Fits(found));
    metrics["json_schema"] = fits && found.is_structured() ? 1 : 0;
    metrics["accuracy"] *= metrics["json_schema"];
  }
  std::vector<std::string> keys = KeysOf(wanted);
  std::ranges::copy(KeysOf(found), std::back_inserter(keys));
  for (const std::string& name : field_metrics) {
    const auto key = std::ranges::find(keys, name, FieldMetric);
    metrics[name] = Agreement(found, wanted, {key == keys.end() ? name : *key});
  }
  return metrics;
}

}  // namespace temper::score
