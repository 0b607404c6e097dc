// What changes about a worker's machine: its free disk, and its GPUs' load.
#pragma once

#include <memory>
#include <set>

#include "common/base/subprocess.h"
#include "temper/v1/resources.pb.h"

namespace temper::daemon {

// Asks nvidia-smi every two seconds, without waiting for it. If that is missing
// or fails, the GPUs are taken to be free. Not thread-safe.
class Sensors {
 public:
  // Waits for a first reading, so that a full GPU is never offered.
  Sensors(v1::Machine machine, Path folder, int64_t min_disk_bytes);

  // `in_use` are the GPUs that this worker's own runs have.
  const v1::Machine& Read(const std::set<int>& in_use);

 private:
  void StartQuery();
  void TakeAnswer();

  v1::Machine machine_;
  Path folder_;
  int64_t min_disk_bytes_;
  std::unique_ptr<Subprocess> query_;
  absl::Time asked_;
  std::set<int> used_since_asked_;
};

}  // namespace temper::daemon
