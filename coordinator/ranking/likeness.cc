#include "coordinator/ranking/likeness.h"

#include <algorithm>
#include <array>

#include "coordinator/ranking/collapses.h"

namespace temper::coordinator {
namespace {

constexpr size_t kFewestAlike = 8;
// The process takes cubic time, so a large campaign is thinned to this.
constexpr size_t kMostAlike = 256;
// By how many nats settings must explain the scores better than chance does.
constexpr double kLeastGain = 1.5;

// Over a half, since a recipe's own departure from its like does not average
// out.
constexpr double kNoiseOfTwo = 0.6;

constexpr double kOwnDeparture = 0.4;

// Nothing unless it is on the topology that all recipes start with.
std::optional<double> FirstHeldOut(const Evidence& recipe) {
  if (recipe.heldout.empty() || recipe.heldout[0].topology != 0) {
    return std::nullopt;
  }
  return recipe.heldout[0].merit;
}

// The mean of each chosen recipe's public and first held-out runs. If only one
// of them collapsed, the other stands alone.
std::vector<stats::Observation> FirstRuns(std::span<const Evidence> recipes,
                                          const std::vector<int>& chosen,
                                          const stats::Layout& layout,
                                          const RankingRules& rules) {
  std::vector<Evidence> firsts(chosen.size());
  for (size_t i = 0; i < chosen.size(); ++i) {
    const Evidence& recipe = recipes[chosen[i]];
    firsts[i].public_merit = recipe.IndependentPublic();
    if (FirstHeldOut(recipe)) firsts[i].heldout = {recipe.heldout[0]};
  }
  const CollapseTest collapsed(firsts, rules);
  const auto live = [&](std::optional<double> merit) {
    return merit && !collapsed(*merit) ? merit : std::nullopt;
  };
  double public_ease = 0;
  int pairs = 0;
  for (const Evidence& first : firsts) {
    const auto open = live(first.public_merit);
    const auto secret = live(FirstHeldOut(first));
    if (open && secret) {
      public_ease += (*open - *secret - public_ease) / ++pairs;
    }
  }
  std::vector<stats::Observation> seen;
  for (size_t i = 0; i < chosen.size(); ++i) {
    const auto open = live(firsts[i].public_merit);
    const auto secret = live(FirstHeldOut(firsts[i]));
    const int runs = int{open.has_value()} + int{secret.has_value()};
    const double sum = (open ? *open - public_ease : 0) + secret.value_or(0);
    seen.push_back({layout.points[chosen[i]],
                    runs == 0 ? collapsed.failure() : sum / runs,
                    runs == 2 ? kNoiseOfTwo : 1});
  }
  return seen;
}

// Hyperparameters are learned again each time the campaign grows by a quarter.
size_t LearnedFrom(size_t recipes) {
  size_t count = kFewestAlike;
  while (count + count / 4 <= recipes) count += count / 4;
  return count;
}

}  // namespace

void AddLineage(std::span<const Evidence> recipes, stats::Layout& layout) {
  if (std::ranges::all_of(recipes,
                          [](const Evidence& e) { return e.parent < 0; })) {
    return;
  }
  // A recipe's nearest ancestors of even and of odd depth, counting itself, and
  // its root. It shares one of the first two with its parent and its siblings.
  std::vector<std::array<double, 3>> lines(recipes.size());
  std::vector<int> depths(recipes.size());
  for (size_t i = 0; i < recipes.size(); ++i) {
    lines[i].fill(i);
    if (const int parent = recipes[i].parent; parent >= 0) {
      lines[i] = lines[parent];
      depths[i] = depths[parent] + 1;
      lines[i][depths[i] % 2] = i;
    }
    layout.points[i].insert(layout.points[i].end(), lines[i].begin(),
                            lines[i].end());
  }
  layout.axes.insert(layout.axes.end(), 3, stats::Axis::kLineage);
}

void Likeness::Learn(const stats::Axes& axes,
                     std::vector<stats::Observation> seen) {
  if (axes == axes_ && seen == learned_from_) return;
  axes_ = axes;
  learned_from_ = std::move(seen);
  predicted_from_.clear();
  hyperparameters_.reset();
  double share = 0;
  for (const stats::Observation& each : learned_from_) {
    share += each.noise_share / learned_from_.size();
  }
  const auto likelihood = [&](double signal) {
    return stats::GaussianProcess(axes, learned_from_,
                                  stats::Hyperparameters::Guess(
                                      axes, signal, (1 - signal) / share))
        .LogLikelihood();
  };
  if (std::max(likelihood(0.3), likelihood(0.8)) >
      likelihood(1e-4) + kLeastGain) {
    hyperparameters_ = stats::LearnHyperparameters(
        axes, learned_from_, stats::Hyperparameters::Guess(axes, 0.7, 0.5));
  }
}

const std::vector<Hint>& Likeness::Predict(std::span<const Evidence> recipes,
                                           const stats::Layout& layout,
                                           const RankingRules& rules) {
  static const auto* const none = new std::vector<Hint>;
  std::vector<int> known;
  for (size_t i = 0; i < recipes.size(); ++i) {
    if (recipes[i].IndependentPublic() || FirstHeldOut(recipes[i])) {
      known.push_back(i);
    }
  }
  if (known.size() < kFewestAlike || layout.axes.empty()) return *none;
  const std::vector<int> early(known.begin(),
                               known.begin() + LearnedFrom(known.size()));
  Learn(layout.axes,
        FirstRuns(recipes, stats::Thinned(early, kMostAlike), layout, rules));
  if (!hyperparameters_) return *none;
  known = stats::Thinned(known, kMostAlike);
  std::vector<stats::Observation> seen =
      FirstRuns(recipes, known, layout, rules);
  if (seen == predicted_from_ && predictions_.size() == recipes.size()) {
    return predictions_;
  }
  predicted_from_ = std::move(seen);
  const stats::GaussianProcess process(layout.axes, predicted_from_,
                                       *hyperparameters_);
  predictions_.clear();
  for (const double mean : process.Means(layout.points)) {
    predictions_.push_back({mean});
  }
  const std::vector<stats::Posterior> left_out = process.LeaveOneOut();
  double typical = 0;
  for (const stats::Posterior& each : left_out) {
    typical += each.deviation * each.deviation / left_out.size();
  }
  for (size_t i = 0; i < known.size(); ++i) {
    const auto [mean, deviation] = left_out[i];
    // A recipe also departs from its like in ways that no neighbour shows.
    predictions_[known[i]] = {
        mean, std::lerp(deviation * deviation / typical, 1.0, kOwnDeparture)};
  }
  return predictions_;
}

}  // namespace temper::coordinator
