// Drives the coordinator's own ranking, replication and pruning through one
// search, whose runs' scores are looked up.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "coordinator/ranking/contest.h"

namespace temper {

inline constexpr int kFinalists = 3;
inline constexpr int kSealedRuns = 5;

struct Entrant {
  stats::Settings settings;
  int parent = 0;  // A PR. The first entrant is PR 1.
  std::optional<double> public_score;
  std::optional<double> early_loss;
  double cost = 1;  // Of one run.
  bool spared = false;
};

struct SearchRules {
  bool prune = false;
  bool replicates = true;
  int plan_every = 0;  // Entrants. With 0, replicates wait for the last one.
  int topologies = 64;
};

class Search {
 public:
  using ScoreOf = std::function<double(int pr, int topology)>;

  // Runs it, up to the final.
  Search(const std::vector<Entrant>& entrants, const SearchRules& rules,
         ScoreOf score_of);

  const coordinator::Contest& contest() const { return contest_; }
  int replicates() const { return replicates_; }
  // Of every run but the final's.
  double cost() const { return first_cost_ + replicate_cost_; }

 private:
  void Enter(int pr);
  bool IsPruned(int pr);
  void RunHeldOut(int pr);
  void Replicate(bool closing);

  const std::vector<Entrant>& entrants_;
  SearchRules rules_;
  ScoreOf score_of_;
  coordinator::Contest contest_;
  int first_runs_ = 0;
  double first_cost_ = 0;
  int replicates_ = 0;
  double replicate_cost_ = 0;
};

}  // namespace temper
