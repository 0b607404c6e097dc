// The worker service's calls, apart from gRPC.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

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

  // Those heard from in the last hour, without their runs.
  std::vector<v1::Worker> List() const;

  Path WeightsFolder(int run, int attempt) const;

 private:
  void Note(const v1::SyncRequest& request);
  absl::Status Assign(const std::string& worker, v1::SyncResponse& reply);
  absl::StatusOr<v1::Assignment> Describe(const State& state,
                                          const v1::Run& run) const;

  Ledger& ledger_;
  const Path weights_;
  mutable absl::Mutex mutex_;
  std::map<std::string, absl::Time> seen_;
};

}  // namespace temper
