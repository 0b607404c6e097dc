#include "coordinator/ranking/joint_fit.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "Eigen/Cholesky"
#include "common/stats/distributions.h"
#include "common/stats/sample.h"

namespace temper::coordinator {
namespace {

using Matrix =
    Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

// The fewest residual degrees of freedom with which to estimate the noise.
constexpr int kFewestRepeats = 2;
// A floor on the noise variance: scores are rounded to three decimals.
constexpr double kRoundingVariance = 1e-6 / 12;

bool HasTopology(TopologySet set, int topology) {
  return (set >> topology & 1) != 0;
}

Eigen::VectorXd Indicators(TopologySet set,
                           const std::vector<int>& topologies) {
  Eigen::VectorXd x(topologies.size());
  for (int k = 0; k < x.size(); ++k) x[k] = HasTopology(set, topologies[k]);
  return x;
}

double Dot(const std::vector<double>& a, const std::vector<double>& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

double Square(double x) { return x * x; }

// A cheap upper bound on P(Z > z) for a standard normal Z. It is at least the
// Chernoff bound exp(-z^2 / 2) / 2.
double TailBound(double z) {
  return z <= 0 ? 1 : 0.5 / Square(Square(Square(1 + z * z / 16)));
}

}  // namespace

std::optional<JointFit> JointFit::Of(std::span<const Scores> recipes,
                                     const TopologySums& sums) {
  JointFit fit;
  TopologySet seen = 0;
  int runs = 0;
  double squares = 0;
  for (const Scores& recipe : recipes) {
    Pattern& pattern = fit.patterns_[recipe.topologies];
    ++pattern.recipes;
    pattern.sums += recipe.sum;
    pattern.squared_sums += Square(recipe.sum);
    seen |= recipe.topologies;
    runs += recipe.count();
    squares += recipe.squares;
  }
  for (int k = 0; k < kMaxTopologies; ++k) {
    if (!HasTopology(seen, k)) continue;
    fit.topologies_.push_back(k);
    fit.topology_sums_.push_back(sums[k]);
  }
  fit.degrees_ = runs - fit.topologies_.size();
  const int repeats = fit.degrees_ - (std::ssize(recipes) - 1);
  if (recipes.size() < 2 || repeats < kFewestRepeats) return std::nullopt;
  std::array<double, kGrid> logarithms{};
  for (int i = 0; i < kGrid; ++i) logarithms[i] = fit.Solve(i, squares);
  const double greatest = std::ranges::max(logarithms);
  double total = 0;
  for (int i = 0; i < kGrid; ++i) {
    total += fit.layers_[i].weight = std::exp(logarithms[i] - greatest);
  }
  // Scores so large that their squares overflow.
  if (!std::isfinite(total)) return std::nullopt;
  for (Layer& layer : fit.layers_) layer.weight /= total;
  fit.Average();
  return fit;
}

double JointFit::Solve(int layer, double squares) {
  const double rho = (layer + 0.5) / kGrid;
  const double lambda = (1 - rho) / rho;
  const int k = topologies_.size();
  Matrix a = Matrix::Zero(k, k);
  Eigen::VectorXd c =
      Eigen::Map<const Eigen::VectorXd>(topology_sums_.data(), k);
  double q = squares;
  double logarithm = 0;
  for (auto& [set, pattern] : patterns_) {
    const Eigen::VectorXd x = Indicators(set, topologies_);
    const double d = pattern.pull[layer] = 1 / (SizeOf(set) + lambda);
    a.diagonal() += pattern.recipes * x;
    a -= pattern.recipes * d * x * x.transpose();
    c -= d * pattern.sums * x;
    q -= d * pattern.squared_sums;
    logarithm += pattern.recipes * std::log(lambda * d) / 2;
  }
  const Eigen::LLT<Matrix> factors(a);
  const Eigen::VectorXd b = factors.solve(c);
  q = std::max(q - b.dot(c), degrees_ * kRoundingVariance);
  layers_[layer] = {.residual = q, .effects = {b.begin(), b.end()}};
  for (auto& [set, pattern] : patterns_) {
    Eigen::VectorXd h = -pattern.pull[layer] * Indicators(set, topologies_);
    h.array() += 1.0 / k;
    pattern.offset[layer] = h.dot(b);
    h = factors.matrixL().solve(h);
    pattern.loadings[layer].assign(h.begin(), h.end());
  }
  return logarithm - factors.matrixLLT().diagonal().array().log().sum() -
         degrees_ * std::log(q) / 2;
}

void JointFit::Average() {
  Vector effects(topologies_.size());
  for (int i = 0; i < kGrid; ++i) {
    const double weight = layers_[i].weight;
    noise_ += weight * NoiseVariance(i);
    for (size_t k = 0; k < effects.size(); ++k) {
      effects[k] += weight * layers_[i].effects[k];
    }
    for (auto& [set, pattern] : patterns_) {
      pattern.mean_pull += weight * pattern.pull[i];
      pattern.mean_offset += weight * pattern.offset[i];
    }
  }
  noise_ = std::sqrt(noise_);
  const stats::Statistic typical = stats::MeanOf(effects);
  topology_variance_ = Square(typical.error);
  for (auto& [set, pattern] : patterns_) {
    for (size_t k = 0; k < effects.size(); ++k) {
      if (!HasTopology(set, topologies_[k])) continue;
      pattern.ease += (effects[k] - typical.value) / SizeOf(set);
    }
  }
}

double JointFit::Estimate(const Scores& recipe) const {
  const Pattern& pattern = patterns_.at(recipe.topologies);
  return pattern.mean_offset + pattern.mean_pull * recipe.sum;
}

double JointFit::Variance(const Scores& recipe) const {
  const Pattern& p = patterns_.at(recipe.topologies);
  const double estimate = Estimate(recipe);
  double variance = topology_variance_;
  for (int i = 0; i < kGrid; ++i) {
    variance +=
        layers_[i].weight *
        (NoiseVariance(i) * (p.pull[i] + Dot(p.loadings[i], p.loadings[i])) +
         Square(p.offset[i] + p.pull[i] * recipe.sum - estimate));
  }
  return variance;
}

double JointFit::Lead(const Scores& a, const Scores& b) const {
  const Pattern& p = patterns_.at(a.topologies);
  const Pattern& q = patterns_.at(b.topologies);
  const double lead = Estimate(a) - Estimate(b);
  double variance = 0;
  for (int i = 0; i < kGrid; ++i) {
    double spread = p.pull[i] + q.pull[i];
    for (size_t k = 0; k < topologies_.size(); ++k) {
      spread += Square(p.loadings[i][k] - q.loadings[i][k]);
    }
    variance +=
        layers_[i].weight * (NoiseVariance(i) * spread +
                             Square(p.offset[i] + p.pull[i] * a.sum -
                                    q.offset[i] - q.pull[i] * b.sum - lead));
  }
  return lead / std::sqrt(variance);
}

double JointFit::AdjustedMean(const Scores& recipe) const {
  return recipe.mean() - patterns_.at(recipe.topologies).ease;
}

// Recipes that ran on the same topologies and have the same sum of scores
// (nearly the same, on a large board). A posterior draw samples only
// their maximum.
struct JointFit::Cell {
  Scores typical;
  int recipes = 0;
  double wins = 0;
  const Pattern* pattern = nullptr;
};

std::vector<double> JointFit::ChancesOfBest(
    std::span<const Scores> recipes) const {
  const double grain = noise_ * (recipes.size() > 1000 ? 0.05 : 1e-6);
  std::map<std::pair<TopologySet, int64_t>, Cell> cells;
  std::vector<const Cell*> cell_of(recipes.size());
  auto last = cells.end();
  for (size_t i = 0; i < recipes.size(); ++i) {
    const Scores& recipe = recipes[i];
    const std::pair key(
        recipe.topologies,
        static_cast<int64_t>(std::clamp(recipe.sum / grain, -1e18, 1e18)));
    if (last == cells.end() || last->first != key) {
      last = cells.try_emplace(key).first;
    }
    Cell& cell = last->second;
    cell.typical.topologies = recipe.topologies;
    cell.typical.sum += (recipe.sum - cell.typical.sum) / ++cell.recipes;
    cell_of[i] = &cell;
  }
  const Scores leader =
      std::ranges::max_element(cells, {}, [&](const auto& entry) {
        return Estimate(entry.second.typical);
      })->second.typical;
  std::vector<Cell*> hopeful;
  for (auto& [key, cell] : cells) {
    cell.pattern = &patterns_.at(key.first);
    const double lead = Lead(leader, cell.typical);
    if (cell.recipes * stats::StudentCdf(degrees_, -lead) > 1e-5) {
      hopeful.push_back(&cell);
    }
  }
  // Best first, so that a draw can skip most of the rest.
  std::ranges::stable_sort(hopeful, std::greater(), [&](const Cell* cell) {
    return Estimate(cell->typical);
  });
  Draw(hopeful);
  std::vector<double> chances(recipes.size());
  for (size_t i = 0; i < recipes.size(); ++i) {
    chances[i] = cell_of[i]->wins / cell_of[i]->recipes;
  }
  return chances;
}

void JointFit::Draw(const std::vector<Cell*>& cells) const {
  const int draws = std::clamp<int>(100'000 / cells.size(), 1000, 10'000);
  // A fixed seed: the same scores must always give the same board.
  std::mt19937_64 engine(degrees_);
  std::array<double, kGrid> weights{};
  std::ranges::transform(layers_, weights.begin(), &Layer::weight);
  std::discrete_distribution<int> any_layer(weights.begin(), weights.end());
  std::chi_squared_distribution<double> chi_squared(degrees_);
  std::normal_distribution<double> normal;

  Vector shared(topologies_.size());
  for (int draw = 0; draw < draws; ++draw) {
    const int i = any_layer(engine);
    const double noise = std::sqrt(layers_[i].residual / chi_squared(engine));
    for (double& z : shared) z = noise * normal(engine);
    Cell* best = cells[0];
    double highest = -std::numeric_limits<double>::infinity();
    for (Cell* cell : cells) {
      const Pattern& p = *cell->pattern;
      const double mean = p.offset[i] + Dot(p.loadings[i], shared) +
                          p.pull[i] * cell->typical.sum;
      const double deviation = noise * std::sqrt(p.pull[i]);
      // The upper-tail probability at which to sample the cell's maximum.
      const double rarity = (engine() >> 11) * 0x1p-53;
      if (rarity > cell->recipes * TailBound((highest - mean) / deviation)) {
        continue;
      }
      const double score =
          mean + deviation * stats::NormalQuantile(
                                 std::pow(1 - rarity, 1.0 / cell->recipes));
      if (score <= highest) continue;
      highest = score;
      best = cell;
    }
    best->wins += 1.0 / draws;
  }
}

}  // namespace temper::coordinator
