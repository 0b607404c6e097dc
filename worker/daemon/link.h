// A worker's connection to the coordinator.
#pragma once

#include <atomic>
#include <memory>

#include "common/home.h"
#include "temper/v1/worker_service.pb.h"

namespace temper {

// Thread-safe. Reconnects by itself.
class Link {
 public:
  explicit Link(Endpoint endpoint);
  ~Link();

  absl::StatusOr<v1::SyncResponse> Sync(const v1::SyncRequest& request) const;

  // Uploads `folder`, giving up early if `abandon` is set.
  absl::Status PutWeights(const v1::AttemptId& attempt, const Path& folder,
                          const std::atomic<bool>& abandon) const;

 private:
  struct Stub;

  Endpoint endpoint_;
  std::unique_ptr<Stub> stub_;
};

}  // namespace temper
