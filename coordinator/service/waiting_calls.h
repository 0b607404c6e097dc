// Idle workers' long polls. A new run wakes a few of them, which avoids a
// thundering herd.
#pragma once

#include <list>
#include <map>
#include <string>

#include "absl/base/thread_annotations.h"
#include "absl/synchronization/mutex.h"

namespace temper::coordinator {

// Thread-safe.
class WaitingCalls {
 public:
  // One waiting call, registered for the lifetime of this object.
  class Waiter {
   public:
    // Workers of one `kind` can take the same runs.
    Waiter(WaitingCalls& calls, std::string kind);
    ~Waiter();
    Waiter(const Waiter&) = delete;
    Waiter& operator=(const Waiter&) = delete;

    // Returns whether it was woken, since the last call, before `deadline`
    // on the steady clock.
    bool Wait(absl::Time deadline);

   private:
    friend WaitingCalls;

    WaitingCalls& waiting_calls_;
    std::string kind_;
    std::list<Waiter*>::iterator place_;
    absl::CondVar wakeup_;
    // Guarded by WaitingCalls::mutex_. Not annotated, because clang cannot tell
    // that all waiters share that mutex.
    bool woken_ = false;
  };

  // Wakes the longest waiting of each kind. If that one is granted a run, the
  // grant wakes the next.
  void Wake();

  // Ends every wait, now and later.
  void Close();

  int size() const;

 private:
  mutable absl::Mutex mutex_;
  std::map<std::string, std::list<Waiter*>> waiters_ ABSL_GUARDED_BY(mutex_);
  int size_ ABSL_GUARDED_BY(mutex_) = 0;
  bool closed_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace temper::coordinator
