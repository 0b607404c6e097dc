// The worker service's calls, apart from gRPC.
#pragma once

#include <functional>
#include <string>

#include "coordinator/service/lobby.h"
#include "coordinator/state/caller.h"
#include "coordinator/store/shelf.h"

namespace temper {

// Thread-safe.
class WorkerDesk {
 public:
  WorkerDesk(Ledger& ledger, Shelf& shelf);
  ~WorkerDesk() { ledger_.OnWork(nullptr); }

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

  // Lets go of the calls that are being held.
  void Close() { lobby_.Close(); }

 private:
  absl::Status TakeReports(const Caller& caller, const v1::SyncRequest& request,
                           v1::SyncResponse& reply);
  absl::Status Assign(const Caller& caller, const v1::SyncRequest& request,
                      v1::SyncResponse& reply);
  absl::StatusOr<v1::Assignment> Describe(const State& state,
                                          const v1::Run& run) const;

  Ledger& ledger_;
  Shelf& shelf_;
  Lobby lobby_;
};

}  // namespace temper
