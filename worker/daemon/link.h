// A worker's connection to the coordinator.
#pragma once

#include <atomic>
#include <memory>

#include "common/base/checksums.h"
#include "common/base/home.h"
#include "temper/v1/worker_service.pb.h"

namespace temper::daemon {

// Thread-safe. Reconnects by itself.
class Link {
 public:
  explicit Link(Endpoint endpoint);
  ~Link();

  absl::StatusOr<v1::SyncResponse> Sync(const v1::SyncRequest& request) const;

  absl::StatusOr<std::string> GetData(const v1::AttemptId& attempt,
                                      const std::string& sha256) const;

  // Makes the new folder `to` of the weights that the attempt is to score.
  // Gives up early if `abandon` is set.
  absl::Status GetStoredWeights(const v1::AttemptId& attempt, const Path& to,
                                const std::atomic<bool>& abandon) const;

  // Uploads those files of `folder`, through the assignment's inbox if that is
  // on this machine's disks. DATA_LOSS if one has changed, here or on its way.
  // Gives up early if `abandon` is set.
  absl::Status PutWeights(const v1::Assignment& assignment, const Path& folder,
                          const Checksums& files,
                          const std::atomic<bool>& abandon) const;

 private:
  struct Stub;

  absl::Status Upload(v1::PutWeightsRequest piece, const Path& folder,
                      const Checksums& files,
                      const std::atomic<bool>& abandon) const;

  Endpoint endpoint_;
  std::unique_ptr<Stub> stub_;
};

}  // namespace temper::daemon
