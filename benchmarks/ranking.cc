// Drives the coordinator's own ranking, replication and verdict through
// simulated campaigns whose true scores are known. Exits 1 if a target is
// missed.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <future>
#include <random>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "coordinator/ranking/replication.h"
#include "coordinator/ranking/verdict.h"
#include "coordinator/state/state.h"

namespace temper {
namespace {

constexpr double kShare = 0.2;
constexpr int kFinalists = 3;
constexpr int kSealedRuns = 5;

struct Case {
  const char* name;
  int recipes = 176;
  double spread = 0.1;  // Of true scores, around 0.4.
  double planted = 0;   // Added to the first recipe's.
  double topology_spread = 0;
  double noise_spread = 0;  // Of the logarithm of each recipe's noise.
  double collapses = 0;
  bool arrivals = false;
  bool replicates = true;
};

// Means over campaigns.
struct Findings {
  double picked = 0;
  double regret = 0;
  double bias = 0;
  double sealed_cover = 0;
  double board_cover = 0;
  double clear = 0;
  double planted_clear = 0;
  double extra_runs = 0;
};

class Campaign {
 public:
  Campaign(const Case& c, uint64_t seed) : case_(c), engine_(seed) {
    for (int i = 0; i < c.recipes; ++i) {
      means_.push_back(0.4 + c.spread * Normal() + (i == 0 ? c.planted : 0));
      noises_.push_back(0.1 * std::exp(c.noise_spread * Normal()));
    }
    for (double& ease : eases_) ease = c.topology_spread * Normal();
  }

  void Run(double weight, Findings& found) {
    for (int pr = 0; pr < case_.recipes; ++pr) {
      RunHeldOut(pr);
      contest_.EntryOf(pr).given = 1;
      if (case_.arrivals) Replicate(pr + 1, false);
    }
    if (case_.replicates) Replicate(case_.recipes, true);
    const coordinator::Standing& standing = contest_.standing();
    for (int place = 0; standing.noise() && place < standing.size(); ++place) {
      const double error = standing.Estimate(place) -
                           Truth(contest_.entries()[standing.entry(place)].pr);
      found.board_cover += weight *
                           (std::abs(error) <= standing.HalfWidth(place)) /
                           standing.size();
    }
    const v1::Verdict verdict = Final();
    const v1::Verdict::Finalist& leader = verdict.finalists(0);
    const int best = std::ranges::max_element(means_) - means_.begin();
    const double truth = Truth(leader.pr() - 1);
    found.picked += weight * (leader.pr() - 1 == best);
    found.regret += weight * (Truth(best) - truth);
    found.bias +=
        weight *
        ((case_.replicates ? leader.mean() : standing.Estimate(0)) - truth);
    found.sealed_cover += weight * (leader.interval().low() <= truth &&
                                    truth <= leader.interval().high());
    found.clear += weight * (verdict.winner() != 0);
    found.planted_clear += weight * (verdict.winner() == 1);
    found.extra_runs +=
        weight * (case_.replicates ? spent_ + kFinalists * kSealedRuns : 0);
  }

 private:
  double Normal() { return normal_(engine_); }
  double Truth(int pr) const { return means_[pr] * (1 - case_.collapses); }

  double Score(int pr, double ease) {
    if (std::bernoulli_distribution(case_.collapses)(engine_)) return 0;
    return coordinator::Rounded(means_[pr] + ease + noises_[pr] * Normal());
  }

  void RunHeldOut(int pr) {
    const int topology = contest_.EntryOf(pr).runs++;
    contest_.AddScore(pr, topology, Score(pr, eases_[topology]));
  }

  void Replicate(int prs, bool closing) {
    coordinator::Budget budget =
        coordinator::Budget::Earned(kShare, 2 * prs, kFinalists * kSealedRuns);
    budget.closing = closing;
    while (true) {
      budget.spent = spent_;
      const std::vector<int> round = coordinator::PlanRound(contest_, budget);
      if (round.empty()) return;
      for (const int pr : round) RunHeldOut(pr);
      spent_ += round.size();
    }
  }

  // A verdict's PRs count from 1.
  v1::Verdict Final() {
    std::vector<coordinator::SealedScores> finalists;
    for (const int pr : coordinator::Finalists(contest_, kFinalists)) {
      finalists.push_back({pr + 1});
    }
    for (int topology = 0; topology < kSealedRuns; ++topology) {
      const double ease = case_.topology_spread * Normal();
      for (coordinator::SealedScores& finalist : finalists) {
        finalist.scores.push_back(Score(finalist.pr - 1, ease));
      }
    }
    return coordinator::Judge(finalists, false);
  }

  const Case& case_;
  std::mt19937_64 engine_;
  std::normal_distribution<double> normal_;
  std::vector<double> means_;
  std::vector<double> noises_;
  coordinator::TopologySums eases_{};
  coordinator::Contest contest_{false};
  int spent_ = 0;
};

Findings Measure(const Case& c, int campaigns, uint64_t first_seed) {
  Findings found;
  for (int i = 0; i < campaigns; ++i) {
    Campaign(c, first_seed + i).Run(1.0 / campaigns, found);
  }
  return found;
}

int Main(int campaigns) {
  const Case cases[] = {
      {.name = "reference"},
      {.name = "topologies differ by 0.07", .topology_spread = 0.07},
      {.name = "5% of runs collapse to 0", .collapses = 0.05},
      {.name = "noise differs by recipe", .noise_spread = 0.5},
      {.name = "PRs arrive over time", .arrivals = true},
      {.name = "100 equal recipes", .recipes = 100, .spread = 0},
      {.name = "one of them 0.3 better",
       .recipes = 100,
       .spread = 0,
       .planted = 0.3},
      {.name = "one run each, take the top", .replicates = false}};
  std::vector<std::future<Findings>> running;
  for (const Case& c : cases) {
    running.push_back(std::async(std::launch::async, Measure, c, campaigns,
                                 1'000'000 * running.size()));
  }
  absl::PrintF(
      "%d campaigns of each case\n\n%-28s %6s %7s %7s %13s %12s %6s %6s\n",
      campaigns, "", "picks", "regret", "bias", "sealed covers", "board covers",
      "clear", "extra");
  std::vector<Findings> all;
  for (const Case& c : cases) {
    const Findings& f = all.emplace_back(running[all.size()].get());
    const auto percent = [](bool applies, double share) {
      return applies ? absl::StrFormat("%.1f%%", 100 * share) : "-";
    };
    absl::PrintF("%-28s %6s %7.3f %+7.3f %13s %12s %6s %6.1f\n", c.name,
                 percent(c.spread + c.planted > 0, f.picked), f.regret, f.bias,
                 percent(c.replicates, f.sealed_cover),
                 percent(c.replicates, f.board_cover),
                 percent(c.replicates, f.clear), f.extra_runs);
  }
  const auto covers = [](double share) {
    return share >= 0.92 && share <= 0.98;
  };
  const auto good = [&](const Findings& f) {
    return f.picked >= 0.48 && f.regret <= 0.022 && std::abs(f.bias) <= 0.01 &&
           covers(f.board_cover);
  };
  const std::pair<const char*, bool> targets[] = {
      {"first two cases: 48% picked, regret 0.022, bias 0.01, board covers 92 "
       "to 98%",
       good(all[0]) && good(all[1])},
      {"collapses: 40% picked, regret 0.035",
       all[2].picked >= 0.40 && all[2].regret <= 0.035},
      {"sealed intervals cover 92 to 98% in every case",
       std::all_of(all.begin(), all.end() - 1,
                   [&](const Findings& f) { return covers(f.sealed_cover); })},
      {"equal recipes: a clear winner in at most 5%", all[5].clear <= 0.05},
      {"the planted recipe is the clear winner in at least 90%",
       all[6].planted_clear >= 0.9}};
  absl::PrintF("\n");
  for (const auto& [target, met] : targets) {
    absl::PrintF("%-7s %s\n", met ? "met" : "MISSED", target);
  }
  return std::ranges::all_of(targets,
                             [](const auto& target) { return target.second; })
             ? 0
             : 1;
}

}  // namespace
}  // namespace temper

int main(int argc, char** argv) {
  int campaigns = 3000;
  if (argc > 1 && (!absl::SimpleAtoi(argv[1], &campaigns) || campaigns < 1)) {
    return 2;
  }
  return temper::Main(campaigns);
}
