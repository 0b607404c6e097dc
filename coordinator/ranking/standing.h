// One board's ranking, and its uncertainty.
#pragma once

#include <optional>
#include <vector>

#include "absl/base/call_once.h"
#include "coordinator/ranking/joint_fit.h"

namespace temper::coordinator {

// Two recipes tie if fewer standard errors than this lie between them.
inline constexpr double kErrorsIn95Percent = 1.96;

// One PR in a contest.
struct Entry {
  int pr = 0;
  // Its held-out scores, negated where lower is better.
  Scores merits;
  std::optional<double> public_score;
  int runs = 0;   // Held-out ones, finished or not.
  int given = 0;  // Of those, how many the reserved share did not pay for.
  bool waiting = false;  // Whether one of them has yet to give a score.
  bool post_hoc = false;
  // Whether the means of its held-out runs miss a bound of `require`.
  bool below_floor = false;
  // Whether they do, although one of its few runs, or its public run, met them
  // all.
  bool near_floor = false;
  bool public_below_floor = false;

  bool can_win() const { return !post_hoc && !below_floor; }
};

// A place is an index into the ranking, from 0 for the best. Returned scores
// have the task's own sign, not negated as merits are. Thread-safe.
class Standing {
 public:
  Standing(const std::vector<Entry>& entries, const TopologySums& sums,
           bool lower_is_better);

  // How many entries have a score.
  int size() const { return places_.size(); }
  // The index of the entry in a place.
  int entry(int place) const { return places_[place].entry; }
  // From 1. Equal estimates share a rank.
  int Rank(int place) const;
  // The plain mean while the noise is unknown.
  double Estimate(int place) const { return sign_ * places_[place].merit; }

  // The first place that can win, or size() if there is none.
  int leader() const { return leader_; }
  // How many can win.
  int entrants() const { return entrants_; }

  // The standard deviation of one run, if there are enough replicates.
  std::optional<double> noise() const;

  // The methods below require noise() to have a value.

  // The half-width of the estimate's 95% interval.
  double HalfWidth(int place) const;
  // By how many standard errors `place` is behind `ahead`.
  double ZScore(int place, int ahead) const;
  bool TiesWithLeader(int place) const;
  // The probability of being the best entrant. Nothing for a PR that cannot
  // win.
  std::optional<double> ChanceOfBest(int place) const;
  // Whether the public and held-out scores differ by more than the noise and
  // the public topology's effect explain.
  bool Disagrees(int place, double public_score) const;

 private:
  struct Place {
    double merit;
    int pr;
    int entry;
    bool can_win;
  };

  double sign_;
  std::vector<Place> places_;
  std::vector<Scores> merits_;  // By place.
  std::optional<JointFit> fit_;
  double public_ease_ = 0;
  int leader_ = 0;
  int entrants_ = 0;
  mutable absl::once_flag drawn_;
  mutable std::vector<double> chances_;
};

}  // namespace temper::coordinator
