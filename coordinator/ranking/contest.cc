#include "coordinator/ranking/contest.h"

#include <utility>

namespace temper::coordinator {

Entry& Contest::EntryOf(int pr) {
  const auto [at, added] = index_of_.try_emplace(pr, entries_.size());
  if (added) entries_.push_back({.pr = pr});
  return entries_[at->second];
}

const Entry* Contest::Find(int pr) const {
  const auto found = index_of_.find(pr);
  return found == index_of_.end() ? nullptr : &entries_[found->second];
}

void Contest::AddScore(int pr, int topology, double score) {
  const double merit = lower_is_better_ ? -score : score;
  EntryOf(pr).merits.Add(topology, merit);
  sums_[topology] += merit;
  const absl::MutexLock lock(mutex_);
  standing_.reset();
}

void Contest::MakePostHoc(int pr) {
  if (std::exchange(EntryOf(pr).post_hoc, true)) return;
  const absl::MutexLock lock(mutex_);
  standing_.reset();
}

void Contest::SetBelowFloor(int pr, bool below) {
  if (std::exchange(EntryOf(pr).below_floor, below) == below) return;
  const absl::MutexLock lock(mutex_);
  standing_.reset();
}

const Standing& Contest::standing() const {
  const absl::MutexLock lock(mutex_);
  if (!standing_) {
    standing_ = std::make_unique<Standing>(entries_, sums_, lower_is_better_);
  }
  return *standing_;
}

}  // namespace temper::coordinator
