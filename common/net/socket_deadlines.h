// Deadlines for threads that block on sockets. A socket's own timeouts start
// afresh with every byte, so they do not stop a peer that trickles.
#pragma once

#include <chrono>
#include <map>
#include <thread>

#include "absl/base/thread_annotations.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"

namespace temper::net {

// Each thread watches one socket at a time. A socket whose deadline has passed
// is shut down, so that its reads and writes fail. Thread-safe.
class SocketDeadlines {
 public:
  SocketDeadlines();
  ~SocketDeadlines();

  // Makes `socket` the calling thread's, until Forget(), which must come before
  // the socket is closed.
  void Watch(int socket, absl::Duration allowed);
  void Forget();

  // Moves the deadline of the calling thread's socket to `allowed` from now.
  void Allow(absl::Duration allowed);

  // Shuts down every socket now, and any that is watched later.
  void ExpireAll();

 private:
  struct Watched {
    int socket = -1;
    absl::Duration allowed;
    std::chrono::steady_clock::time_point since;
  };

  void ShutDownOverdue() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  absl::Mutex mutex_;
  std::map<std::thread::id, Watched> watched_ ABSL_GUARDED_BY(mutex_);
  bool expired_ ABSL_GUARDED_BY(mutex_) = false;
  std::thread thread_;
};

}  // namespace temper::net
