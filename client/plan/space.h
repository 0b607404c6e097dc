// The search space of a plan. docs/agents.md describes its file.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/base/random.h"
#include "common/formats/document.h"
#include "common/stats/gaussian_process.h"
#include "temper/v1/task.pb.h"

namespace temper::client {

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
  // The KEY=VALUE overrides of each choice.
  std::vector<std::vector<std::string>> variants;
  // A conditional dimension is active only while each of these earlier
  // dimensions has one of the listed choices.
  std::map<int, std::set<int>> when;
};

// For each dimension, a place in its range from 0 to 1 or the index of a
// choice, or kInactive.
using stats::kInactive;
using stats::Point;

using Values = std::map<std::string, std::string>;

class Space {
 public:
  // Reads the map under a file's `space`.
  static absl::StatusOr<Space> Read(const formats::Node& node,
                                    const v1::TaskSpec& task);

  Point Draw(Random& random) const;

  // A random neighbour of `point`: some dimensions change, ranges by
  // about `step`.
  Point Near(Point point, double step, Random& random) const;

  // Rounds the ranges of `point` to three significant digits, or to integers,
  // and draws values for dimensions that have just become active.
  Point Settle(Point point, Random& random) const;

  // The values of the active dimensions.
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

}  // namespace temper::client
