#include "worker/runner/hub/blob.h"

#include <fcntl.h>
#include <openssl/evp.h>

#include <vector>

#include "absl/strings/escaping.h"
#include "common/base/digest.h"
#include "common/base/status.h"
#include "common/net/http_client.h"
#include "common/run/folder_checksums.h"

namespace temper::hub {
namespace {

// The hub keeps no larger file in git itself.
constexpr size_t kMostGitBlobBytes = 64 << 20;

bool MatchesGitName(const Path& file, std::string_view name) {
  const auto bytes = ReadFile(file, kMostGitBlobBytes);
  if (!bytes.ok()) return false;
  const std::string object =
      absl::StrCat("blob ", bytes->size(), std::string(1, '\0'), *bytes);
  std::string digest(name.size() / 2, '\0');
  EVP_Digest(object.data(), object.size(),
             reinterpret_cast<unsigned char*>(digest.data()), nullptr,
             name.size() == kSha1Digits ? EVP_sha1() : EVP_sha256(), nullptr);
  return absl::BytesToHexString(digest) == name;
}

// The lock only saves a second download, so it may fail: some cluster file
// systems have no flock.
absl::StatusOr<File> TryToLockBlob(const HubOptions& hub, const Path& blob) {
  const Path locks =
      hub.cache / ".locks" / blob.parent_path().parent_path().filename();
  RETURN_IF_ERROR(MakeFolder(locks));
  ASSIGN_OR_RETURN(File lock,
                   File::Open(locks / (blob.filename().string() + ".lock"),
                              O_RDWR | O_CREAT));
  RETURN_IF_ERROR(lock.Lock(/*wait=*/true));
  return lock;
}

std::string PartialPrefix(const Path& blob) {
  return blob.filename().string() + ".temper-";
}

// Temper's unfinished downloads of `blob`. Any of them may still be going on.
std::vector<Path> PartialsOf(const Path& blob) {
  std::vector<Path> partials;
  for (const std::string& name : ListFolder(blob.parent_path())) {
    if (name.starts_with(PartialPrefix(blob))) {
      partials.push_back(blob.parent_path() / name);
    }
  }
  return partials;
}

// Empty if there is none.
Path LongestPartialOf(const Path& blob) {
  Path longest;
  uintmax_t most = 0;
  for (const Path& partial : PartialsOf(blob)) {
    std::error_code error;
    const uintmax_t bytes = std::filesystem::file_size(partial, error);
    if (error || bytes <= most) continue;
    most = bytes;
    longest = partial;
  }
  return longest;
}

// Downloads into a file that no other process writes, starting from a copy of
// `earlier` if that is not empty.
absl::Status DownloadBlob(const HubOptions& hub, const std::string& url,
                          const Path& blob, const Path& earlier,
                          const ProgressFn& progress) {
  const std::string etag = blob.filename();
  const Path own =
      blob.parent_path() /
      absl::StrCat(PartialPrefix(blob), RandomHex(8), ".incomplete");
  const bool resumed = !earlier.empty() && Copy(earlier, own).ok();
  if (!resumed) RemoveAll(own);
  absl::Status status =
      net::Download(url, hub.token, own, progress, hub.retries);
  if (!status.ok()) {
    // Keep only the longer, or failed tries would fill the disk.
    if (resumed) Rename(own, earlier).IgnoreError();
    return status;
  }
  // Like huggingface_hub, do not insist that a mirror's ETag is git's name.
  if (etag.size() == kSha256Digits && !MatchesEtag(own, etag, progress)) {
    RemoveAll(own);
    return absl::DataLossError(url + " arrived damaged; try again");
  }
  return Rename(own, blob);
}

}  // namespace

bool MatchesEtag(const Path& file, std::string_view etag,
                 const ProgressFn& progress) {
  if (etag.size() == kSha256Digits) {
    const auto digests = run::Sha256OfFiles({file}, progress);
    if (digests.ok() && digests->front() == etag) return true;
  } else if (etag.size() != kSha1Digits) {
    return Exists(file);
  }
  return MatchesGitName(file, etag);
}

absl::Status FetchBlob(const HubOptions& hub, const std::string& url,
                       const Path& blob, const ProgressFn& progress) {
  const std::string etag = blob.filename();
  RETURN_IF_ERROR(MakeFolder(blob.parent_path()));
  const absl::StatusOr<File> lock = TryToLockBlob(hub, blob);
  if (MatchesEtag(blob, etag, progress)) return absl::OkStatus();
  // Only a file whose SHA-256 is checked may start from what another left.
  const Path earlier =
      etag.size() == kSha256Digits ? LongestPartialOf(blob) : Path();
  absl::Status status = DownloadBlob(hub, url, blob, earlier, progress);
  // Another process may have finished first, and removed this one's file.
  if (!status.ok() && MatchesEtag(blob, etag, progress)) {
    status = absl::OkStatus();
  }
  if (absl::IsDataLoss(status) && !earlier.empty()) {
    RemoveAll(earlier);
    status = DownloadBlob(hub, url, blob, {}, progress);
  }
  RETURN_IF_ERROR(status);
  for (const Path& partial : PartialsOf(blob)) RemoveAll(partial);
  return absl::OkStatus();
}

}  // namespace temper::hub
