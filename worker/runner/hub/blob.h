// The blobs of the hub's cache. Each is named by its ETag: the SHA-256 of a
// large file, or git's name for a small one.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "common/base/files.h"
#include "common/base/progress.h"
#include "worker/runner/hub/options.h"

namespace temper::hub {

inline constexpr size_t kSha1Digits = 40;
inline constexpr size_t kSha256Digits = 64;

// Whether `file` can be read and has the bytes that `etag` names. An ETag of
// another length is no checksum, and matches any bytes.
bool MatchesEtag(const Path& file, std::string_view etag,
                 const ProgressFn& progress);

// Downloads `url` as `blob`, durably, unless a sound copy is there. Safe to
// call from several machines, even on a file system whose locks do nothing.
// DATA_LOSS if a large file arrives with another SHA-256.
absl::Status FetchBlob(const HubOptions& hub, const std::string& url,
                       const Path& blob, const ProgressFn& progress);

}  // namespace temper::hub
