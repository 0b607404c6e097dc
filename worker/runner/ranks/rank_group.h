// What the ranks of one run share: a socket for each pair of ranks, and
// counters that their launcher can read. It opens no port.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"

namespace temper::ranks {

// What one rank has been doing. Only that rank writes it.
struct RankActivity {
  std::atomic<int64_t> calls = 0;     // Collective calls started.
  std::atomic<int64_t> progress = 0;  // Other signs of work.
  std::atomic<bool> alone = false;    // It is inside Collective::OnFirst.
};

// Make it before the ranks start. They may be threads, or forked processes.
class RankGroup {
 public:
  static absl::StatusOr<std::unique_ptr<RankGroup>> Make(int size);
  RankGroup(const RankGroup&) = delete;
  ~RankGroup();

  int size() const { return size_; }

  // The descriptor through which `rank` talks to `peer`.
  int socket(int rank, int peer) const { return sockets_[rank * size_ + peer]; }

  RankActivity& activity(int rank) const { return activity_[rank]; }

 private:
  explicit RankGroup(int size)
      : size_(size), sockets_(static_cast<size_t>(size) * size, -1) {}

  int size_;
  std::vector<int> sockets_;
  RankActivity* activity_ = nullptr;  // In memory that a fork shares.
};

}  // namespace temper::ranks
