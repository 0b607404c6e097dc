#include "benchmarks/search.h"

#include "coordinator/ranking/replication.h"

namespace temper {
namespace {

constexpr double kShare = 0.2;
// Of a run that is stopped a third of the way through training.
constexpr double kCostOfStopped = 0.4;

}  // namespace

Search::Search(const std::vector<Entrant>& entrants, const SearchRules& rules,
               ScoreOf score_of)
    : entrants_(entrants),
      rules_(rules),
      score_of_(std::move(score_of)),
      contest_({.lowest = 0, .highest = 1, .failure = 0}) {
  for (int pr = 1; pr <= std::ssize(entrants); ++pr) {
    Enter(pr);
    if (rules.plan_every > 0 && pr % rules.plan_every == 0) Replicate(false);
  }
  if (rules.replicates) Replicate(true);
}

void Search::Enter(int pr) {
  const Entrant& entrant = entrants_[pr - 1];
  contest_.Describe(pr, {.parent = entrant.parent,
                         .settings = [&entrant] { return entrant.settings; }});
  contest_.SetPrunable(pr, rules_.prune && !entrant.spared);
  ++first_runs_;
  if (entrant.early_loss) contest_.SetEarlyLoss(pr, *entrant.early_loss);
  if (IsPruned(pr)) {
    first_cost_ += kCostOfStopped * entrant.cost;
    return;
  }
  if (entrant.public_score) contest_.SetPublicScore(pr, *entrant.public_score);
  ++first_runs_;
  first_cost_ += entrant.cost;
  if (IsPruned(pr)) return;
  contest_.SetPrunable(pr, false);
  first_cost_ += entrant.cost;
  RunHeldOut(pr);
  contest_.EntryOf(pr).given = 1;
}

bool Search::IsPruned(int pr) {
  if (!contest_.Find(pr)->prunable || contest_.ranking().hopeless.empty()) {
    return false;
  }
  contest_.SetPrunable(pr, false);
  return true;
}

void Search::RunHeldOut(int pr) {
  const int topology = contest_.EntryOf(pr).runs++;
  contest_.AddScore(pr, topology, score_of_(pr, topology));
  // One that has met every topology can have no more runs.
  contest_.EntryOf(pr).waiting = topology + 1 == rules_.topologies;
}

void Search::Replicate(bool closing) {
  coordinator::Budget budget = coordinator::Budget::Earned(
      kShare, first_runs_, kFinalists * kSealedRuns);
  budget.closing = closing;
  while (true) {
    budget.spent = replicate_cost_ / first_cost_ * first_runs_;
    const std::vector<int> round = coordinator::PlanRound(contest_, budget);
    if (round.empty()) return;
    for (const int pr : round) {
      RunHeldOut(pr);
      ++replicates_;
      replicate_cost_ += entrants_[pr - 1].cost;
    }
  }
}

}  // namespace temper
