// A background thread, for work that blocks on external services.
#pragma once

#include <functional>
#include <thread>

#include "absl/synchronization/notification.h"

namespace temper::coordinator {

// Calls `tick` five times a second until it is destroyed. A child process that
// `tick` starts lives no longer than this.
class Background {
 public:
  explicit Background(const std::function<void()>& tick)
      : thread_([this, tick] {
          do {
            tick();
          } while (
              !stop_.WaitForNotificationWithTimeout(absl::Milliseconds(200)));
        }) {}
  ~Background() {
    stop_.Notify();
    thread_.join();
  }

 private:
  absl::Notification stop_;
  std::thread thread_;
};

}  // namespace temper::coordinator
