// Checksums of the files that a runner writes and later reads back.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "common/base/files.h"
#include "common/base/progress.h"

namespace temper::run {

// The usual name of a folder's record of its own files.
inline constexpr std::string_view kChecksumsFile = "checksums.json";

// The SHA-256 of each file, computed on several cores. Calls to `progress` may
// come from any thread, but never overlap.
absl::StatusOr<std::vector<std::string>> Sha256OfFiles(
    const std::vector<Path>& files, const ProgressFn& progress);

// Writes `record`, with the size of each file directly in `folder` whose name
// starts with `prefix`, and the SHA-256 of each 64 MiB of it. The pieces let
// all cores share one large file.
absl::Status WriteChecksums(const Path& folder, const Path& record,
                            const ProgressFn& progress = IgnoreProgress,
                            std::string_view prefix = "");

// One line for each file of `folder` that is missing or differs from `record`,
// or else for `record`, if that cannot be read.
std::vector<std::string> FilesUnlikeChecksums(
    const Path& folder, const Path& record,
    const ProgressFn& progress = IgnoreProgress);

// DATA_LOSS with those lines, if there are any.
absl::Status VerifyChecksums(const Path& folder, const Path& record,
                             const ProgressFn& progress = IgnoreProgress);

}  // namespace temper::run
