// Moving a flat folder of files through a stream of checksummed pieces.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "common/digest.h"
#include "common/files.h"
#include "temper/v1/run.pb.h"

namespace temper {

// Gives `send` every piece of every file in `folder`, until it returns false,
// which is reported as ABORTED.
absl::Status SendFolder(const Path& folder,
                        const std::function<bool(v1::FileChunk)>& send);

// Builds a folder beside `target`, which appears whole or not at all.
class FolderReceiver {
 public:
  explicit FolderReceiver(const Path& target);
  ~FolderReceiver() { RemoveAll(partial_); }

  // INVALID_ARGUMENT for a name that is a path; DATA_LOSS for a bad checksum.
  absl::Status Add(const v1::FileChunk& chunk);

  // The folder is durable on return. `target` must be missing or empty.
  absl::Status Finish();

 private:
  Path target_;
  Path partial_;
  std::optional<File> file_;
  Sha256 hash_;
};

}  // namespace temper
