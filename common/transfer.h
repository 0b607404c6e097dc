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

// INVALID_ARGUMENT unless `name` can only mean a file directly in a folder.
absl::Status CheckFileName(std::string_view name);

// Puts the files of `from` in the new folder `to`, as hard links if it can.
absl::Status LinkFolder(const Path& from, const Path& to);

// Makes the file durable. DATA_LOSS unless it has that SHA-256.
absl::Status VerifyFile(const Path& path, std::string_view sha256);

// Builds a folder beside `target`, which appears whole or not at all.
class FolderReceiver {
 public:
  // If `secret`, only its owner may enter it.
  explicit FolderReceiver(const Path& target, bool secret = false);
  ~FolderReceiver() { RemoveAll(partial_); }

  // INVALID_ARGUMENT for a name that is a path; DATA_LOSS for a bad checksum.
  absl::Status Add(const v1::FileChunk& chunk);

  // The folder is durable on return. `target` must be missing or empty.
  absl::Status Finish();

 private:
  bool secret_;
  Path target_;
  Path partial_;
  std::optional<File> file_;
  Sha256 hash_;
};

}  // namespace temper
