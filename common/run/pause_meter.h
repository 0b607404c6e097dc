// Measures how long a runner has been kept from running: by a stop signal, or
// because its whole container or machine was frozen.
#pragma once

#include <sys/types.h>

#include <thread>

#include "absl/base/thread_annotations.h"
#include "absl/synchronization/mutex.h"
#include "absl/synchronization/notification.h"
#include "absl/time/time.h"

namespace temper::run {

// Thread-safe. It looks ten times a second, on a thread of its own.
class PauseMeter {
 public:
  struct Reading {
    absl::Duration paused;  // In all.
    bool stopped = false;   // Right now.
  };

  PauseMeter();
  ~PauseMeter();

  // From now on, watches the child of that temper-keeper.
  void Watch(pid_t keeper);

  Reading Read();

 private:
  absl::Mutex mutex_;
  pid_t keeper_ ABSL_GUARDED_BY(mutex_) = 0;
  pid_t runner_ ABSL_GUARDED_BY(mutex_) = 0;
  absl::Time looked_ ABSL_GUARDED_BY(mutex_);
  absl::Duration cpu_time_ ABSL_GUARDED_BY(mutex_);
  Reading reading_ ABSL_GUARDED_BY(mutex_);
  absl::Notification stop_;
  std::thread thread_;
};

}  // namespace temper::run
