// Turns the new heads of campaigns' repositories into PRs.
#pragma once

#include <map>
#include <string>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "common/base/files.h"
#include "common/base/git_repository.h"
#include "coordinator/store/ledger.h"
#include "temper/v1/research.pb.h"
#include "temper/v1/resources.pb.h"

namespace temper::coordinator {

// Not thread-safe.
class Watcher {
 public:
  // `folder` holds a mirror of each campaign's repository. It is only a cache.
  Watcher(Ledger& ledger, Path folder)
      : ledger_(ledger), folder_(std::move(folder)) {}

  // Fetches the repositories that are due. An error is recorded for the
  // campaign with Ledger::RecordBackgroundError, and retried.
  void Tick();

 private:
  absl::Status Poll(const v1::Campaign& campaign);
  absl::Status Take(const v1::Campaign& campaign, const Repository& mirror,
                    v1::Head head);
  absl::Status Submit(const v1::Campaign& campaign, const Repository& mirror,
                      const v1::Head& head);
  absl::Status Keep(const v1::Campaign& campaign, const v1::Head& head);

  Ledger& ledger_;
  const Path folder_;
  std::map<std::string, absl::Time> due_;
};

}  // namespace temper::coordinator
