// The in-memory state and the store, kept consistent under one lock.
#pragma once

#include <functional>
#include <memory>

#include "absl/base/thread_annotations.h"
#include "absl/synchronization/mutex.h"
#include "common/base/clock.h"
#include "coordinator/schedule/deadline.h"
#include "coordinator/state/decision.h"
#include "coordinator/store/store.h"

namespace temper::coordinator {

// Thread-safe.
class Ledger {
 public:
  // Loads `store` and gives every running attempt a fresh lease.
  static absl::StatusOr<std::unique_ptr<Ledger>> Open(
      std::unique_ptr<Store> store, const Clock& clock, Policy policy);

  // Expires leases, then calls `decide`. If that succeeds, its change is on
  // disk before anyone can see it. Once a write has failed, every update fails
  // until a Tick has recovered.
  absl::Status Update(const std::function<absl::Status(Decision&)>& decide);

  // Expires leases, notes lost workers, enforces limits, moves campaigns on,
  // and recovers from a failed write. Call it several times a second.
  absl::Status Tick();

  // Brings the rankings up to date, without holding up any other call. Call it
  // before reading one. Large contests, which take seconds, are left to a
  // thread that asks for them alone.
  void Refit(bool large = false);

  // Records the latest status of some background work, for clients to see.
  void RecordBackgroundError(const std::string& key,
                             const absl::Status& status);

  // Calls `read` with the state, under the lock.
  template <typename Reader>
  auto Read(Reader read) const {
    const absl::ReaderMutexLock lock(mutex_);
    return read(state_);
  }

  // `call` follows each change after which a queued run might start. It must
  // not use the ledger. Set it before any other thread does.
  void OnWork(std::function<void()> call) { on_work_ = std::move(call); }

  int64_t cursor() const;
  // When the state was last loaded from the store, which has no workers.
  absl::Time loaded() const;
  // Why updates fail, if they do.
  absl::Status health() const;

  // Returns once an event after `cursor` exists, or after `timeout`.
  void AwaitEvent(int64_t cursor, absl::Duration timeout) const;

  const Store& store() const { return *store_; }
  const Clock& clock() const { return clock_; }
  const Policy& policy() const { return policy_; }

 private:
  Ledger(std::unique_ptr<Store> store, const Clock& clock, Policy policy)
      : store_(std::move(store)), clock_(clock), policy_(policy) {}

  absl::Status Load() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status Recover();
  absl::Status Advance(const std::string& name);
  absl::Status FollowClock() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status Commit(const std::function<absl::Status(Decision&)>& decide)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const std::unique_ptr<Store> store_;
  const Clock& clock_;
  const Policy policy_;
  std::function<void()> on_work_;
  mutable absl::Mutex mutex_;
  State state_ ABSL_GUARDED_BY(mutex_);
  absl::Time loaded_ ABSL_GUARDED_BY(mutex_);
  // The wall clock less the steady one. Decisions see the steady clock plus
  // this.
  absl::Duration offset_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, FinalPlan> plans_
      ABSL_GUARDED_BY(mutex_);  // By campaign.
  absl::Status failure_ ABSL_GUARDED_BY(mutex_);
  absl::Time next_recovery_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace temper::coordinator
