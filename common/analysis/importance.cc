#include "common/analysis/importance.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "common/base/random.h"
#include "common/stats/distributions.h"

namespace temper::analysis {
namespace {

constexpr size_t kCurvePoints = 7;
// A curve averages over this many of the search's own runs.
constexpr size_t kBackgroundRuns = 60;
// In nats: the scores are 150, and 12, times as likely with the setting.
constexpr double kClearEvidence = 5;
constexpr double kLikelyEvidence = 2.5;

// The commonest choices, or values spread over the range.
std::vector<stats::Level> LevelsToDraw(stats::Axis axis,
                                       std::vector<stats::Level> levels) {
  if (levels.size() <= kCurvePoints + 1) return levels;
  if (axis == stats::Axis::kChoice) {
    std::ranges::stable_sort(levels, std::greater(), &stats::Level::rows);
    levels.resize(kCurvePoints + 1);
    return levels;
  }
  std::vector<stats::Level> some;
  if (levels[0].text.empty()) some.push_back(levels[0]);
  const size_t first = some.size();
  for (size_t i = 0; i < kCurvePoints; ++i) {
    some.push_back(
        levels[first + i * (levels.size() - 1 - first) / (kCurvePoints - 1)]);
  }
  return some;
}

// Sobol's total effect: the variance that is left once all other settings are
// fixed, estimated by giving each run another run's value.
double TotalEffect(const ScoreModel& model, size_t axis) {
  constexpr int kRounds = 4;
  std::vector<stats::Point> points;
  for (const stats::Observation& each : model.sample()) {
    points.push_back(each.point);
  }
  const std::vector<double> before = model.process().Means(points);
  Random random(0);
  double squares = 0;
  for (int round = 0; round < kRounds; ++round) {
    for (stats::Point& point : points) {
      point[axis] = random.Choice(model.sample()).point[axis];
    }
    const std::vector<double> after = model.process().Means(points);
    for (size_t i = 0; i < after.size(); ++i) {
      squares += std::pow(after[i] - before[i], 2);
    }
  }
  return squares;
}

// The partial dependence: the mean score of the search's runs, had they all had
// one value of the setting.
struct SettingCurve {
  SettingCurve(const ScoreModel& model, size_t axis)
      : levels(LevelsToDraw(model.layout().axes[axis],
                            model.layout().levels[axis])),
        reach(stats::NormalQuantile(0.975) * model.stretch()) {
    std::vector<std::vector<stats::Point>> groups;
    for (const stats::Level& level : levels) {
      std::vector<stats::Point>& group = groups.emplace_back();
      for (stats::Observation& run :
           stats::Thinned(model.sample(), kBackgroundRuns)) {
        run.point[axis] = level.place;
        group.push_back(std::move(run.point));
      }
      const std::vector<double> each = model.process().Means(group);
      means.push_back(std::reduce(each.begin(), each.end()) / each.size());
    }
    covariance = model.process().CovarianceOfMeans(groups);
  }

  double HalfWidth(size_t a) const {
    return reach * std::sqrt(std::max(covariance[a][a], 0.0));
  }

  double HalfWidthOfGap(size_t a, size_t b) const {
    return reach * std::sqrt(std::max(covariance[a][a] + covariance[b][b] -
                                          2 * covariance[a][b],
                                      0.0));
  }

  // What the metric does as a number grows. Null for a choice.
  Json Direction(stats::Axis axis) const {
    const size_t first = levels[0].text.empty() ? 1 : 0;
    const size_t last = means.size() - 1;
    if (axis != stats::Axis::kRange || first == last) return nullptr;
    const auto [least, most] =
        std::minmax_element(means.begin() + first, means.end());
    const double turn = 0.25 * (*most - *least);
    const auto [low_end, high_end] = std::minmax(means[first], means[last]);
    return *most - high_end > turn      ? "peaks"
           : low_end - *least > turn    ? "dips"
           : means[last] > means[first] ? "rises"
                                        : "falls";
  }

  std::vector<stats::Level> levels;
  double reach;  // In standard deviations.
  std::vector<double> means;
  std::vector<std::vector<double>> covariance;
};

// A process that cannot predict has only fitted the noise.
const char* VerdictOn(const ScoreModel& model, double evidence, bool has_gap) {
  if (!model.predicts() || evidence < kLikelyEvidence) return "unclear";
  return evidence >= kClearEvidence && has_gap ? "clear" : "likely";
}

Json ValueJson(const stats::Level& level) {
  return If(!level.text.empty(), level.text);
}

Json SettingJson(const PastRuns& past, const ScoreModel& model, size_t axis) {
  const stats::Layout& layout = model.layout();
  const SettingCurve curve(model, axis);
  const auto [least, most] = std::ranges::minmax_element(curve.means);
  const size_t best =
      (past.lower_is_better ? least : most) - curve.means.begin();
  const size_t worst =
      (past.lower_is_better ? most : least) - curve.means.begin();
  const double effect = curve.means[best] - curve.means[worst];
  const double evidence = model.EvidenceFor(axis);
  Json json = {{"setting", layout.keys[axis]},
               {"importance", TotalEffect(model, axis)},
               {"evidence", evidence},
               {"verdict", VerdictOn(model, evidence,
                                     std::abs(effect) >
                                         curve.HalfWidthOfGap(best, worst))},
               {"direction", curve.Direction(layout.axes[axis])},
               {"best", ValueJson(curve.levels[best])},
               {"worst", ValueJson(curve.levels[worst])},
               {"effect", effect},
               {"low", effect - curve.HalfWidthOfGap(best, worst)},
               {"high", effect + curve.HalfWidthOfGap(best, worst)},
               {"varies_with", Json::array()}};
  for (const auto& [twin, key] : layout.twins) {
    if (key == layout.keys[axis]) json["varies_with"].push_back(twin);
  }
  for (size_t i = 0; i < curve.means.size(); ++i) {
    json["curve"].push_back(
        {{"value", ValueJson(curve.levels[i])},
         {"estimate", model.Bounded(curve.means[i])},
         {"low", model.Bounded(curve.means[i] - curve.HalfWidth(i))},
         {"high", model.Bounded(curve.means[i] + curve.HalfWidth(i))}});
  }
  return json;
}

}  // namespace

Json ImportanceJson(const PastRuns& past, const ScoreModel& model) {
  std::vector<Json> settings;
  const auto importance = [](const Json& setting) {
    return setting["importance"].get<double>();
  };
  double total = 0;
  for (size_t axis = 0; axis < model.layout().axes.size(); ++axis) {
    total += importance(settings.emplace_back(SettingJson(past, model, axis)));
  }
  for (Json& setting : settings) {
    setting["importance"] = total > 0 ? importance(setting) / total : 0;
  }
  std::ranges::stable_sort(settings, std::greater(), importance);
  return {{"metric", past.metric},
          {"lower_is_better", past.lower_is_better},
          {"scored", std::ranges::count_if(past.rows,
                                           [](const PastRun& run) {
                                             return run.score.has_value();
                                           })},
          {"explained", model.explained()},
          {"predicts", model.predicts()},
          {"notes", past.notes},
          {"ignored", past.ignored},
          {"importance", settings}};
}

}  // namespace temper::analysis
