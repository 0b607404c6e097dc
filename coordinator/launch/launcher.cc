#include "coordinator/launch/launcher.h"

#include <algorithm>
#include <set>

#include "absl/strings/str_cat.h"
#include "common/base/digest.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/tool.h"
#include "coordinator/launch/launcher_file.h"
#include "coordinator/launch/scheduler.h"
#include "coordinator/schedule/launches.h"
#include "coordinator/state/change.h"
#include "coordinator/state/decision.h"
#include "coordinator/state/state.h"
#include "coordinator/store/ledger.h"

namespace temper::coordinator {

absl::StatusOr<std::unique_ptr<Launcher>> Launcher::Open(
    LauncherSetup setup, const Path& home, const std::string& server,
    Ledger& ledger) {
  setup.job.environment.try_emplace("TEMPER_SERVER", server);
  // The id keeps a restored backup from claiming the original's jobs.
  const Path file = home / "launcher-id";
  if (!Exists(file)) RETURN_IF_ERROR(WriteFile(file, RandomHex(3)));
  ASSIGN_OR_RETURN(const std::string id, ReadFile(file));
  std::unique_ptr<Launcher> launcher(new Launcher(
      std::move(setup), absl::StrCat("temper-", LastLine(id), "-"), ledger));
  RETURN_IF_ERROR(launcher->Announce());
  return launcher;
}

absl::Status Launcher::Announce() {
  return ledger_.Update([&](Decision& decision) {
    decision.change.launcher = setup_.facts;
    return absl::OkStatus();
  });
}

void Launcher::Tick() {
  const bool busy = !jobs_.empty() || ledger_.Read([](const State& state) {
    return !state.queue().empty() ||
           std::ranges::any_of(state.launches(), [](const auto& entry) {
             return !entry.second.has_end_time();
           });
  });
  // When idle, poll slowly, in case a job appears late.
  if (ledger_.clock().Steady() - asked_ < setup_.poll * (busy ? 1 : 30)) return;
  ledger_.RecordBackgroundError(kLauncherTrouble, Reconcile());
  asked_ = ledger_.clock().Steady();
}

absl::Status Launcher::Reconcile() {
  RETURN_IF_ERROR(Announce());  // A reopened store has lost these facts.
  ASSIGN_OR_RETURN(const JobStatuses jobs, setup_.scheduler->List(prefix_));
  const absl::Time listening = ledger_.loaded();
  for (const auto& [name, status] : jobs) jobs_.insert(name);
  RETURN_IF_ERROR(ledger_.Update([&](Decision& decision) {
    ReconcileLaunches(jobs, setup_.policy, listening, decision);
    return absl::OkStatus();
  }));
  RETURN_IF_ERROR(ledger_.Update([&](Decision& decision) {
    PlanLaunches(setup_.policy, decision);
    return absl::OkStatus();
  }));
  std::set<std::string> unwanted = jobs_;
  std::vector<int> asked;
  ledger_.Read([&](const State& state) {
    for (const auto& [id, launch] : state.launches()) {
      if (launch.has_end_time()) continue;
      unwanted.erase(launch.name());
      if (launch.token_sha256().empty()) asked.push_back(id);
    }
  });
  absl::Status status;
  for (const std::string& name : unwanted) {
    const absl::Status removed = setup_.scheduler->Remove(name);
    if (removed.ok()) jobs_.erase(name);
    status.Update(removed);
  }
  for (const int id : asked) status.Update(Submit(id));
  return status;
}

absl::Status Launcher::Submit(int id) {
  JobOrder order = setup_.job;
  order.name = absl::StrCat(prefix_, id);
  order.token = RandomHex(24);
  order.command.push_back("--name=" + order.name);
  RETURN_IF_ERROR(ledger_.Update([&](Decision& decision) {
    v1::Launch& launch =
        decision.change.launches.emplace_back(decision.state.launches().at(id));
    launch.set_name(order.name);
    launch.set_token_sha256(Sha256Hex(order.token));
    order.gpus = launch.gpus();
    return absl::OkStatus();
  }));
  jobs_.insert(order.name);
  absl::Status started = setup_.scheduler->Start(order);
  if (started.ok()) return started;
  return ledger_.Update([&](Decision& decision) {
    EndLaunch(id, Printable(started.message()), decision);
    return absl::OkStatus();
  });
}

}  // namespace temper::coordinator
