// Authentication, authorization and rate limiting.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "absl/base/thread_annotations.h"
#include "coordinator/state/caller.h"
#include "coordinator/store/ledger.h"

namespace temper::coordinator {

// The least that a call needs. An admin is also a submitter, a submitter a
// viewer, and a held-out worker a worker.
enum class Permission { kAnyToken, kViewer, kSubmitter, kAdmin, kWorker };

// Thread-safe.
class AccessControl {
 public:
  // Besides the stored tokens there are two built-in ones, "admin" and
  // "worker", in files in `home`. A missing file gets a new token.
  static absl::StatusOr<std::unique_ptr<AccessControl>> Open(
      const Path& home, const Ledger& ledger, double calls_per_second);

  // Identifies the caller from an authorization header. UNAUTHENTICATED without
  // a valid token, PERMISSION_DENIED if its role is too weak, and
  // RESOURCE_EXHAUSTED if a viewer or submitter exceeds the rate limit, which
  // allows a burst of ten seconds' worth of calls.
  absl::StatusOr<Caller> Admit(std::string_view authorization,
                               Permission permission,
                               bool as_submitter = false);

  static bool IsBuiltIn(std::string_view name) {
    return name == "admin" || name == "worker";
  }

 private:
  AccessControl(const Ledger& ledger, double calls_per_second)
      : ledger_(ledger), calls_per_second_(calls_per_second) {}

  std::optional<Caller> Identify(std::string_view authorization) const;
  absl::Status Throttle(const std::string& name);

  const Ledger& ledger_;
  const double calls_per_second_;
  std::map<std::string, Caller> built_in_;  // By hash.
  absl::Mutex mutex_;
  std::map<std::string, absl::Time> paid_until_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace temper::coordinator
