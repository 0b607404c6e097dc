// `ranking: independent`, which is JointFit.
#include <cmath>

#include "coordinator/ranking/fit.h"
#include "coordinator/ranking/joint_fit.h"

namespace temper::coordinator {
namespace {

class IndependentFit final : public RankingFit {
 public:
  IndependentFit(JointFit fit, std::vector<Scores> scores)
      : fit_(std::move(fit)), scores_(std::move(scores)) {}

  double Estimate(int recipe) const override {
    return fit_.Estimate(scores_[recipe]);
  }

  Belief BeliefIn(int recipe) const override {
    const double estimate = Estimate(recipe);
    const double reach =
        kErrorsIn95Percent * std::sqrt(fit_.Variance(scores_[recipe]));
    return {estimate, estimate - reach, estimate + reach,
            fit_.AdjustedMean(scores_[recipe])};
  }

  double Lead(int a, int b) const override {
    return fit_.Lead(scores_[a], scores_[b]);
  }

  std::vector<double> ChancesOfBest(
      std::span<const int> recipes) const override {
    std::vector<Scores> field;
    field.reserve(recipes.size());
    for (const int recipe : recipes) field.push_back(scores_[recipe]);
    return fit_.ChancesOfBest(field);
  }

  std::optional<double> Adjusted(
      std::span<const RunMerit> /*runs*/) const override {
    return std::nullopt;
  }

  double noise() const override { return fit_.noise(); }

 private:
  JointFit fit_;
  std::vector<Scores> scores_;  // By recipe.
};

}  // namespace

std::unique_ptr<RankingFit> FitIndependently(
    std::span<const Evidence> recipes) {
  std::vector<Scores> all(recipes.size());
  std::vector<Scores> scored;
  TopologySums sums{};
  for (size_t i = 0; i < recipes.size(); ++i) {
    for (const auto& [topology, merit] : recipes[i].heldout) {
      all[i].Add(topology, merit);
      sums[topology] += merit;
    }
    if (!recipes[i].heldout.empty()) scored.push_back(all[i]);
  }
  std::optional<JointFit> fit = JointFit::Of(scored, sums);
  if (!fit) return nullptr;
  return std::make_unique<IndependentFit>(*std::move(fit), std::move(all));
}

}  // namespace temper::coordinator
