#include "worker/daemon/daemon.h"

#include <algorithm>
#include <cstdio>

#include "absl/strings/str_format.h"
#include "common/digest.h"
#include "common/machine.h"
#include "common/names.h"
#include "common/status.h"
#include "common/text.h"

namespace temper {
namespace {

constexpr absl::Duration kReportEvery = absl::Milliseconds(500);

}  // namespace

absl::StatusOr<std::unique_ptr<Daemon>> Daemon::Start(const Options& options) {
  const Path& shared = options.work_folder;
  RETURN_IF_ERROR(MakeFolder(shared, /*secret=*/true));
  ASSIGN_OR_RETURN(const File turn, LockFolder(shared, /*wait=*/true));
  for (const std::string& name : ListFolder(shared)) {
    if (name.starts_with("worker-") && LockFolder(shared / name, false).ok()) {
      RemoveAll(shared / name);
    }
  }
  ASSIGN_OR_RETURN(Path folder, MakeUniqueFolder(shared, "worker-"));
  ASSIGN_OR_RETURN(File lock, LockFolder(folder, /*wait=*/false));
  return std::unique_ptr<Daemon>(
      new Daemon(options, std::move(folder), std::move(lock)));
}

Daemon::Daemon(const Options& options, Path folder, File lock)
    : id_(absl::StrCat(Printable(options.name), "-", RandomHex(3))),
      machine_(options.machine),
      runner_(options.runner),
      lock_(std::move(lock)),
      link_(options.coordinator) {
  runner_.folder = std::move(folder);
  runner_.checkpoints = options.work_folder / "checkpoints";
  if (runner_.threads == 0) runner_.threads = AvailableCores();
}

Daemon::~Daemon() {
  attempts_.clear();
  v1::SyncRequest farewell;
  farewell.set_worker(id_);
  farewell.set_leaving(true);
  link_.Sync(farewell).IgnoreError();
  RemoveAll(runner_.folder);
}

absl::Status Daemon::Tick() {
  v1::SyncRequest request;
  request.set_worker(id_);
  *request.mutable_machine() = machine_;
  const absl::Time due = absl::Now() + kReportEvery;
  while (!attempts_.empty() && absl::Now() < due &&
         std::ranges::none_of(attempts_, [](const auto& entry) {
           return entry.second->HasEnded();
         })) {
    absl::SleepFor(absl::Milliseconds(20));
  }
  for (const auto& [run, attempt] : attempts_) {
    *request.add_reports() = attempt->News();
  }
  ASSIGN_OR_RETURN(const v1::SyncResponse reply, link_.Sync(request));
  for (const v1::Report& report : request.reports()) {
    attempts_.at(report.attempt().run())->Acknowledge(report);
  }
  for (const v1::AttemptId& id : reply.drop()) {
    attempts_.at(id.run())->Drop();
    attempts_.erase(id.run());
  }
  for (const v1::Assignment& assignment : reply.start()) {
    absl::FPrintF(stderr, "%s: starting run %d (%s), attempt %d\n", id_,
                  assignment.attempt().run(), Name(assignment.job().split()),
                  assignment.attempt().number());
    RunnerProcess::Options runner = runner_;
    if (!assignment.gpus().empty()) {
      runner.threads = std::max(
          1, runner.threads * assignment.gpus_size() / machine_.gpus_size());
    }
    attempts_[assignment.attempt().run()] =
        std::make_unique<Supervisor>(assignment, runner, link_);
  }
  return absl::OkStatus();
}

}  // namespace temper
