// A statistical model's beliefs about each recipe's true merit, which is its
// mean over all topologies.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "coordinator/ranking/evidence.h"

namespace temper::coordinator {

// Two recipes tie if fewer standard errors than this lie between them.
inline constexpr double kErrorsIn95Percent = 1.96;

struct Belief {
  double estimate = 0;
  // The 95% interval.
  double low = 0;
  double high = 0;
  // The mean of its own held-out runs, less their topologies' effects.
  double adjusted_mean = 0;
  // How much of the estimate rests on its own runs, if others' are shared.
  std::optional<double> own_share;
};

// A recipe is an index into the evidence, and must have a held-out run.
// Thread-safe.
class RankingFit {
 public:
  virtual ~RankingFit() = default;

  virtual double Estimate(int recipe) const = 0;
  virtual Belief BeliefIn(int recipe) const = 0;

  // The z-score of `a` minus `b`: the difference in standard errors.
  virtual double Lead(int a, int b) const = 0;

  // Each one's probability of being the best of `recipes`.
  virtual std::vector<double> ChancesOfBest(
      std::span<const int> recipes) const = 0;

  // The mean of runs that were not fitted, less their topologies' effects.
  virtual std::optional<double> Adjusted(
      std::span<const RunMerit> runs) const = 0;

  // The standard deviation of one run's score.
  virtual double noise() const = 0;
};

// Whether enough recipes have met enough topologies to tell the noise from the
// recipes' and the topologies' effects. Both fits require it.
bool NoiseIsKnown(std::span<const Evidence> recipes);

// Recipes are unrelated and equally noisy, and public runs do not count. Null
// if the scores are so large that their squares overflow.
std::unique_ptr<RankingFit> FitIndependently(std::span<const Evidence> recipes);

// `hints` has what other recipes' scores say of each, or is empty. Null
// likewise.
std::unique_ptr<RankingFit> FitShared(std::span<const Evidence> recipes,
                                      std::span<const Hint> hints,
                                      const RankingRules& rules);

}  // namespace temper::coordinator
