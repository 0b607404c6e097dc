// One model on the hub, and its folder in huggingface_hub's cache:
//
//   blobs/ETAG             a file's bytes
//   snapshots/COMMIT/FILE  a link to them
//   refs/NAME              the commit of a branch or tag
#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "common/base/files.h"
#include "common/base/progress.h"
#include "common/net/http_client.h"
#include "worker/runner/hub/options.h"

namespace temper::hub {

// Not thread-safe. See FetchFromHub for the errors.
class HubRepository {
 public:
  // `hub` and `progress` must outlive it.
  HubRepository(const HubOptions& hub, const std::string& name,
                const ProgressFn& progress);

  // Chooses a commit, branch or tag, or main if `revision` is empty. Call it
  // first.
  absl::Status Select(const std::string& revision);

  // The checksum that the hub gives `file`, from the cache if it is there.
  absl::StatusOr<std::string> Etag(std::string_view file);

  // Puts a sound copy of `file` in the snapshot. NOT_FOUND if the model has
  // none. An `optional` file counts as absent if it is not cached and the hub
  // is unreachable.
  absl::Status Fetch(std::string_view file, bool optional = false);

  // The error for a model, or a needed file, that the hub does not show.
  absl::Status NoAccess(int status) const;

  Path folder() const { return root_ / "snapshots" / revision_; }
  const std::string& revision() const { return revision_; }

 private:
  struct RemoteFile {
    std::string commit;
    std::string etag;
  };

  // With `has_fallback`, an unreachable hub is not tried again.
  absl::StatusOr<RemoteFile> Ask(std::string_view file, bool has_fallback);
  absl::StatusOr<net::HttpResponse> Head(std::string_view file,
                                         bool has_fallback) const;
  absl::Status Download(std::string_view file, bool has_fallback);
  std::string Url(std::string_view file) const;

  const HubOptions& hub_;
  std::string name_;
  Path root_;
  const ProgressFn& progress_;
  std::string revision_;
  absl::Status reachable_;  // The outcome of the last request.
};

}  // namespace temper::hub
