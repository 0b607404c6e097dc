#include "common/formats/values.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/base/text.h"

namespace temper::formats {
namespace {

std::string Describe(const Node& node) {
  switch (node.kind) {
    case Node::Kind::kNull:
      return "nothing";
    case Node::Kind::kList:
      return "a list";
    case Node::Kind::kMap:
      return "a map";
    default:
      return absl::StrCat("'", Shorten(Printable(node.text), 40), "'");
  }
}

}  // namespace

absl::StatusOr<double> ReadNumber(const Node& node, double min, double max) {
  const std::string digits = absl::StrReplaceAll(
      absl::StripPrefix(node.text, "+"), {{"_", ""}, {"\u2212", "-"}});
  const char* end = digits.data() + digits.size();
  double value = 0;
  const auto [stop, error] = std::from_chars(digits.data(), end, value);
  if (error != std::errc() || stop != end || !std::isfinite(value)) {
    const bool comma = digits.find(',') != std::string::npos;
    return node.Error("found ", Describe(node), "; expected a finite number ",
                      comma ? "without commas, " : "",
                      "such as 1000, 0.03 or 1e-4");
  }
  if (value < min || value > max) {
    return node.Error("found ", Describe(node), "; expected a number from ",
                      FormatNumber(min), " to ", FormatNumber(max));
  }
  return value + 0.0;  // Minus zero is zero.
}

absl::StatusOr<int64_t> ReadInteger(const Node& node, int64_t min,
                                    int64_t max) {
  ASSIGN_OR_RETURN(const double value, ReadNumber(node, min, max));
  if (value != std::trunc(value)) {
    return node.Error("found ", Describe(node), "; expected a whole number");
  }
  // Much of the world writes a thousand as 1.000.
  if (node.text.ends_with(".000") && value != 0) {
    return node.Error(Describe(node), " could mean ", value, " or ",
                      value * 1000, "; write it without the point");
  }
  return static_cast<int64_t>(value);
}

absl::StatusOr<std::string> ReadText(const Node& node, size_t max_bytes) {
  if (node.kind != Node::Kind::kScalar) {
    return node.Error("found ", Describe(node),
                      "; expected text, in quotes if it has : [ or {");
  }
  if (node.text.size() > max_bytes) {
    return node.Error(node.text.size(), " bytes long; the limit is ",
                      max_bytes);
  }
  return node.text;
}

absl::StatusOr<std::string> ReadChoice(
    const Node& node, const std::vector<std::string>& choices) {
  const std::string word = KeyName(node.text);
  const auto found = std::ranges::find(choices, word, KeyName);
  if (found != choices.end()) return *found;
  return node.Error("found ", Describe(node), "; ", Suggest(word, choices));
}

absl::StatusOr<bool> ReadSwitch(const Node& node) {
  ASSIGN_OR_RETURN(
      const std::string word,
      ReadChoice(node, {"true", "false", "yes", "no", "on", "off"}));
  return word == "true" || word == "yes" || word == "on";
}

std::optional<absl::Duration> ParseSpan(std::string_view written) {
  const std::string text = absl::StrReplaceAll(absl::AsciiStrToLower(written),
                                               {{" ", ""}, {"min", "m"}});
  absl::Duration span;
  double days = 0;
  if (text.ends_with('d') &&
      absl::SimpleAtod(text.substr(0, text.size() - 1), &days)) {
    return absl::Hours(24) * days;
  }
  return absl::ParseDuration(text, &span) ? std::optional(span) : std::nullopt;
}

absl::StatusOr<absl::Duration> ReadSpan(const Node& node) {
  const auto span = ParseSpan(node.text);
  if (span && *span >= absl::Seconds(1) && *span <= kCentury) return *span;
  return node.Error("found ", Describe(node),
                    "; expected a duration of a second or more, such as 90m");
}

absl::StatusOr<std::vector<Node>> ReadItems(const Node& node) {
  std::vector<Node> items;
  if (node.kind == Node::Kind::kList) items = node.children;
  for (const std::string_view text :
       absl::StrSplit(node.text, ',', absl::SkipWhitespace())) {
    items.push_back({.kind = Node::Kind::kScalar,
                     .key = node.key,
                     .text = std::string(absl::StripAsciiWhitespace(text)),
                     .where = node.where});
  }
  if (items.empty()) return node.Error("expected a value, or a list of some");
  return items;
}

absl::StatusOr<std::vector<std::string>> ReadTexts(const Node& node,
                                                   size_t min_count) {
  if (node.kind != Node::Kind::kList || node.children.size() < min_count) {
    return node.Error("expected a list of ", min_count, " or more");
  }
  std::vector<std::string> texts;
  std::set<std::string> seen;
  for (const Node& item : node.children) {
    ASSIGN_OR_RETURN(texts.emplace_back(), ReadText(item, 4096));
    if (item.text.empty()) return item.Error("an item is empty");
    if (!seen.insert(item.text).second) {
      return item.Error(Describe(item), " is listed twice");
    }
  }
  return texts;
}

absl::Status ReadFields(const Node& node, const std::vector<Field>& fields) {
  if (node.kind != Node::Kind::kMap) {
    return node.Error("found ", Describe(node), "; expected `key: value` pairs",
                      fields.empty() ? "" : ", such as " + fields[0].name);
  }
  std::vector<std::string> names(fields.size());
  std::ranges::transform(fields, names.begin(), &Field::name);
  for (const Node& child : node.children) {
    const std::string name = KeyName(child.key);
    if (std::ranges::find(names, name) == names.end()) {
      return BadInput(child.where, ": unknown key '", Shorten(child.key, 40),
                      "'", node.key.empty() ? "" : " in " + node.key, "; ",
                      Suggest(name, names));
    }
  }
  for (const Field& field : fields) {
    const Node* child = node.Find(field.name);
    if (child != nullptr && child->kind != Node::Kind::kNull) {
      RETURN_IF_ERROR(field.read(*child));
    }
  }
  return absl::OkStatus();
}

absl::Status RequireField(const Node& node, std::string_view name,
                          std::string_view example) {
  const Node* child = node.Find(name);
  if (child != nullptr && child->kind != Node::Kind::kNull) {
    return absl::OkStatus();
  }
  return node.Error("'", name, "' is missing; add `", name, ": ", example, "`");
}

}  // namespace temper::formats
