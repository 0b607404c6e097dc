// The wall clock, the steady clock, and an interface so that tests control
// both.
#pragma once

#include <chrono>

#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "google/protobuf/timestamp.pb.h"

namespace temper {

// For durations and timeouts: no one can set this clock. Only the difference
// between two readings means anything, and absl::Time() is long before them
// all.
inline absl::Time SteadyNow() {
  return absl::FromUnixSeconds(1'000'000'000) +
         absl::FromChrono(std::chrono::steady_clock::now().time_since_epoch());
}

// Thread-safe.
class Clock {
 public:
  virtual ~Clock() = default;
  // The date and time. It may be stepped either way.
  virtual absl::Time Now() const = 0;
  // Like SteadyNow.
  virtual absl::Time Steady() const = 0;
};

class SystemClock final : public Clock {
 public:
  absl::Time Now() const override { return absl::Now(); }
  absl::Time Steady() const override { return SteadyNow(); }
};

inline google::protobuf::Timestamp ToTimestamp(absl::Time time) {
  const timespec parts = absl::ToTimespec(time);
  google::protobuf::Timestamp stamp;
  stamp.set_seconds(parts.tv_sec);
  stamp.set_nanos(parts.tv_nsec);
  return stamp;
}

inline absl::Time ToTime(const google::protobuf::Timestamp& stamp) {
  return absl::FromUnixSeconds(stamp.seconds()) +
         absl::Nanoseconds(stamp.nanos());
}

inline std::string FormatTime(const google::protobuf::Timestamp& stamp) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", ToTime(stamp),
                          absl::UTCTimeZone());
}

}  // namespace temper
