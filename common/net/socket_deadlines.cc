#include "common/net/socket_deadlines.h"

#include <sys/socket.h>

namespace temper::net {

SocketDeadlines::SocketDeadlines()
    : thread_([this] {
        const absl::MutexLock lock(mutex_);
        while (!mutex_.AwaitWithTimeout(absl::Condition(&expired_),
                                        absl::Milliseconds(200))) {
          ShutDownOverdue();
        }
      }) {}

SocketDeadlines::~SocketDeadlines() {
  ExpireAll();
  thread_.join();
}

void SocketDeadlines::Watch(int socket, absl::Duration allowed) {
  const absl::MutexLock lock(mutex_);
  watched_[std::this_thread::get_id()] = {socket, allowed,
                                          std::chrono::steady_clock::now()};
  if (expired_) shutdown(socket, SHUT_RDWR);
}

void SocketDeadlines::Forget() {
  const absl::MutexLock lock(mutex_);
  watched_.erase(std::this_thread::get_id());
}

void SocketDeadlines::Allow(absl::Duration allowed) {
  const absl::MutexLock lock(mutex_);
  Watched& own = watched_.at(std::this_thread::get_id());
  own.allowed = allowed;
  own.since = std::chrono::steady_clock::now();
}

void SocketDeadlines::ExpireAll() {
  const absl::MutexLock lock(mutex_);
  expired_ = true;
  ShutDownOverdue();
}

void SocketDeadlines::ShutDownOverdue() {
  const auto now = std::chrono::steady_clock::now();
  for (const auto& [thread, watched] : watched_) {
    if (expired_ || absl::FromChrono(now - watched.since) > watched.allowed) {
      shutdown(watched.socket, SHUT_RDWR);
    }
  }
}

}  // namespace temper::net
