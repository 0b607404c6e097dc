// A Gaussian process of past runs' scores, checked by cross-validation.
#pragma once

#include <memory>
#include <vector>

#include "common/analysis/past_runs.h"

namespace temper::analysis {

struct Prediction {
  double estimate = 0;
  // The 95% interval.
  double low = 0;
  double high = 0;
};

class ScoreModel {
 public:
  // INVALID_ARGUMENT if too few runs have a score, or no setting varies.
  static absl::StatusOr<ScoreModel> Of(const PastRuns& past);

  // For a row that has a score, its settings' true score. For one that has
  // none, the score that a run would get.
  std::vector<Prediction> PredictRows(const PastRuns& past) const;

  // By how many nats the scores are less likely without this setting.
  double EvidenceFor(size_t axis) const;

  // Within the range that the scores seem to have.
  double Bounded(double score) const;

  const stats::Layout& layout() const { return layout_; }
  // One for each distinct point that has a score, thinned if there are many.
  const std::vector<stats::Observation>& sample() const { return sample_; }
  const stats::GaussianProcess& process() const { return *process_; }
  // The share of the scores' variance that it predicts in runs that it has not
  // seen. Negative if their mean does better.
  double explained() const { return explained_; }
  bool predicts() const { return explained_ > 0.05; }
  // By how much its errors there exceed what it expects. At least 1.
  double stretch() const { return stretch_; }

 private:
  struct Repeats {
    std::vector<double> scores;
    int runs = 0;
  };

  void Gather(const PastRuns& past);
  void Train();
  void CrossValidate();
  // Of a mean of runs, around the process: the part that is the settings' own,
  // and the part that is noise.
  double NoiseShare(int runs) const { return own_ + (1 - own_) / runs; }

  stats::Layout layout_;
  std::map<stats::Point, Repeats> repeats_;
  std::vector<stats::Observation> sample_;
  stats::Hyperparameters prior_;
  stats::Hyperparameters learned_;
  std::unique_ptr<stats::GaussianProcess> process_;
  // Of the variance that the process leaves, the share that repeats with the
  // settings. Without repeated runs it is unknown.
  double own_ = 0.5;
  bool own_is_known_ = false;
  double explained_ = 0;
  double stretch_ = 1;
  // How much of a predicted departure from the mean came true there.
  double trust_ = 1;
  double lowest_ = 0;
  double highest_ = 0;
};

}  // namespace temper::analysis
