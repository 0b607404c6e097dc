// The worker service's calls, apart from gRPC.
#pragma once

#include <functional>
#include <string>

#include "coordinator/store/ledger.h"
#include "temper/v1/worker_service.pb.h"

namespace temper {

// Thread-safe.
class WorkerDesk {
 public:
  WorkerDesk(Ledger& ledger, Path weights)
      : ledger_(ledger), weights_(std::move(weights)) {}

  // `gone` says whether the caller has hung up while it was kept waiting.
  absl::Status Sync(const v1::SyncRequest& request, v1::SyncResponse& reply,
                    const std::function<bool()>& gone);

  // `next` reads the stream's next piece, and returns false at its end.
  absl::Status PutWeights(
      const std::function<bool(v1::PutWeightsRequest*)>& next);

  Path WeightsFolder(int run, int attempt) const;

 private:
  absl::Status Assign(const v1::SyncRequest& request, v1::SyncResponse& reply);
  absl::StatusOr<v1::Assignment> Describe(const State& state,
                                          const v1::Run& run) const;

  Ledger& ledger_;
  const Path weights_;
};

}  // namespace temper
