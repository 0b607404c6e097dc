// The model of `ranking: independent`: score = topology effect + recipe effect
// + noise. Recipe effects are normal, and their unknown variance is integrated
// out.
//
// There are N runs on K topologies. One recipe has n runs whose scores sum to
// S, and x marks their topologies. For each rho, with lambda = (1 - rho) / rho:
//
//   d = 1 / (n + lambda)
//   A = diag(runs on each topology) - sum d x x'
//   c = sums by topology - sum d S x
//   b = A^-1 c       Q = sum y^2 - sum d S^2 - b.c       h = 1/K - d x
//   mean = h.b + d S       variance = Q / (N - K - 2) (d + h' A^-1 h)
//   weight of rho = product (lambda d)^1/2 |A|^-1/2 Q^-(N-K)/2
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "absl/numeric/int128.h"
#include "common/base/limits.h"

namespace temper::coordinator {

// A bit for each topology.
using TopologySet = absl::uint128;
static_assert(kMaxTopologies <= 128);

inline int SizeOf(TopologySet set) {
  return std::popcount(absl::Uint128Low64(set)) +
         std::popcount(absl::Uint128High64(set));
}

// One recipe's runs, at most one on each topology.
struct Scores {
  void Add(int topology, double score) {
    topologies |= TopologySet{1} << topology;
    sum += score;
    squares += score * score;
  }
  int count() const { return SizeOf(topologies); }
  double mean() const { return sum / count(); }
  bool operator==(const Scores&) const = default;

  TopologySet topologies = 0;
  double sum = 0;
  double squares = 0;
};

// The sum of all recipes' scores on each topology.
using TopologySums = std::array<double, kMaxTopologies>;

// Its methods take only recipes that it was fitted to.
class JointFit {
 public:
  // Returns nothing if there are too few replicates to estimate the noise.
  // Every recipe must have a run.
  static std::optional<JointFit> Of(std::span<const Scores> recipes,
                                    const TopologySums& sums);

  // The posterior mean and variance of a recipe's true score, which is its mean
  // over all topologies.
  double Estimate(const Scores& recipe) const;
  double Variance(const Scores& recipe) const;

  // The z-score of `a` minus `b`: the difference in standard errors.
  double Lead(const Scores& a, const Scores& b) const;

  // The recipe's mean score, minus the effects of its topologies.
  double AdjustedMean(const Scores& recipe) const;

  // The standard deviation of one run's score.
  double noise() const { return noise_; }

  // Each recipe's probability of being best, from seeded posterior draws.
  std::vector<double> ChancesOfBest(std::span<const Scores> recipes) const;

 private:
  // Grid points for rho, the intraclass correlation: the share of a run's
  // variance that its recipe explains.
  static constexpr int kGrid = 20;
  using Vector = std::vector<double>;

  // The fit at one rho.
  struct Layer {
    double weight = 0;
    double residual = 0;  // Q
    Vector effects;       // b
  };

  // Terms shared by the recipes that ran on the same topologies. At each rho, a
  // recipe's posterior mean is offset + pull * (the sum of its scores).
  struct Pattern {
    int recipes = 0;
    double sums = 0;
    double squared_sums = 0;
    std::array<double, kGrid> pull{};  // d
    std::array<double, kGrid> offset{};
    std::array<Vector, kGrid> loadings;  // L^-1 h, where A = L L'
    double mean_pull = 0;
    double mean_offset = 0;
    double ease = 0;
  };

  struct Cell;

  // Returns the logarithm of the layer's weight.
  double Solve(int layer, double squares);
  void Average();
  // Sets the share of draws that each cell wins.
  void Draw(const std::vector<Cell*>& cells) const;
  // The posterior mean of the noise's variance at one rho.
  double NoiseVariance(int layer) const {
    return layers_[layer].residual / (degrees_ - 2);
  }

  std::vector<int> topologies_;
  Vector topology_sums_;
  int degrees_ = 0;  // N - K
  std::map<TopologySet, Pattern> patterns_;
  std::array<Layer, kGrid> layers_;
  double topology_variance_ = 0;  // The variance of the mean over topologies.
  double noise_ = 0;
};

}  // namespace temper::coordinator
