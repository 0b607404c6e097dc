// Recipes' settings, as text, and as points for a Gaussian process.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/stats/gaussian_process.h"

namespace temper::stats {

// By key. A key that is absent does not apply.
using Settings = std::map<std::string, std::string>;

struct Level {
  std::string text;  // Empty where the setting does not apply.
  double place = 0;
  int rows = 0;
};

// The settings that vary, and each row's point.
struct Layout {
  Axes axes;
  std::vector<std::string> keys;           // By axis.
  std::vector<std::vector<Level>> levels;  // By axis, then by place.
  std::vector<Point> points;               // By row.
  // A setting that always varies with an earlier one has no axis. By key, the
  // key of that earlier one.
  std::map<std::string, std::string> twins;
};

// Stores each distinct value once, so that 100,000 rows take little memory.
class SettingsTable {
 public:
  // Set each row at most once. A row that is never set has no setting.
  void Set(size_t row, const Settings& settings);

  // A column of numbers is a range, and is logarithmic if that spreads its
  // values more evenly. Any other is a choice, unless no word repeats in it.
  Layout Lay(size_t rows) const;

 private:
  struct Column {
    std::map<std::string, int> codes = {{"", 0}};
    std::vector<int> cells;
  };

  std::map<std::string, Column> columns_;
};

}  // namespace temper::stats
