// The promise, as checks: every accepted PR ends with a score or a stated
// reason, and nothing of a secret run but its published metrics gets out.
#pragma once

#include <map>
#include <set>
#include <string>

#include "coordinator/state/caller.h"
#include "coordinator/store/ledger.h"
#include "temper/v1/worker_service.pb.h"

namespace temper::coordinator {

// Keeps its own record of what callers were told.
class Promise {
 public:
  void NoteAccepted(int pr, const std::string& hash) { accepted_[pr] = hash; }
  // Someone has asked for these, whether or not they got an answer.
  void NoteReplicateAsked(int pr, const std::string& request) {
    asked_[pr].insert(request);
  }
  // Until the next Check, the PR's cancelled and parked runs may come back.
  void AllowRevival(int pr) { may_revive_.insert(pr); }

  // Call it before the Check of the step that made `reply`.
  absl::Status CheckReply(const Caller& caller, const v1::SyncRequest& request,
                          const v1::SyncResponse& reply) const;

  // After every step. With `uncertain`, a write that failed may have surfaced.
  absl::Status Check(const Ledger& ledger, bool uncertain);

  // Whether nothing is left to do.
  static bool IsKept(const State& state);

 private:
  absl::Status CheckRun(const Ledger& ledger, const State& state,
                        const v1::Run& run, bool uncertain) const;
  absl::Status CheckPr(const State& state, const v1::Pr& pr) const;

  std::map<int, std::string> accepted_;
  std::map<int, std::set<std::string>> asked_;
  std::set<int> may_revive_;
  std::map<int, v1::Run> before_;
};

}  // namespace temper::coordinator
