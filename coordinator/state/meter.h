// Running totals of one campaign's compute, so that no decision has to read
// every run. Times are device-seconds: seconds times GPUs, or seconds of a CPU.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "temper/v1/resources.pb.h"

namespace temper::coordinator {

// Whose quota and fair share `run` counts against. Null for the campaign's own.
const std::string* PayerOf(const v1::Run& run, const v1::Pr& pr);

// Some runs, by their number and their training rows.
struct Load {
  // `runs` runs of `recipe`.
  static Load Of(const v1::Recipe& recipe, double runs = 1) {
    return {runs, runs * recipe.steps() * recipe.batch_size()};
  }
  Load& operator+=(const Load& other) {
    runs += other.runs;
    rows += other.rows;
    return *this;
  }

  double runs = 0;
  double rows = 0;
};

// A linear model of run time, fitted to scored runs: a fixed cost plus a cost
// for each training row.
class Pace {
 public:
  void Add(double rows, double seconds, int devices);

  // Nothing until a run has been scored.
  std::optional<double> Seconds(const Load& load) const;
  // How many devices a run usually takes.
  double width() const { return runs_ == 0 ? 1 : devices_ / runs_; }

 private:
  double runs_ = 0;
  double devices_ = 0;
  double rows_ = 0;
  double squared_rows_ = 0;
  double seconds_ = 0;
  double products_ = 0;
};

// One author's compute: what is used, and what is still queued or running.
struct Account {
  int active_prs = 0;
  double seconds = 0;
  Load backlog;
};

// What one board's PRs have cost, and its replicates.
struct Spending {
  int first_runs = 0;  // Public and first held-out runs that have ended.
  double first_seconds = 0;
  int share_runs = 0;  // Replicates on the reserved share that have ended.
  double share_seconds = 0;
  int share_active = 0;
  int idle_active = 0;
};

struct Meter {
  // Adds `run` to the totals if `sign` is 1, and subtracts it if -1.
  void Count(const v1::Run& run, const v1::Pr& pr, int sign);

  Pace pace;
  // Runs queued or running, and the held-out runs that they will bring.
  Load backlog;
  int active_prs = 0;
  int active_entrants = 0;  // Those of them that are not post-hoc.
  double seconds = 0;

  std::map<std::string, Account> accounts;   // By author.
  std::map<std::string, Spending> spending;  // By group.
};

}  // namespace temper::coordinator
