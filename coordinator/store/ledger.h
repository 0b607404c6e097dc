// The state and the store, kept in step under one lock.
#pragma once

#include <functional>
#include <memory>

#include "absl/synchronization/mutex.h"
#include "common/clock.h"
#include "coordinator/schedule/decision.h"
#include "coordinator/store/store.h"

namespace temper {

// Thread-safe.
class Ledger {
 public:
  // Loads `store` and gives every running attempt a fresh lease.
  static absl::StatusOr<std::unique_ptr<Ledger>> Open(
      std::unique_ptr<Store> store, const Clock& clock, absl::Duration lease);

  // Expires leases, then calls `decide`. If that succeeds, its change is on
  // disk before anyone can see it.
  absl::Status Update(const std::function<absl::Status(Decision&)>& decide);

  // Expires leases, and notes which workers are lost. Call it often.
  absl::Status Tick();

  // Calls `read` with the state held still.
  template <typename Reader>
  auto Read(Reader read) const {
    const absl::ReaderMutexLock lock(mutex_);
    return read(state_);
  }

  int64_t cursor() const;

  // Returns once an event after `cursor` exists, or after `timeout`.
  void AwaitEvent(int64_t cursor, absl::Duration timeout) const;

  const Store& store() const { return *store_; }
  const Clock& clock() const { return clock_; }
  absl::Duration lease() const { return lease_; }

 private:
  Ledger(std::unique_ptr<Store> store, const Clock& clock, absl::Duration lease)
      : store_(std::move(store)), clock_(clock), lease_(lease) {}

  absl::Status Commit(const Decision& decision);

  const std::unique_ptr<Store> store_;
  const Clock& clock_;
  const absl::Duration lease_;
  mutable absl::Mutex mutex_;
  State state_;
};

}  // namespace temper
