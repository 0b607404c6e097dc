#include "coordinator/service/waiting_calls.h"

#include <utility>

#include "common/base/clock.h"

namespace temper::coordinator {

WaitingCalls::Waiter::Waiter(WaitingCalls& calls, std::string kind)
    : waiting_calls_(calls), kind_(std::move(kind)) {
  const absl::MutexLock lock(waiting_calls_.mutex_);
  std::list<Waiter*>& row = waiting_calls_.waiters_[kind_];
  place_ = row.insert(row.end(), this);
  ++waiting_calls_.size_;
}

WaitingCalls::Waiter::~Waiter() {
  const absl::MutexLock lock(waiting_calls_.mutex_);
  std::list<Waiter*>& row = waiting_calls_.waiters_[kind_];
  row.erase(place_);
  --waiting_calls_.size_;
  if (row.empty()) {
    waiting_calls_.waiters_.erase(kind_);
  } else if (woken_) {
    // Pass the unused wakeup on to the next waiter.
    row.front()->woken_ = true;
    row.front()->wakeup_.Signal();
  }
}

bool WaitingCalls::Waiter::Wait(absl::Time deadline) {
  const absl::MutexLock lock(waiting_calls_.mutex_);
  while (!woken_ && !waiting_calls_.closed_ &&
         !wakeup_.WaitWithTimeout(&waiting_calls_.mutex_,
                                  deadline - SteadyNow())) {
  }
  return std::exchange(woken_, false);
}

void WaitingCalls::Wake() {
  const absl::MutexLock lock(mutex_);
  for (const auto& [kind, row] : waiters_) {
    row.front()->woken_ = true;
    row.front()->wakeup_.Signal();
  }
}

void WaitingCalls::Close() {
  const absl::MutexLock lock(mutex_);
  closed_ = true;
  for (const auto& [kind, row] : waiters_) {
    for (Waiter* waiter : row) waiter->wakeup_.Signal();
  }
}

int WaitingCalls::size() const {
  const absl::MutexLock lock(mutex_);
  return size_;
}

}  // namespace temper::coordinator
