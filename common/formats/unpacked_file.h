// The bytes of a user's data file, which may be gzipped.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "common/base/files.h"

struct gzFile_s;  // NOLINT(readability-identifier-naming): zlib's type.

namespace temper::formats {

// The most that a compressed file may unpack to.
inline constexpr int64_t kMaxUnpackedBytes = int64_t{4} << 30;

// INVALID_ARGUMENT, saying that the file `name` unpacks past that limit.
absl::Status UnpacksPastLimit(std::string_view name);

// Not thread-safe.
class UnpackedFile {
 public:
  // Refuses a file that unpacks past the limit before any of it is used.
  static absl::StatusOr<UnpackedFile> Open(const Path& path);

  // Short only at the end. INVALID_ARGUMENT for a damaged archive.
  absl::StatusOr<std::string> Read(size_t size);

 private:
  UnpackedFile() = default;

  std::shared_ptr<gzFile_s> file_;
};

}  // namespace temper::formats
