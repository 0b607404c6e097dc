#include "worker/daemon/daemon.h"

#include <fcntl.h>

#include <cstdio>

#include "absl/strings/str_format.h"
#include "common/digest.h"
#include "common/names.h"
#include "common/status.h"
#include "common/text.h"

namespace temper {
namespace {

constexpr absl::Duration kReportEvery = absl::Milliseconds(500);

absl::StatusOr<File> LockFolder(const Path& folder, bool wait) {
  ASSIGN_OR_RETURN(File lock, File::Open(folder / kLockFile, O_RDWR | O_CREAT));
  RETURN_IF_ERROR(lock.Lock(wait));
  return lock;
}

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
      runner_{.program = options.runner,
              .folder = std::move(folder),
              .threads = options.threads},
      lock_(std::move(lock)),
      link_(options.coordinator) {}

Daemon::~Daemon() {
  current_.reset();
  v1::SyncRequest farewell;
  farewell.set_worker(id_);
  farewell.set_leaving(true);
  link_.Sync(farewell).IgnoreError();
  RemoveAll(runner_.folder);
}

absl::Status Daemon::Tick() {
  v1::SyncRequest request;
  request.set_worker(id_);
  if (current_) *request.add_reports() = current_->Poll(kReportEvery);
  ASSIGN_OR_RETURN(const v1::SyncResponse reply, link_.Sync(request));
  if (current_) current_->Acknowledge(request.reports(0));
  if (!reply.drop().empty()) current_.reset();
  for (const v1::Assignment& assignment : reply.start()) {
    absl::FPrintF(stderr, "%s: starting run %d (%s), attempt %d\n", id_,
                  assignment.attempt().run(), Name(assignment.job().split()),
                  assignment.attempt().number());
    current_ = std::make_unique<Supervisor>(assignment, runner_, link_);
  }
  return absl::OkStatus();
}

}  // namespace temper
