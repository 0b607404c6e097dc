// Files, with errors that name the path.
#pragma once

#include <cstdint>
#include <filesystem>
#include <limits>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"

namespace temper {

using Path = std::filesystem::path;

// An open file, closed on destruction and never inherited by a child.
class File {
 public:
  // `flags` are open(2)'s. With `secret`, only its owner can read a new file.
  static absl::StatusOr<File> Open(const Path& path, int flags,
                                   bool secret = false);
  File(File&& other) noexcept
      : path_(std::move(other.path_)), fd_(std::exchange(other.fd_, -1)) {}
  File& operator=(File&& other) noexcept;
  ~File();

  // Reads on from the current position. Short only at the end of the file.
  absl::StatusOr<size_t> Read(void* into, size_t size);
  absl::StatusOr<std::string> Read(size_t size);
  absl::Status Seek(int64_t offset);
  absl::Status Write(std::string_view bytes);
  absl::Status Sync();
  // Takes an exclusive lock until the file closes. Without `wait`,
  // FAILED_PRECONDITION if another has it.
  absl::Status Lock(bool wait);

  int fd() const { return fd_; }

 private:
  File(Path path, int fd) : path_(std::move(path)), fd_(fd) {}

  Path path_;
  int fd_;
};

// NOT_FOUND if missing. INVALID_ARGUMENT for a folder, or past `max_bytes`.
absl::StatusOr<std::string> ReadFile(
    const Path& path, size_t max_bytes = std::numeric_limits<size_t>::max());

struct WriteOptions {
  bool secret = false;  // Readable by its owner alone.
  bool sync = true;     // Survives a power loss once this returns.
};

// Replaces `path` atomically: a reader sees the old bytes or the new.
absl::Status WriteFile(const Path& path, std::string_view bytes,
                       WriteOptions options = {});

// Makes `path` and its parents. If `secret`, only its owner may enter it.
absl::Status MakeFolder(const Path& path, bool secret = false);

// Makes a new secret folder in `parent`, named `prefix` and random letters.
absl::StatusOr<Path> MakeUniqueFolder(const Path& parent,
                                      std::string_view prefix);

// A folder that is removed with this object.
class ScratchFolder {
 public:
  static absl::StatusOr<ScratchFolder> In(const Path& parent);
  ScratchFolder(ScratchFolder&& other) noexcept
      : path_(std::exchange(other.path_, {})) {}
  ~ScratchFolder();

  const Path& path() const { return path_; }

 private:
  explicit ScratchFolder(Path path) : path_(std::move(path)) {}

  Path path_;
};

// Locks `folder` against other processes until the result is closed. See
// File::Lock.
absl::StatusOr<File> LockFolder(const Path& folder, bool wait);

// Makes what was written to `path` durable.
absl::Status SyncFile(const Path& path);

// Renames `from`, durably. A folder at `to` must be empty.
absl::Status Rename(const Path& from, const Path& to);

absl::Status Copy(const Path& from, const Path& to);
bool Exists(const Path& path);
void RemoveAll(const Path& path);

// The space available to this user on the disk of `path`, or of its nearest
// ancestor that exists.
int64_t FreeDiskBytes(const Path& path);

// The size of the files directly in `folder`.
int64_t FolderBytes(const Path& folder);

// The names in a folder, sorted. Empty if it is missing.
std::vector<std::string> ListFolder(const Path& path);

// INVALID_ARGUMENT unless `path` is missing or an empty folder.
absl::Status RequireUnused(const Path& path);

}  // namespace temper
