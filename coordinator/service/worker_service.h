// Handlers of the worker service, independent of gRPC.
#pragma once

#include <functional>
#include <string>

#include "coordinator/service/waiting_calls.h"
#include "coordinator/state/caller.h"
#include "coordinator/store/weight_store.h"

namespace temper::coordinator {

// Thread-safe.
class WorkerService {
 public:
  WorkerService(Ledger& ledger, WeightStore& weight_store);
  ~WorkerService() { ledger_.OnWork(nullptr); }

  // `gone` says whether the caller has hung up, and should wait no longer.
  absl::Status Sync(const Caller& caller, const v1::SyncRequest& request,
                    v1::SyncResponse& reply, const std::function<bool()>& gone);

  // `next` reads the stream's next piece, and returns false at its end.
  absl::Status PutWeights(
      const Caller& caller,
      const std::function<bool(v1::PutWeightsRequest*)>& next);

  // FAILED_PRECONDITION unless the caller holds that attempt, and its job names
  // that piece.
  absl::Status GetData(const Caller& caller, const v1::GetDataRequest& request,
                       v1::GetDataResponse& reply) const;

  // FAILED_PRECONDITION unless the caller holds that attempt, and it is to
  // score stored weights. NOT_FOUND or DATA_LOSS if those are gone or damaged.
  absl::Status GetStoredWeights(
      const Caller& caller, const v1::GetStoredWeightsRequest& request,
      const std::function<bool(v1::FileChunk)>& send) const;

  // Ends all long polls.
  void Close() { waiting_calls_.Close(); }

 private:
  absl::Status TakeReports(const Caller& caller, const v1::SyncRequest& request,
                           v1::SyncResponse& reply);
  absl::Status Assign(const Caller& caller, const v1::SyncRequest& request,
                      v1::SyncResponse& reply);
  absl::StatusOr<v1::Assignment> Describe(const State& state,
                                          const v1::Run& run) const;

  Ledger& ledger_;
  WeightStore& weight_store_;
  WaitingCalls waiting_calls_;
};

}  // namespace temper::coordinator
