#include "common/stats/settings_table.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "absl/strings/numbers.h"

namespace temper::stats {
namespace {

// With fewer rows, words that never repeat may yet be a real choice.
constexpr int kRowsToSpotNames = 4;
// On a logarithmic axis, zero lies this share of the range below the rest.
constexpr double kBelowLeast = 0.25;

// Whether positive, ascending values lie nearer the middle of a log scale.
bool LooksLogarithmic(const std::vector<double>& values) {
  if (values.size() < 2 || values.back() < 8 * values.front()) return false;
  const auto lean = [&](auto scale) {
    double sum = 0;
    for (const double value : values) {
      sum += (scale(value) - scale(values.front())) /
             (scale(values.back()) - scale(values.front()));
    }
    return std::abs(sum / values.size() - 0.5);
  };
  return lean([](double x) { return std::log(x); }) <=
         lean([](double x) { return x; });
}

// Places the levels, of which the first is the absent one. False if they are
// not all numbers.
bool PlaceNumbers(std::vector<Level>& levels) {
  std::vector<double> values;
  for (size_t i = 1; i < levels.size(); ++i) {
    if (!absl::SimpleAtod(levels[i].text, &levels[i].place) ||
        !(std::abs(levels[i].place) < 1e100)) {
      return false;
    }
    values.push_back(levels[i].place);
  }
  std::ranges::sort(values);
  double low = values.front();
  double high = values.back();
  std::erase(values, 0.0);
  const bool logarithmic = low >= 0 && LooksLogarithmic(values);
  if (logarithmic) {
    high = std::log(high);
    const double least = std::log(values.front());
    low = low == 0 ? least - kBelowLeast * (high - least) : least;
  }
  for (size_t i = 1; i < levels.size(); ++i) {
    double& place = levels[i].place;
    if (logarithmic) place = place == 0 ? low : std::log(place);
    place = high == low ? 1 : (place - low) / (high - low);
  }
  levels[0].place = kInactive;
  return true;
}

// Nothing if the column cannot tell rows apart, or only names them.
std::optional<Axis> PlaceLevels(std::vector<Level>& levels, size_t rows) {
  if (std::ranges::count(levels, 0, &Level::rows) + 2 > std::ssize(levels)) {
    return std::nullopt;
  }
  if (PlaceNumbers(levels)) return Axis::kRange;
  if (rows >= kRowsToSpotNames && levels.size() > rows) return std::nullopt;
  for (size_t i = 0; i < levels.size(); ++i) levels[i].place = i;
  return Axis::kChoice;
}

// The same for two columns exactly when they put all rows equally far apart.
std::vector<double> Fingerprint(Axis axis, const std::vector<Level>& levels,
                                const std::vector<int>& cells) {
  const bool two = levels.size() - (levels[0].rows == 0 ? 1 : 0) == 2;
  std::map<int, double> order;
  std::vector<double> marks;
  marks.reserve(cells.size());
  for (const int code : cells) {
    marks.push_back(axis == Axis::kRange && !two
                        ? std::round(levels[code].place * 1e6) + 0.5
                        : order.try_emplace(code, order.size()).first->second);
  }
  return marks;
}

}  // namespace

void SettingsTable::Set(size_t row, const Settings& settings) {
  for (const auto& [key, text] : settings) {
    Column& column = columns_[key];
    column.cells.resize(std::max(column.cells.size(), row + 1));
    column.cells[row] =
        column.codes.try_emplace(text, column.codes.size()).first->second;
  }
}

Layout SettingsTable::Lay(size_t rows) const {
  Layout layout{.points = std::vector<Point>(rows)};
  std::map<std::vector<double>, std::string> keys_by_fingerprint;
  for (const auto& [key, column] : columns_) {
    std::vector<int> cells = column.cells;
    cells.resize(rows);
    std::vector<Level> levels(column.codes.size());
    for (const auto& [text, code] : column.codes) levels[code].text = text;
    for (const int code : cells) ++levels[code].rows;
    const std::optional<Axis> axis = PlaceLevels(levels, rows);
    if (!axis) continue;
    const auto [earlier, is_new] =
        keys_by_fingerprint.try_emplace(Fingerprint(*axis, levels, cells), key);
    if (!is_new) {
      layout.twins[key] = earlier->second;
      continue;
    }
    for (size_t row = 0; row < rows; ++row) {
      layout.points[row].push_back(levels[cells[row]].place);
    }
    std::erase_if(levels, [](const Level& level) { return level.rows == 0; });
    std::ranges::sort(levels, {}, &Level::place);
    layout.axes.push_back(*axis);
    layout.keys.push_back(key);
    layout.levels.push_back(std::move(levels));
  }
  return layout;
}

}  // namespace temper::stats
