// The recipes that a planner may choose among. docs/research.md has the file.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/input/document.h"
#include "common/random.h"
#include "temper/v1/task.pb.h"

namespace temper {

struct Dimension {
  bool is_range() const { return choices.empty(); }

  std::string key;  // A dotted recipe key, or the name of a set of variants.
  // A range.
  double low = 0;
  double high = 1;
  bool logarithmic = false;
  bool whole = false;
  // Or choices, each as YAML, or as the name of a variant.
  std::vector<std::string> choices;
  std::vector<std::vector<std::string>>
      variants;  // KEY=VALUE, for each choice.
  // It applies only while each of these earlier dimensions has one of those
  // choices.
  std::map<int, std::set<int>> when;
};

// For each dimension, a place in its range from 0 to 1 or the index of a
// choice, or kInactive.
using Point = std::vector<double>;
inline constexpr double kInactive = -1;

using Values = std::map<std::string, std::string>;

class Space {
 public:
  // Reads the map under a file's `space`.
  static absl::StatusOr<Space> Read(const Node& node, const v1::TaskSpec& task);

  Point Draw(Random& random) const;

  // `point` with some dimensions moved: ranges by about `step`.
  Point Near(Point point, double step, Random& random) const;

  // `point` with its ranges on values that are written exactly: three digits,
  // or whole. Dimensions that have begun to apply are drawn.
  Point Settle(Point point, Random& random) const;

  // The values of the dimensions that apply.
  Values ValuesOf(const Point& point) const;
  // Nothing if they are not of this space.
  std::optional<Point> PointOf(const Values& values) const;

  // What to --set in the recipe.
  std::vector<std::string> Overrides(const Point& point) const;

  const std::vector<Dimension>& dimensions() const { return dimensions_; }

 private:
  bool Applies(size_t dimension, const Point& point) const;

  std::vector<Dimension> dimensions_;
};

}  // namespace temper
