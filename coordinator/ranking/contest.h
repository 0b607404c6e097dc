// The PRs that compete on one board, and their held-out scores.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/synchronization/mutex.h"
#include "coordinator/ranking/standing.h"

namespace temper::coordinator {

// Its const methods may be called from many threads at once.
class Contest {
 public:
  explicit Contest(bool lower_is_better) : lower_is_better_(lower_is_better) {}

  // Adds the PR if it is new. Only AddScore may change its scores.
  Entry& EntryOf(int pr);
  // Null if the PR is not here.
  const Entry* Find(int pr) const;

  // A score is never taken back.
  void AddScore(int pr, int topology, double score);

  // The PR can no longer win.
  void MakePostHoc(int pr);

  // The PR cannot win while it is below.
  void SetBelowFloor(int pr, bool below);

  // Computed lazily, and cached until any of those.
  const Standing& standing() const;

  const std::vector<Entry>& entries() const { return entries_; }

 private:
  bool lower_is_better_;
  std::vector<Entry> entries_;
  std::map<int, int> index_of_;
  TopologySums sums_{};
  mutable absl::Mutex mutex_;
  mutable std::unique_ptr<Standing> standing_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace temper::coordinator
