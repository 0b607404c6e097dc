// Keeps GitHub's status and comment for each watched head up to date.
#pragma once

#include <map>
#include <string>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "coordinator/git/github.h"
#include "coordinator/store/ledger.h"
#include "temper/v1/resources.pb.h"

namespace temper::coordinator {

// Idempotent: before posting, it looks for what an earlier try may have posted,
// so a lost reply or a restart makes no duplicate. Not thread-safe. Call it on
// the watcher's thread, since both write heads.
class GitHubReporter {
 public:
  GitHubReporter(Ledger& ledger, std::string token)
      : ledger_(ledger), token_(std::move(token)) {}

  // Posts for a few seconds at most. An error is recorded for the campaign with
  // Ledger::RecordBackgroundError, and retried.
  void Tick();

 private:
  struct Refusal {
    absl::Status status;
    absl::Duration pause = absl::Seconds(2);
    absl::Time until;
  };
  struct Destination {
    GitHub github;
    absl::Time due;
    std::map<std::string, Refusal> refused;  // By ref.
  };

  absl::Status Announce(const v1::Campaign& campaign, Destination& destination);

  Ledger& ledger_;
  const std::string token_;
  std::map<std::string, Destination> destinations_;  // By campaign.
};

}  // namespace temper::coordinator
