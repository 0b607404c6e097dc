// Keeps GitHub's status and comment for each watched head up to date.
#pragma once

#include <map>
#include <string>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "coordinator/git/github.h"
#include "coordinator/store/ledger.h"
#include "temper/v1/resources.pb.h"

namespace temper {

// Before it adds anything it looks for what an earlier try may have left, so
// neither a lost reply nor a restart doubles it. Not thread-safe, and for the
// watcher's thread, since both write heads.
class Herald {
 public:
  Herald(Ledger& ledger, std::string token)
      : ledger_(ledger), token_(std::move(token)) {}

  // Posts for a few seconds at most. What goes wrong becomes the campaign's
  // trouble, and is tried again.
  void Tick();

 private:
  struct Refusal {
    absl::Status status;
    absl::Duration pause = absl::Seconds(2);
    absl::Time until;
  };
  struct Outlet {
    GitHub github;
    absl::Time due;
    std::map<std::string, Refusal> refused;  // By ref.
  };

  absl::Status Announce(const v1::Campaign& campaign, Outlet& outlet);

  Ledger& ledger_;
  const std::string token_;
  std::map<std::string, Outlet> outlets_;  // By campaign.
};

}  // namespace temper
