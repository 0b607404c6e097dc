#include "benchmarks/simulated.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <future>
#include <random>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "benchmarks/search.h"
#include "common/stats/sample.h"
#include "coordinator/ranking/replication.h"
#include "coordinator/ranking/verdict.h"
#include "coordinator/state/state.h"

namespace temper {
namespace {

constexpr int kSettings = 6;
constexpr int kRoots = 12;

struct Case {
  const char* name;
  int recipes = 176;
  double spread = 0.1;  // Of each recipe's own part of its true score.
  double planted = 0;   // Added to the first recipe's.
  double topology_spread = 0;
  double noise = 0.1;
  double noise_spread = 0;  // Of the logarithm of each recipe's noise.
  double collapses = 0;
  // Whether recipes descend from each other, and like ones score alike. Only
  // then do they have public scores.
  bool lineage = false;
  SearchRules rules;
  // What a model of unrelated, equally noisy recipes reaches, less 20% where
  // there is a lineage to use.
  double most_regret = 0;
};

// The same seed gives the same runs, whatever is asked for and in what order.
class World {
 public:
  World(const Case& c, uint64_t seed)
      : case_(c), engine_(seed), final_engine_(~seed), entrants_(c.recipes) {
    const Eigen::MatrixXd points = DrawSettings();
    means_ = 0.4 + c.spread * Normals(c.recipes).array();
    means_[0] += c.planted;
    noises_ = c.noise * (c.noise_spread * Normals(c.recipes).array()).exp();
    if (!c.lineage) return;
    means_ += Field(points);
    for (int i = 0; i < c.recipes; ++i) {
      entrants_[i].public_score = Run(i, 0.06 * Normal(engine_), engine_);
    }
  }

  const std::vector<Entrant>& entrants() const { return entrants_; }
  double Truth(int pr) const { return means_[pr - 1] * (1 - case_.collapses); }
  int Best() const {
    return std::ranges::max_element(means_) - means_.begin() + 1;
  }

  double Score(int pr, int topology) {
    while (std::ssize(scores_) <= topology) {
      const double ease = case_.topology_spread * Normal(engine_);
      std::vector<double>& scores = scores_.emplace_back(case_.recipes);
      for (int i = 0; i < case_.recipes; ++i) scores[i] = Run(i, ease, engine_);
    }
    return scores_[topology][pr - 1];
  }

  v1::Verdict Final(const std::vector<int>& prs) {
    std::vector<coordinator::SealedScores> finalists(prs.size());
    for (int topology = 0; topology < kSealedRuns; ++topology) {
      const double ease = case_.topology_spread * Normal(final_engine_);
      for (size_t i = 0; i < prs.size(); ++i) {
        finalists[i].pr = prs[i];
        finalists[i].scores.push_back(Run(prs[i] - 1, ease, final_engine_));
      }
    }
    return coordinator::Judge(finalists, false);
  }

 private:
  static double Normal(std::mt19937_64& engine) {
    return std::normal_distribution<double>()(engine);
  }

  Eigen::VectorXd Normals(int count) {
    return Eigen::VectorXd::NullaryExpr(count, [&] { return Normal(engine_); });
  }

  double Run(int i, double ease, std::mt19937_64& engine) const {
    if (std::bernoulli_distribution(case_.collapses)(engine)) return 0;
    return coordinator::Rounded(means_[i] + ease + noises_[i] * Normal(engine));
  }

  // In a lineage, each recipe after the roots changes one setting of an earlier
  // one. [recipes, settings]
  Eigen::MatrixXd DrawSettings() {
    std::uniform_real_distribution<double> uniform;
    Eigen::MatrixXd points = Eigen::MatrixXd::NullaryExpr(
        case_.recipes, kSettings, [&] { return uniform(engine_); });
    for (int i = 0; i < case_.recipes; ++i) {
      if (case_.lineage && i >= kRoots) {
        entrants_[i].parent = 1 + engine_() % i;
        points.row(i) = points.row(entrants_[i].parent - 1);
        double& changed = points(i, engine_() % kSettings);
        changed = std::clamp(changed + 0.25 * Normal(engine_), 0.0, 1.0);
      }
      for (int d = 0; d < kSettings; ++d) {
        entrants_[i].settings[absl::StrCat("x", d)] =
            absl::StrCat(1 + points(i, d));
      }
    }
    return points;
  }

  // A Matérn 5/2 field of deviation 0.085 and length 0.7.
  Eigen::VectorXd Field(const Eigen::MatrixXd& points) {
    const Eigen::MatrixXd kernel = Eigen::MatrixXd::NullaryExpr(
        points.rows(), points.rows(), [&](int64_t i, int64_t j) {
          const double r =
              std::sqrt(5.0) * (points.row(i) - points.row(j)).norm() / 0.7;
          return (1 + r + r * r / 3) * std::exp(-r) + (i == j ? 1e-8 : 0);
        });
    return kernel.llt().matrixL() * (0.085 * Normals(points.rows()));
  }

  const Case& case_;
  std::mt19937_64 engine_;
  std::mt19937_64 final_engine_;
  std::vector<Entrant> entrants_;
  Eigen::VectorXd means_;
  Eigen::VectorXd noises_;
  std::vector<std::vector<double>> scores_;  // By topology.
};

// Means over campaigns.
struct Findings {
  double regret() const { return stats::MeanOf(regrets).value; }

  std::vector<double> regrets;
  double picked = 0;
  double bias = 0;
  double sealed_cover = 0;
  double board_cover = 0;
  double width = 0;
  double clear = 0;
  double planted_clear = 0;
  double promised = 0;  // The leader's chance of being best.
};

void AddCampaign(const Case& c, uint64_t seed, double weight, Findings& found) {
  World world(c, seed);
  const SearchRules& rules = c.rules;
  const Search search(world.entrants(), rules, [&](int pr, int topology) {
    return world.Score(pr, topology);
  });
  const coordinator::Standing& standing = search.contest().standing();
  for (int place = 0; standing.noise() && place < standing.size(); ++place) {
    const coordinator::Belief belief = standing.BeliefIn(place);
    const double truth = world.Truth(standing.at(place).pr);
    found.width += weight * (belief.high - belief.low) / standing.size();
    found.board_cover += weight *
                         (belief.low <= truth && truth <= belief.high) /
                         standing.size();
  }
  if (standing.noise()) {
    found.promised += weight * standing.ChanceOfBest(0).value_or(0);
  }
  const v1::Verdict verdict =
      world.Final(coordinator::Finalists(search.contest(), kFinalists));
  const v1::Verdict::Finalist& leader = verdict.finalists(0);
  const double truth = world.Truth(leader.pr());
  found.picked += weight * (leader.pr() == world.Best());
  found.regrets.push_back(world.Truth(world.Best()) - truth);
  found.bias +=
      weight *
      ((rules.replicates ? leader.mean() : standing.Estimate(0)) - truth);
  found.sealed_cover += weight * (leader.interval().low() <= truth &&
                                  truth <= leader.interval().high());
  found.clear += weight * (verdict.winner() != 0);
  found.planted_clear += weight * (verdict.winner() == 1);
}

Findings Measure(const Case& c, int campaigns, uint64_t first_seed) {
  Findings found;
  for (int i = 0; i < campaigns; ++i) {
    AddCampaign(c, first_seed + i, 1.0 / campaigns, found);
  }
  return found;
}

std::vector<Case> Cases() {
  return {
      {.name = "reference", .most_regret = 0.016},
      {.name = "topologies differ by 0.07",
       .topology_spread = 0.07,
       .most_regret = 0.018},
      {.name = "5% of runs collapse to 0",
       .collapses = 0.05,
       .most_regret = 0.028},
      {.name = "noise differs by recipe",
       .noise_spread = 0.5,
       .most_regret = 0.041},
      {.name = "PRs arrive over time",
       .rules = {.plan_every = 4},
       .most_regret = 0.024},
      {.name = "100 equal recipes", .recipes = 100, .spread = 0},
      {.name = "one of them 0.3 better",
       .recipes = 100,
       .spread = 0,
       .planted = 0.3,
       .most_regret = 0.010},
      {.name = "one run each, take the top", .rules = {.replicates = false}},
      {.name = "lineage alone",
       .spread = 0.04,
       .noise = 0.09,
       .lineage = true,
       .most_regret = 0.016},
      {.name = "lineage, noise, collapses",
       .spread = 0.04,
       .noise = 0.09,
       .noise_spread = 0.5,
       .collapses = 0.05,
       .lineage = true,
       .most_regret = 0.036}};
}

void PrintCase(const Case& c, const Findings& f) {
  const auto percent = [](bool applies, double share) {
    return applies ? absl::StrFormat("%.1f%%", 100 * share) : "-";
  };
  const bool unequal = c.spread + c.planted > 0;
  const bool fitted = c.rules.replicates;
  absl::PrintF("%-27s %6s %7s %7.4f ±%.4f %+7.3f %7s %7s %6.3f %6s\n", c.name,
               percent(unequal, f.picked),
               percent(unequal && fitted, f.promised), f.regret(),
               stats::MeanOf(f.regrets).error, f.bias,
               percent(fitted, f.sealed_cover), percent(fitted, f.board_cover),
               f.width, percent(fitted, f.clear));
}

// The ranking's targets in one case, and whether each is met.
std::vector<std::pair<const char*, bool>> Targets(const Case& c,
                                                  const Findings& f) {
  if (!c.rules.replicates) return {};
  // Where every pick is nearly always right, the error is most of the regret.
  const double slack = c.planted > 0 ? 2 * stats::MeanOf(f.regrets).error : 0;
  std::vector<std::pair<const char*, bool>> targets = {
      {"sealed intervals cover 92 to 98%",
       f.sealed_cover >= 0.92 && f.sealed_cover <= 0.98},
      {"regret is within its bound", f.regret() <= c.most_regret + slack}};
  if (c.spread + c.planted == 0) {
    targets.emplace_back("a clear winner in at most 5%", f.clear <= 0.05);
    return targets;
  }
  // Recipes that are all but one equal lie at the middle of their intervals.
  targets.emplace_back(
      "board intervals cover 90 to 98%",
      f.board_cover >= 0.9 && (f.board_cover <= 0.98 || c.spread == 0));
  if (c.lineage) return targets;
  if (c.planted > 0) {
    targets.emplace_back("it is the clear winner in 90%",
                         f.planted_clear >= 0.9);
  } else if (c.collapses > 0) {
    targets.emplace_back("40% picked, regret 0.035",
                         f.picked >= 0.4 && f.regret() <= 0.035);
  } else if (c.noise_spread == 0 && c.rules.plan_every == 0) {
    targets.emplace_back(
        "48% picked, regret 0.022, bias 0.01, board covers 92%",
        f.picked >= 0.48 && f.regret() <= 0.022 && std::abs(f.bias) <= 0.01 &&
            f.board_cover >= 0.92);
  }
  return targets;
}

}  // namespace

bool BenchSimulated(int campaigns, std::string_view part) {
  const std::vector<Case> cases = Cases();
  std::map<size_t, std::future<Findings>> running;
  for (size_t i = 0; i < cases.size(); ++i) {
    if (!absl::StrContains(cases[i].name, part)) continue;
    running[i] = std::async(std::launch::async, Measure, cases[i], campaigns,
                            1'000'000 * i);
  }
  if (running.empty()) return true;
  absl::PrintF(
      "%d simulated campaigns of each case. ± is the standard error of the "
      "regret.\n\n%-27s %6s %7s %7s %7s %7s %7s %7s %6s %6s\n",
      campaigns, "", "picks", "it says", "regret", "", "bias", "sealed",
      "board", "width", "clear");
  std::string missed;
  for (auto& [i, result] : running) {
    const Findings found = result.get();
    PrintCase(cases[i], found);
    for (const auto& [target, met] : Targets(cases[i], found)) {
      if (!met) {
        absl::StrAppend(&missed, "MISSED ", cases[i].name, ": ", target, "\n");
      }
    }
  }
  absl::PrintF("\n%s\n", missed.empty() ? "Every target is met.\n" : missed);
  return missed.empty();
}

}  // namespace temper
