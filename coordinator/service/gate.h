// Who is calling, whether they may, and whether they call too often.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "coordinator/state/caller.h"
#include "coordinator/store/ledger.h"

namespace temper {

// The least that a call needs. An admin is also a submitter, a submitter a
// viewer, and a held-out worker a worker.
enum class Need { kAnyToken, kViewer, kSubmitter, kAdmin, kWorker };

// Thread-safe.
class Gate {
 public:
  // Besides the stored tokens there are two in files of the home, for its own
  // user: "admin" and "worker". A missing file is made anew.
  static absl::StatusOr<std::unique_ptr<Gate>> Open(const Path& home,
                                                    const Ledger& ledger,
                                                    double calls_per_second);

  // The caller that an authorization header proves. UNAUTHENTICATED for none,
  // PERMISSION_DENIED for too little, and RESOURCE_EXHAUSTED for a viewer or
  // submitter who is ten seconds' worth of calls ahead of the limit.
  absl::StatusOr<Caller> Admit(std::string_view authorization, Need need,
                               bool as_submitter = false);

  static bool IsBuiltIn(std::string_view name) {
    return name == "admin" || name == "worker";
  }

 private:
  Gate(const Ledger& ledger, double calls_per_second)
      : ledger_(ledger), calls_per_second_(calls_per_second) {}

  std::optional<Caller> Identify(std::string_view authorization) const;
  absl::Status Throttle(const std::string& name);

  const Ledger& ledger_;
  const double calls_per_second_;
  std::map<std::string, Caller> built_in_;  // By hash.
  absl::Mutex mutex_;
  std::map<std::string, absl::Time> paid_until_;
};

}  // namespace temper
