// Moving a flat folder of files through a stream of checksummed pieces.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "common/base/checksums.h"
#include "common/base/digest.h"
#include "common/base/files.h"
#include "temper/v1/run.pb.h"

namespace temper::net {

// Gives `send` every piece of every file in `folder`, until it returns false,
// which is reported as ABORTED.
absl::Status SendFolder(const Path& folder,
                        const std::function<bool(v1::FileChunk)>& send);

// The same for the files that `expected` lists. DATA_LOSS if one is missing or
// has changed, in which case its last piece is not sent.
absl::Status SendFiles(const Path& folder, const Checksums& expected,
                       const std::function<bool(v1::FileChunk)>& send);

// INVALID_ARGUMENT unless `name` is a plain file name, not a path.
absl::Status CheckFileName(std::string_view name);

// Puts the files of `from` in the new folder `to`, as hard links if it can.
absl::Status LinkFolder(const Path& from, const Path& to);

// Makes the file durable. DATA_LOSS unless it has that SHA-256.
absl::Status VerifyFile(const Path& path, std::string_view sha256);

// Receives files into a folder beside `target`, then renames it atomically.
class FolderReceiver {
 public:
  // If `secret`, only its owner may enter it.
  explicit FolderReceiver(const Path& target, bool secret = false);
  ~FolderReceiver() { RemoveAll(partial_); }

  // INVALID_ARGUMENT for a name that is a path; DATA_LOSS for a bad checksum.
  absl::Status Add(const v1::FileChunk& chunk);

  // The folder is durable on return. `target` must be missing or empty.
  absl::Status Finish();

  // Of the files that have arrived whole.
  const Checksums& checksums() const { return checksums_; }

 private:
  bool secret_;
  Path target_;
  Path partial_;
  std::optional<File> file_;
  Sha256 hash_;
  Checksums checksums_;
};

}  // namespace temper::net
