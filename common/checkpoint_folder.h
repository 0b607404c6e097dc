// Where a run's checkpoints wait for its next attempt on this machine.
#pragma once

#include <optional>

#include "absl/time/time.h"
#include "common/files.h"
#include "temper/v1/job.pb.h"

namespace temper {

// Held by one attempt at a time.
class CheckpointFolder {
 public:
  // The folder in `root` for all that decides this job's weights. Nothing if a
  // live attempt has it. Also removes any that no one has used for a week.
  static std::optional<CheckpointFolder> Claim(const Path& root,
                                               const v1::Job& job);

  // Removes those that no attempt holds, and none has written for that long.
  static void Sweep(const Path& root, absl::Duration unused);

  const Path& path() const { return path_; }

 private:
  CheckpointFolder(Path path, File lock)
      : path_(std::move(path)), lock_(std::move(lock)) {}

  Path path_;
  File lock_;
};

}  // namespace temper
