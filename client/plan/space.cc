#include "client/plan/space.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "common/base/random.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/formats/document.h"
#include "common/formats/values.h"
#include "common/spec/recipe_identity.h"

namespace temper::client {
namespace {

constexpr size_t kMaxDimensions = 30;
constexpr double kHuge = 1e30;

// YAML, with quotes only where a value needs them.
std::string Written(const formats::Node& node) {
  const bool plain =
      node.kind == formats::Node::Kind::kScalar && !node.text.empty() &&
      std::ranges::all_of(node.text, [](char c) {
        return absl::ascii_isalnum(c) || absl::StrContains("._-+", c);
      });
  return plain ? node.text : formats::ToYaml(node);
}

absl::Status ReadRange(const formats::Node& node, bool logarithmic,
                       Dimension& d) {
  if (node.kind != formats::Node::Kind::kList || node.children.size() != 2) {
    return node.Error("expected its two ends, such as [1e-4, 1e-2]");
  }
  ASSIGN_OR_RETURN(d.low, formats::ReadNumber(node.children[0], -kHuge, kHuge));
  ASSIGN_OR_RETURN(d.high,
                   formats::ReadNumber(node.children[1], -kHuge, kHuge));
  d.logarithmic = logarithmic;
  if (d.low >= d.high) {
    return node.Error("a range goes from its lower end to its higher");
  }
  return logarithmic && d.low <= 0 ? node.Error("a log range starts above 0")
                                   : absl::OkStatus();
}

absl::Status ReadChoices(const formats::Node& node, Dimension& d) {
  ASSIGN_OR_RETURN(const std::vector<formats::Node> items,
                   formats::ReadItems(node));
  for (const formats::Node& item : items) {
    if (std::ranges::count(d.choices, Written(item)) > 0) {
      return item.Error(Written(item), " is listed twice");
    }
    d.choices.push_back(Written(item));
  }
  return absl::OkStatus();
}

absl::Status ReadVariants(const formats::Node& node, Dimension& d) {
  if (node.kind != formats::Node::Kind::kMap || node.children.empty()) {
    return node.Error("expected lines of `name: {key: value}`");
  }
  for (const formats::Node& variant : node.children) {
    if (variant.kind != formats::Node::Kind::kMap &&
        variant.kind != formats::Node::Kind::kNull) {
      return variant.Error("expected recipe keys, such as {lora: {rank: 8}}");
    }
    d.choices.push_back(variant.key);
    std::vector<std::string>& sets = d.variants.emplace_back();
    for (const formats::Node& entry : variant.children) {
      sets.push_back(absl::StrCat(entry.key, "=", Written(entry)));
    }
  }
  return absl::OkStatus();
}

absl::Status ReadWhen(const formats::Node& node,
                      const std::vector<Dimension>& earlier, Dimension& d) {
  if (node.kind != formats::Node::Kind::kMap) {
    return node.Error("expected such as {optimizer: muon}");
  }
  for (const formats::Node& entry : node.children) {
    const auto other = std::ranges::find(earlier, formats::KeyName(entry.key),
                                         &Dimension::key);
    if (other == earlier.end() || other->is_range()) {
      return entry.Error(
          "must name a key with choices that comes earlier in the space");
    }
    ASSIGN_OR_RETURN(const std::vector<formats::Node> items,
                     formats::ReadItems(entry));
    for (const formats::Node& item : items) {
      const auto found =
          std::ranges::find_if(other->choices, [&](const auto& choice) {
            return formats::KeyName(choice) == formats::KeyName(item.text) ||
                   choice == formats::ToYaml(item);
          });
      if (found == other->choices.end()) {
        return item.Error(Suggest(item.text, other->choices));
      }
      d.when[other - earlier.begin()].insert(found - other->choices.begin());
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Dimension> ReadDimension(const formats::Node& node,
                                        const std::vector<Dimension>& earlier,
                                        const v1::TaskSpec& task) {
  Dimension d{.key = formats::KeyName(node.key)};
  d.whole = spec::IsWholeSetting(d.key) ||
            std::ranges::any_of(task.recipe_options(),
                                [&](const v1::OptionSpec& spec) {
                                  return d.key == "options." + spec.name() &&
                                         spec.default_value().has_integer();
                                });
  if (spec::IsProse(d.key)) return node.Error("prose changes no score");
  if (node.kind == formats::Node::Kind::kList) {
    RETURN_IF_ERROR(ReadChoices(node, d));
    return d;
  }
  int kinds = 0;
  const auto kind = [&](const char* name, auto read) {
    return formats::Field{name, [&kinds, read](const formats::Node& n) {
                            return ++kinds, read(n);
                          }};
  };
  if (node.kind == formats::Node::Kind::kMap) {
    RETURN_IF_ERROR(formats::ReadFields(
        node,
        {kind("log",
              [&](const formats::Node& n) { return ReadRange(n, true, d); }),
         kind("linear",
              [&](const formats::Node& n) { return ReadRange(n, false, d); }),
         kind("choices",
              [&](const formats::Node& n) { return ReadChoices(n, d); }),
         kind("variants",
              [&](const formats::Node& n) { return ReadVariants(n, d); }),
         {"integer",
          [&](const formats::Node& n) {
            return formats::Then(formats::ReadSwitch(n),
                                 [&](bool on) { d.whole = on; });
          }},
         {"when",
          [&](const formats::Node& n) { return ReadWhen(n, earlier, d); }}}));
  }
  if (kinds != 1) {
    return node.Error(
        "expected a list of choices, or one of {log: [LOW, HIGH]}, {linear: "
        "[LOW, HIGH]}, "
        "{choices: [...]} and {variants: {...}}");
  }
  if (d.whole && d.is_range() && std::ceil(d.low) > std::floor(d.high)) {
    return node.Error("no whole number lies in this range");
  }
  return d;
}

double ValueAt(const Dimension& d, double place) {
  const double value = d.logarithmic ? d.low * std::pow(d.high / d.low, place)
                                     : std::lerp(d.low, d.high, place);
  if (d.whole) {
    return std::clamp(std::round(value), std::ceil(d.low), std::floor(d.high));
  }
  // A narrow range needs more digits.
  const double size = std::min(std::abs(value), d.high - d.low);
  if (size == 0) return 0;
  const double scale = std::pow(10, 2 - std::floor(std::log10(size)));
  return std::clamp(std::round(value * scale) / scale, d.low, d.high);
}

double PlaceOf(const Dimension& d, double value) {
  return std::clamp(d.logarithmic
                        ? std::log(value / d.low) / std::log(d.high / d.low)
                        : (value - d.low) / (d.high - d.low),
                    0.0, 1.0);
}

double DrawOne(const Dimension& d, Random& random) {
  return d.is_range() ? random.Uniform() : random.Below(d.choices.size());
}

}  // namespace

absl::StatusOr<Space> Space::Read(const formats::Node& node,
                                  const v1::TaskSpec& task) {
  if (node.kind != formats::Node::Kind::kMap || node.children.empty() ||
      node.children.size() > kMaxDimensions) {
    return node.Error("expected from 1 to ", kMaxDimensions,
                      " lines such as `lr: {log: [1e-4, 1e-2]}`");
  }
  Space space;
  for (const formats::Node& entry : node.children) {
    ASSIGN_OR_RETURN(Dimension dimension,
                     ReadDimension(entry, space.dimensions_, task));
    space.dimensions_.push_back(std::move(dimension));
  }
  return space;
}

bool Space::Applies(size_t dimension, const Point& point) const {
  return std::ranges::all_of(dimensions_[dimension].when,
                             [&](const auto& need) {
                               return need.second.contains(point[need.first]);
                             });
}

Point Space::Settle(Point point, Random& random) const {
  for (size_t i = 0; i < point.size(); ++i) {
    const Dimension& d = dimensions_[i];
    if (!Applies(i, point)) {
      point[i] = kInactive;
      continue;
    }
    if (point[i] == kInactive) point[i] = DrawOne(d, random);
    if (d.is_range()) point[i] = PlaceOf(d, ValueAt(d, point[i]));
  }
  return point;
}

Point Space::Draw(Random& random) const {
  return Settle(Point(dimensions_.size(), kInactive), random);
}

Point Space::Near(Point point, double step, Random& random) const {
  const size_t surely = random.Below(point.size());
  for (size_t i = 0; i < point.size(); ++i) {
    const Dimension& d = dimensions_[i];
    if (point[i] == kInactive ||
        (i != surely && random.Uniform() > (d.is_range() ? 0.6 : 0.1))) {
      continue;
    }
    point[i] = d.is_range()
                   ? std::clamp(point[i] + step * random.Normal(), 0.0, 1.0)
                   : DrawOne(d, random);
  }
  return Settle(std::move(point), random);
}

Values Space::ValuesOf(const Point& point) const {
  Values values;
  for (size_t i = 0; i < point.size(); ++i) {
    const Dimension& d = dimensions_[i];
    if (point[i] == kInactive) continue;
    values[d.key] = d.is_range()
                        ? absl::StrFormat("%.12g", ValueAt(d, point[i]))
                        : d.choices[point[i]];
  }
  return values;
}

std::optional<Point> Space::PointOf(const Values& values) const {
  Point point(dimensions_.size(), kInactive);
  for (size_t i = 0; i < point.size(); ++i) {
    const Dimension& d = dimensions_[i];
    if (!Applies(i, point)) continue;
    if (!values.contains(d.key)) return std::nullopt;
    const std::string& text = values.at(d.key);
    const auto choice = std::ranges::find(d.choices, text);
    double value = 0;
    if (choice != d.choices.end()) {
      point[i] = choice - d.choices.begin();
    } else if (d.is_range() && absl::SimpleAtod(text, &value) &&
               std::isfinite(PlaceOf(d, value))) {
      point[i] = PlaceOf(d, value);
    } else {
      return std::nullopt;
    }
  }
  return point;
}

std::vector<std::string> Space::Overrides(const Point& point) const {
  const Values values = ValuesOf(point);
  std::vector<std::string> sets;
  for (size_t i = 0; i < point.size(); ++i) {
    const Dimension& d = dimensions_[i];
    if (point[i] == kInactive) continue;
    if (d.variants.empty()) {
      sets.push_back(absl::StrCat(d.key, "=", values.at(d.key)));
    } else {
      std::ranges::copy(d.variants[point[i]], std::back_inserter(sets));
    }
  }
  return sets;
}

}  // namespace temper::client
