#include "coordinator/ranking/replication.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "common/base/limits.h"

namespace temper::coordinator {
namespace {

// Each rung of successive halving gets this share of the remaining budget.
constexpr double kRungShare = 0.4;
// The same for each of the last rounds.
constexpr double kLastRoundShare = 0.2;
constexpr double kOptimism = 3;
// The share of the budget to plan with while PRs still arrive. The rest is kept
// for late PRs and the last rounds.
constexpr double kShareWhileOpen = 0.6;
// A recipe this many standard errors behind the leader gets no more runs.
constexpr double kMaxZScore = 3;
// With thousands of rivals, the best thousand are enough for one round.
constexpr int kWidestField = 1000;
constexpr int kMostIdleRuns = 10;
constexpr int kIdleField = 8;

struct Candidate {
  int place;
  const Entry* entry;
};

// The best `count` PRs that can win, best first. With `hopeful`, also those
// that another run might lift over the floor.
std::vector<Candidate> Field(const Contest& contest, size_t count,
                             bool hopeful = true) {
  const Standing& standing = contest.standing();
  std::vector<Candidate> field;
  for (int place = 0; place < standing.size() && field.size() < count;
       ++place) {
    const Entry& entry = contest.entries()[standing.at(place).entry];
    if (entry.can_win() || (hopeful && entry.near_floor && !entry.post_hoc)) {
      field.push_back({place, &entry});
    }
  }
  return field;
}

// Drops candidates more than `lag` standard errors behind the leader. Empties
// `field` if no rival remains.
void KeepRivals(const Standing& standing, double lag,
                std::vector<Candidate>& field) {
  if (standing.noise() && standing.entrants() > 0) {
    std::erase_if(field, [&, leader = standing.leader()](const Candidate& c) {
      return standing.ZScore(c.place, leader) > lag;
    });
  }
  if (field.size() == 1 && field[0].entry->can_win()) field.clear();
}

// The rungs of successive halving: how many recipes get a second run, a third,
// and so on. A budget of 73 runs gives 30, 18, 10, 6, 4, 2, 2. A rung has
// at least 2, since a run needs another on its topology to compare with.
std::vector<int> Ladder(double budget) {
  std::vector<int> rungs;
  for (int left = budget; left >= 2 && rungs.size() + 1 < kMaxHeldOutRuns;
       left -= rungs.back()) {
    rungs.push_back(std::max<int>(2, std::ceil(kRungShare * left - 1e-9)));
  }
  return rungs;
}

// Those whose estimate plus kOptimism deviations is highest (an upper
// confidence bound). Unlike a ladder, it comes back to a recipe that was passed
// over, once the ones ahead of it have disappointed.
std::vector<int> PlanLastRound(const Contest& contest, int room) {
  if (room < 2) return {};
  const int size = std::max<int>(2, std::ceil(kLastRoundShare * room));
  const Standing& standing = contest.standing();
  std::vector<Candidate> field = Field(contest, kWidestField);
  KeepRivals(standing, kMaxZScore, field);
  std::erase_if(field, [](const Candidate& c) {
    return c.entry->waiting || c.entry->runs >= kMaxHeldOutRuns;
  });
  if (standing.noise()) {
    std::ranges::stable_sort(field, std::greater(), [&](const Candidate& c) {
      const Belief belief = standing.BeliefIn(c.place);
      return standing.at(c.place).merit +
             kOptimism * (belief.high - belief.low) / (2 * kErrorsIn95Percent);
    });
  }
  std::vector<int> prs;
  for (const Candidate& candidate : field | std::views::take(size)) {
    prs.push_back(candidate.entry->pr);
  }
  return prs;
}

}  // namespace

Budget Budget::Earned(double share, double first_runs, int final_runs) {
  const double all = first_runs * share / (1 - share) + 1e-9;
  // The final takes at most a quarter, so a small campaign still
  // has replicates.
  return {.runs = all - std::min<double>(final_runs, all / 4)};
}

std::vector<int> PlanRound(const Contest& contest, const Budget& budget) {
  const int room = std::floor(budget.runs - budget.spent);
  if (budget.closing) return PlanLastRound(contest, room);
  const std::vector<int> rungs = Ladder(budget.runs * kShareWhileOpen);
  if (room < 1 || rungs.empty()) return {};
  std::vector<Candidate> field =
      Field(contest, std::min(4 * rungs[0], kWidestField));
  KeepRivals(contest.standing(), kMaxZScore, field);
  std::vector<int> vacancies = rungs;
  for (const Entry& entry : contest.entries()) {
    for (int had = std::max(entry.given, 1);
         had < entry.runs && had <= std::ssize(rungs); ++had) {
      --vacancies[had - 1];
    }
  }
  std::vector<int> prs;
  const auto pick = [&](const Entry& entry) {
    if (entry.waiting || std::ssize(prs) == room ||
        std::ranges::count(prs, entry.pr) > 0) {
      return false;
    }
    prs.push_back(entry.pr);
    return true;
  };
  // A new PR in the top two may catch up on runs even if its rung is full.
  for (size_t i = 0; i < 2 && i + 1 < field.size(); ++i) {
    const int runs = field[i].entry->runs;
    if (runs < field[i + 1].entry->runs && pick(*field[i].entry) &&
        runs <= std::ssize(rungs)) {
      --vacancies[runs - 1];
    }
  }
  for (int had = 1; had <= std::ssize(rungs); ++had) {
    int seen = 0;
    for (const auto& [place, entry] : field) {
      if (entry->runs < had) continue;
      if (vacancies[had - 1] <= 0 || ++seen > rungs[had - 1]) break;
      if (entry->runs == had && pick(*entry)) --vacancies[had - 1];
    }
  }
  return prs;
}

std::vector<int> PlanIdleRound(const Contest& contest, int slots) {
  std::vector<Candidate> field = Field(contest, kIdleField);
  KeepRivals(contest.standing(), kErrorsIn95Percent, field);
  std::ranges::stable_sort(field, {},
                           [](const Candidate& c) { return c.entry->runs; });
  std::vector<int> prs;
  for (const auto& [place, entry] : field) {
    if (std::ssize(prs) < slots && !entry->waiting &&
        entry->runs < kMostIdleRuns) {
      prs.push_back(entry->pr);
    }
  }
  return prs;
}

std::vector<int> Finalists(const Contest& contest, int count) {
  std::vector<int> prs;
  for (const Candidate& candidate : Field(contest, count, /*hopeful=*/false)) {
    prs.push_back(candidate.entry->pr);
  }
  return prs;
}

}  // namespace temper::coordinator
