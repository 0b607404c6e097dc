// The files that the stages of one command have read, so that no result rests
// on a damaged one.
#pragma once

#include <vector>

#include "absl/status/status.h"
#include "common/base/files.h"
#include "common/base/progress.h"
#include "worker/runner/model/io/model_folder.h"
#include "worker/runner/ranks/collective.h"

namespace temper::stages {

// Every rank has one, and calls Add alike.
class StageInputs {
 public:
  struct Files {
    Path folder;
    Path checksums;
    bool trained_on = false;  // If so, the checkpoints rest on them.
  };

  // `base` has just been checked, or has no hash if its weights are not read.
  // With `written_here`, this command writes whatever it reads, and so its
  // checksums too.
  StageInputs(model::Snapshot base, Path checkpoints, bool written_here,
              ranks::Collective& ranks, ProgressFn progress);

  // Call it before reading `files`. Those that another command wrote are
  // checked now, unless they were laid out by hand, without checksums.
  absl::Status Add(const Files& files);

  // Checks everything again, since a stage may read a file hours after it was
  // checked. The base model is hashed again only if its stamps differ: its
  // tensors were read right after the hash, and ModelCache checks any that it
  // reads later. DATA_LOSS names what is damaged, and checkpoints that may rest
  // on it are then gone. Needs no other rank.
  absl::Status Verify() const;

 private:
  model::Snapshot base_;
  Path checkpoints_;
  bool written_here_;
  ranks::Collective& ranks_;
  ProgressFn progress_;
  std::vector<Files> read_;
};

}  // namespace temper::stages
