#include "common/analysis/score_model.h"

#include <algorithm>
#include <cmath>

#include "common/base/random.h"
#include "common/base/status.h"
#include "common/stats/distributions.h"
#include "common/stats/sample.h"

namespace temper::analysis {
namespace {

constexpr size_t kFewestScored = 5;
constexpr size_t kMostSettings = 100;
// The process takes cubic time. It learns its hyperparameters from this many
// points, and predicts from this many.
constexpr size_t kMostLearned = 250;
constexpr size_t kMostFitted = 2000;
constexpr size_t kFolds = 5;

double QuantileOf(std::vector<double> values, double share) {
  std::ranges::sort(values);
  return values[std::lround(share * (values.size() - 1))];
}

// A diverged run's loss of 1e9 would flatten all the rest.
void TameOutliers(std::vector<stats::Observation>& observations) {
  std::vector<double> values(observations.size());
  std::ranges::transform(observations, values.begin(),
                         &stats::Observation::value);
  const double low = QuantileOf(values, 0.15);
  const double high = QuantileOf(values, 0.85);
  const double reach = 3 * (high - low);
  const auto [least, most] = std::ranges::minmax(values);
  if (reach == 0 || most - least < 10 * reach) return;
  for (stats::Observation& each : observations) {
    each.value = std::clamp(each.value, low - reach, high + reach);
  }
}

}  // namespace

absl::StatusOr<ScoreModel> ScoreModel::Of(const PastRuns& past) {
  stats::SettingsTable table;
  for (size_t i = 0; i < past.rows.size(); ++i) {
    table.Set(i, past.rows[i].settings);
  }
  ScoreModel model;
  model.layout_ = table.Lay(past.rows.size());
  model.Gather(past);
  if (model.repeats_.size() < kFewestScored) {
    return BadInput(
        "it takes ", kFewestScored, " runs with different settings and a ",
        past.metric, " to tell what matters, and there ",
        model.repeats_.size() == 1 ? "is " : "are ", model.repeats_.size());
  }
  if (model.layout_.axes.size() > kMostSettings) {
    return BadInput(model.layout_.axes.size(), " columns vary, and at most ",
                    kMostSettings, " may; leave some out with --ignore");
  }
  model.prior_ = stats::Hyperparameters::Guess(model.layout_.axes, 0.7, 0.3);
  model.Train();
  double squares = 0;
  int degrees = 0;
  for (const auto& [point, repeats] : model.repeats_) {
    const stats::Statistic mean = stats::MeanOf(repeats.scores);
    if (mean.degrees == 0) continue;
    squares += std::pow(mean.error, 2) * repeats.runs * mean.degrees;
    degrees += mean.degrees;
  }
  if (degrees >= 4) {
    const double left = std::pow(model.process_->noise(), 2);
    const double noise = squares / degrees;
    model.own_ = std::clamp(1 - noise / left, 0.05, 0.95);
    model.own_is_known_ = true;
    model.Train();
  }
  model.CrossValidate();
  return model;
}

void ScoreModel::Gather(const PastRuns& past) {
  double least = HUGE_VAL;
  double most = -HUGE_VAL;
  for (size_t i = 0; i < past.rows.size(); ++i) {
    const PastRun& run = past.rows[i];
    if (!run.score) continue;
    Repeats& repeats = repeats_[layout_.points[i]];
    repeats.scores.push_back(*run.score);
    repeats.runs += run.runs;
    least = std::min(least, *run.score);
    most = std::max(most, *run.score);
  }
  lowest_ = least >= 0 ? 0 : -HUGE_VAL;
  highest_ = least >= 0 && most <= 1 && !past.lower_is_better ? 1 : HUGE_VAL;
}

void ScoreModel::Train() {
  std::vector<stats::Observation> all;
  all.reserve(repeats_.size());
  for (const auto& [point, repeats] : repeats_) {
    all.push_back(
        {point, stats::MeanOf(repeats.scores).value, NoiseShare(repeats.runs)});
  }
  TameOutliers(all);
  // So that neither the thinning nor the folds follow any setting.
  Random(0).Shuffle(all);
  sample_ = stats::Thinned(all, kMostLearned);
  learned_ = stats::LearnHyperparameters(layout_.axes, sample_, prior_);
  process_ = std::make_unique<stats::GaussianProcess>(
      layout_.axes, stats::Thinned(all, kMostFitted), learned_);
}

void ScoreModel::CrossValidate() {
  std::vector<double> surprises;
  double errors = 0;
  double naive_errors = 0;
  double products = 0;
  double squares = 1e-18;
  for (size_t fold = 0; fold < kFolds; ++fold) {
    std::vector<stats::Observation> kept;
    std::vector<stats::Observation> left_out;
    double mean = 0;
    for (size_t i = 0; i < sample_.size(); ++i) {
      (i % kFolds == fold ? left_out : kept).push_back(sample_[i]);
      if (i % kFolds != fold) mean += (sample_[i].value - mean) / kept.size();
    }
    const stats::GaussianProcess process(
        layout_.axes, kept,
        stats::LearnHyperparameters(layout_.axes, kept, prior_));
    for (const auto& [point, value, share] : left_out) {
      const stats::Posterior guess = process.Predict({point})[0];
      errors += std::pow(value - guess.mean, 2);
      products += (value - mean) * (guess.mean - mean);
      squares += std::pow(guess.mean - mean, 2);
      naive_errors += std::pow(value - mean, 2);
      surprises.push_back(
          std::abs(value - guess.mean) /
          std::hypot(guess.deviation, process.noise() * std::sqrt(share)));
    }
  }
  explained_ = naive_errors > 0 ? 1 - errors / naive_errors : 0;
  trust_ = std::clamp(products / squares, 0.0, 1.0);
  // Few runs leave the size of the errors uncertain too.
  const double normal = stats::NormalQuantile(0.975);
  stretch_ = std::max(stats::StudentQuantile(sample_.size() - 2.0, 0.975),
                      QuantileOf(surprises, 0.95)) /
             normal;
}

std::vector<Prediction> ScoreModel::PredictRows(const PastRuns& past) const {
  const std::vector<stats::Posterior> smooth =
      process_->Predict(layout_.points);
  const double left = std::pow(process_->noise(), 2);
  const double reach = stats::NormalQuantile(0.975) * stretch_;
  double typical = 0;
  for (const stats::Observation& each : sample_) {
    typical += each.value / sample_.size();
  }
  std::vector<Prediction> rows;
  for (size_t i = 0; i < smooth.size(); ++i) {
    double mean = std::lerp(typical, smooth[i].mean, trust_);
    double variance = std::pow(smooth[i].deviation, 2);
    if (const auto seen = repeats_.find(layout_.points[i]);
        seen != repeats_.end()) {
      // What the process leaves of its runs is partly the settings' own.
      const double rest = stats::MeanOf(seen->second.scores).value - mean;
      const double kept = own_ / NoiseShare(seen->second.runs);
      mean += kept * rest;
      variance = std::pow(1 - kept, 2) * variance + (1 - kept) * own_ * left +
                 (own_is_known_ ? 0 : rest * rest / 12);
    } else {
      variance += own_ * left;
    }
    if (!past.rows[i].score) variance += (1 - own_) * left;
    rows.push_back({Bounded(mean), Bounded(mean - reach * std::sqrt(variance)),
                    Bounded(mean + reach * std::sqrt(variance))});
  }
  return rows;
}

double ScoreModel::EvidenceFor(size_t axis) const {
  stats::Axes without = layout_.axes;
  without[axis] = stats::Axis::kIgnored;
  const auto likelihood = [&](const stats::Axes& axes,
                              const stats::Hyperparameters& hyperparameters) {
    return stats::GaussianProcess(axes, sample_, hyperparameters)
        .LogLikelihood();
  };
  return likelihood(layout_.axes, learned_) -
         std::max(
             likelihood(without, learned_),
             likelihood(without, stats::LearnHyperparameters(
                                     without, sample_, prior_, &learned_)));
}

double ScoreModel::Bounded(double score) const {
  return std::clamp(score, lowest_, highest_);
}

}  // namespace temper::analysis
