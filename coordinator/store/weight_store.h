// The weights of public runs, within a budget.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "absl/base/thread_annotations.h"
#include "common/base/checksums.h"
#include "coordinator/store/ledger.h"
#include "temper/v1/worker_service.pb.h"

namespace temper::coordinator {

// DATA_LOSS unless `folder` has the run's weights as they were uploaded. For
// runs that were stored without checksums, only that the weights are there is
// known.
absl::Status CheckWeights(const v1::Run& run, const Path& folder);

// Gives `send` the pieces of those files, checking them in the same way.
absl::Status SendWeights(const v1::Run& run, const Path& folder,
                         const std::function<bool(v1::FileChunk)>& send);

// Thread-safe.
class WeightStore {
 public:
  // Clears away uploads that a crash cut short.
  WeightStore(Path folder, int64_t budget_bytes);

  // Stores an upload whose first piece is `piece`, and returns its checksums.
  // `next` reads another into it and returns false at the end. `wanted` is
  // asked before and after. RESOURCE_EXHAUSTED if the disk would not take it.
  absl::StatusOr<Checksums> Receive(
      v1::PutWeightsRequest& piece,
      const std::function<bool(v1::PutWeightsRequest*)>& next,
      const std::function<absl::Status()>& wanted);

  // Why uploads are failing, if they are. Workers keep trying, so this clears
  // once one succeeds, or none has failed for a while.
  absl::Status health() const;

  // The weights that the run's latest attempt left, if they are still here.
  std::optional<Path> Find(const v1::Run& run) const;

  // Removes the weights of deleted campaigns, and returns their bytes.
  int64_t Sweep(const Ledger& ledger);

  // While over budget, removes the weights of the PR that ranks worst. Keeps
  // those of each board's leaders and finalists, of PRs not yet ranked, and
  // those that a clone has yet to score.
  void Prune(const Ledger& ledger);

  // Its name is unguessable, so a worker that can see it shares our disk.
  const Path& inbox() const { return inbox_; }
  int64_t bytes() const;

 private:
  struct Item {
    int attempt = 0;
    int64_t bytes = 0;
  };

  void Note(int run, int attempt);
  void Remove(int run) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Takes a failure that is not the sender's for trouble with the disk.
  absl::Status Written(const absl::Status& status);

  const Path folder_;
  const Path inbox_;
  const int64_t budget_bytes_;
  mutable absl::Mutex mutex_;
  std::map<int, Item> items_ ABSL_GUARDED_BY(mutex_);  // By run.
  int64_t bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  int64_t pruned_at_ ABSL_GUARDED_BY(mutex_) = -1;  // An event's cursor.
  absl::Status failure_ ABSL_GUARDED_BY(mutex_);
  absl::Time failure_time_ ABSL_GUARDED_BY(mutex_);  // On the steady clock.
};

}  // namespace temper::coordinator
