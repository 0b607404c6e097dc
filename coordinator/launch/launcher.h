// Starts workers through the site's scheduler, as schedule/launches.h decides.
#pragma once

#include <memory>
#include <set>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "common/base/files.h"
#include "coordinator/launch/launcher_file.h"
#include "coordinator/store/ledger.h"

namespace temper::coordinator {

// A launch is stored before its job is submitted, and any job of ours without a
// launch is removed, so a crash at any point orphans nothing. Not thread-safe.
class Launcher {
 public:
  // `server` is the coordinator's address, for a file that gives none.
  static absl::StatusOr<std::unique_ptr<Launcher>> Open(
      LauncherSetup setup, const Path& home, const std::string& server,
      Ledger& ledger);

  // Polls the scheduler if that is due, and acts on the answer. An error is
  // recorded with Ledger::RecordBackgroundError, and retried.
  void Tick();

 private:
  Launcher(LauncherSetup setup, std::string prefix, Ledger& ledger)
      : setup_(std::move(setup)), prefix_(std::move(prefix)), ledger_(ledger) {}
  absl::Status Announce();
  absl::Status Reconcile();
  absl::Status Submit(int id);

  LauncherSetup setup_;
  // The name prefix that only this coordinator's jobs have.
  const std::string prefix_;
  Ledger& ledger_;

  absl::Time asked_;
  std::set<std::string> jobs_;  // That the scheduler may have.
};

}  // namespace temper::coordinator
