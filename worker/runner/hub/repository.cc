#include "worker/runner/hub/repository.h"

#include <algorithm>
#include <cstdio>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "common/base/digest.h"
#include "common/base/status.h"
#include "worker/runner/hub/blob.h"

namespace temper::hub {
namespace {

// Values from the server become file names.
bool IsHex(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, absl::ascii_isxdigit);
}

// Anything shorter may be a tag, such as 2024.
bool IsCommit(std::string_view text) {
  return IsHex(text) &&
         (text.size() == kSha1Digits || text.size() == kSha256Digits);
}

// Whether refs/`name` lies inside refs/.
bool IsRefName(std::string_view name) {
  const std::vector<std::string_view> parts = absl::StrSplit(name, '/');
  return std::ranges::none_of(parts, [](std::string_view part) {
    return part.empty() || part.starts_with('.');
  });
}

// Empty unless `link` is a link to a blob.
std::string LinkedEtag(const Path& link) {
  std::error_code error;
  const Path blob = std::filesystem::read_symlink(link, error);
  const std::string etag = blob.filename();
  return blob.parent_path().filename() == "blobs" && IsHex(etag) ? etag : "";
}

// Replaces whatever is at `link`, atomically.
absl::Status LinkToBlob(const Path& link, const std::string& etag) {
  RETURN_IF_ERROR(MakeFolder(link.parent_path()));
  const Path own = absl::StrCat(link.string(), ".", RandomHex(8), ".part");
  std::error_code error;
  std::filesystem::create_symlink("../../blobs/" + etag, own, error);
  if (!error) return Rename(own, link);
  return absl::ErrnoToStatus(error.value(), "cannot link " + link.string());
}

}  // namespace

HubRepository::HubRepository(const HubOptions& hub, const std::string& name,
                             const ProgressFn& progress)
    : hub_(hub),
      name_(name),
      root_(hub.cache /
            ("models--" + absl::StrReplaceAll(name, {{"/", "--"}}))),
      progress_(progress) {}

absl::Status HubRepository::Select(const std::string& revision) {
  revision_ = revision.empty() ? "main" : revision;
  if (IsCommit(revision_)) return absl::OkStatus();
  if (!IsRefName(revision_)) {
    return BadInput("the revision ", revision_,
                    " is not a commit, a branch or a tag");
  }
  const Path ref = root_ / "refs" / revision_;
  const std::string cached = ReadFile(ref).value_or("");
  // A campaign may be pinned to a snapshot that is named by a short commit.
  if (IsHex(revision_) && Exists(folder())) return absl::OkStatus();
  const auto remote = Ask("config.json", IsCommit(cached));
  if (absl::IsNotFound(remote.status())) return NoAccess(404);
  if (absl::IsUnavailable(remote.status()) && IsCommit(cached)) {
    revision_ = cached;
    return absl::OkStatus();
  }
  RETURN_IF_ERROR(remote.status());
  revision_ = remote->commit;
  // The cache may be read-only.
  if (cached == revision_) return absl::OkStatus();
  RETURN_IF_ERROR(MakeFolder(ref.parent_path()));
  return WriteFile(ref, revision_);
}

absl::StatusOr<std::string> HubRepository::Etag(std::string_view file) {
  std::string linked = LinkedEtag(folder() / file);
  if (!linked.empty()) return linked;
  ASSIGN_OR_RETURN(const RemoteFile remote, Ask(file, Exists(folder() / file)));
  return remote.etag;
}

absl::Status HubRepository::Fetch(std::string_view file, bool optional) {
  const Path link = folder() / file;
  const bool linked = !LinkedEtag(link).empty();
  if (!linked && !Exists(link)) {
    const absl::Status status = Download(file, optional);
    return optional && !reachable_.ok() ? absl::NotFoundError(file) : status;
  }
  // A cache that was copied without its links has no checksums of its own.
  const absl::StatusOr<std::string> etag = Etag(file);
  if (!etag.ok() || MatchesEtag(link, *etag, progress_)) {
    return absl::OkStatus();
  }
  const std::string damage =
      link.string() + (Exists(link)
                           ? " is damaged: it does not match the hub's checksum"
                           : " has lost its blob");
  absl::FPrintF(stderr, "%s; fetching it again\n", damage);
  const absl::Status status = Download(file, /*has_fallback=*/false);
  if (status.ok()) return absl::OkStatus();
  return absl::DataLossError(absl::StrCat(
      damage, ", and it cannot be fetched again: ", status.message()));
}

absl::Status HubRepository::NoAccess(int status) const {
  return BadInput(hub_.endpoint, " has no model ", name_,
                  revision_ == "main" ? "" : " at " + revision_,
                  " that you can access (HTTP ", status,
                  "); check the name, and set HF_TOKEN if it is "
                  "gated or private");
}

absl::StatusOr<HubRepository::RemoteFile> HubRepository::Ask(
    std::string_view file, bool has_fallback) {
  if (has_fallback) RETURN_IF_ERROR(reachable_);
  const absl::StatusOr<net::HttpResponse> head = Head(file, has_fallback);
  reachable_ = head.status();
  RETURN_IF_ERROR(reachable_);
  const std::string commit = head->Header("x-repo-commit");
  const std::string error = head->Header("x-error-code");
  // A mirror may drop the hub's headers, so a bare 404 counts too.
  if (head->status == 404 && (error.empty() || error == "EntryNotFound")) {
    return absl::NotFoundError(absl::StrCat(Url(file), " does not exist"));
  }
  if (head->status == 401 || head->status == 403 || head->status == 404) {
    return NoAccess(head->status);
  }
  const std::string linked = head->Header("x-linked-etag");
  const std::string etag = absl::StrReplaceAll(
      linked.empty() ? head->Header("etag") : linked, {{"W/", ""}, {"\"", ""}});
  if (head->status < 400 && IsHex(commit) && IsHex(etag)) {
    return RemoteFile{commit, etag};
  }
  reachable_ = absl::UnavailableError(absl::StrCat(
      Url(file), " gave HTTP ", head->status,
      head->status == 429 ? "; the hub's rate limit is higher with HF_TOKEN"
                          : " without a commit and ETag"));
  return reachable_;
}

absl::StatusOr<net::HttpResponse> HubRepository::Head(std::string_view file,
                                                      bool has_fallback) const {
  if (hub_.offline) {
    return absl::UnavailableError(
        absl::StrCat("HF_HUB_OFFLINE or TRANSFORMERS_OFFLINE is set, and ",
                     name_, "/", file, " is not cached"));
  }
  net::RetryPolicy retries = hub_.retries;
  retries.only_rate_limits = has_fallback;
  const auto send = [&](const std::string& url) {
    return net::SendHttpWithRetries({"HEAD", url, hub_.token}, progress_,
                                    retries);
  };
  const std::string origin = hub_.endpoint.substr(
      0, hub_.endpoint.find('/', hub_.endpoint.find("//") + 2));
  ASSIGN_OR_RETURN(net::HttpResponse head, send(Url(file)));
  // A renamed model, or a small file, redirects within the hub.
  for (int hops = 0; hops < 5 && head.Header("x-linked-etag").empty() &&
                     head.Header("location").starts_with('/');
       ++hops) {
    ASSIGN_OR_RETURN(head, send(origin + head.Header("location")));
  }
  return head;
}

absl::Status HubRepository::Download(std::string_view file, bool has_fallback) {
  ASSIGN_OR_RETURN(const RemoteFile remote, Ask(file, has_fallback));
  RETURN_IF_ERROR(
      FetchBlob(hub_, Url(file), root_ / "blobs" / remote.etag, progress_));
  return LinkToBlob(folder() / file, remote.etag);
}

std::string HubRepository::Url(std::string_view file) const {
  return absl::StrCat(hub_.endpoint, "/", name_, "/resolve/",
                      net::EscapeUrlPart(revision_), "/", file);
}

}  // namespace temper::hub
