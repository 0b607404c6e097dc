#include "worker/daemon/supervisor.h"

#include "common/base/digest.h"
#include "common/base/limits.h"
#include "common/base/status.h"
#include "common/run/run_folder.h"
#include "worker/daemon/download.h"

namespace temper::daemon {
namespace {

constexpr size_t kLogBytesAReport = 1 << 20;
constexpr int kMostDamagedUploads = 3;

}  // namespace

Supervisor::Supervisor(const std::string& worker, v1::Assignment assignment,
                       run::RunnerProcess::Options runner, const Link& link)
    : assignment_(std::move(assignment)), folder_(runner.folder), link_(link) {
  runner.gpus.assign(assignment_.gpus().begin(), assignment_.gpus().end());
  runner.ranks = std::max(1, assignment_.gpus_size());
  runner.recompute = assignment_.recompute();
  runner.time_limit_seconds = assignment_.time_limit_seconds();
  options_ = std::move(runner);
  absl::Status ready = MakeFolder(folder_, /*secret=*/true);
  if (ready.ok()) ready = SpoolAttempt(folder_, worker, assignment_);
  if (ready.ok() && LacksData(assignment_, folder_)) {
    download_ = std::async(std::launch::async, [this] {
      return DownloadData(link_, assignment_, folder_, abandon_);
    });
  } else {
    Start(ready);
  }
}

Supervisor::Supervisor(Spooled spooled, Path folder, const Link& link)
    : assignment_(std::move(spooled.assignment)),
      folder_(std::move(folder)),
      link_(link),
      dead_worker_(std::move(spooled.worker)),
      result_(spooled.result.value_or(run::FailedResult(
          v1::FAILURE_INFRASTRUCTURE, "its worker was killed"))) {
  assignment_.clear_gpus();
}

Supervisor::~Supervisor() {
  abandon_ = true;
  if (download_.valid()) download_.wait();
  if (delivery_.valid()) delivery_.wait();
  runner_.reset();
  if (dropped_ || !has_result()) RemoveAll(folder_);
}

void Supervisor::Start(const absl::Status& ready) {
  const absl::Status started = [&] {
    RETURN_IF_ERROR(ready);
    ASSIGN_OR_RETURN(runner_,
                     run::RunnerProcess::Start(options_, assignment_.job()));
    return absl::OkStatus();
  }();
  if (!started.ok()) {
    result_ = run::FailedResult(v1::FAILURE_INFRASTRUCTURE, started.message());
  }
}

bool Supervisor::HasStarted() {
  if (download_.valid() && download_.wait_for(std::chrono::seconds(0)) ==
                               std::future_status::ready) {
    Start(Annotate(download_.get(), "fetching the campaign's data"));
  }
  return !download_.valid();
}

bool Supervisor::has_result() const {
  return result_ && result_->outcome().failure() != v1::FAILURE_INFRASTRUCTURE;
}

bool Supervisor::HasReport() {
  if (!HasStarted()) return false;
  return behind_ || ((result_ || runner_->HasExited()) && HasEnded());
}

bool Supervisor::HasEnded() {
  if (!HasStarted()) return false;
  if (!result_) result_ = runner_->Wait(absl::ZeroDuration());
  if (!result_ || delivered_) return delivered_;
  if (!delivery_.valid()) {
    delivery_ =
        std::async(HasWeights() ? std::launch::async : std::launch::deferred,
                   [this] { return Deliver(); });
  }
  if (delivery_.wait_for(std::chrono::seconds(0)) ==
      std::future_status::timeout) {
    return false;
  }
  // If the upload fails, the score still counts; only the export is lost.
  ReportExit("temper-worker", Annotate(delivery_.get(), "storing the weights"));
  return delivered_ = true;
}

bool Supervisor::HasWeights() const {
  return assignment_.keep_weights() && result_->outcome().has_score() &&
         Exists(folder_ / run::kWeightsFolder);
}

absl::Status Supervisor::Deliver() {
  const bool weights = HasWeights();
  WipeRun(folder_, weights);
  if (has_result()) {
    // On a full disk the result is still in memory.
    ReportExit("temper-worker",
               Annotate(SpoolResult(folder_, *result_), "spooling a result"));
  }
  absl::Status status;
  for (int damaged = 0;
       weights && !abandon_ && damaged < kMostDamagedUploads;) {
    status =
        link_.PutWeights(assignment_, folder_ / run::kWeightsFolder, abandon_);
    if (absl::IsDataLoss(status)) {
      ++damaged;
    } else if (absl::IsUnavailable(status) || absl::IsCancelled(status)) {
      absl::SleepFor(
          absl::Milliseconds(300));  // The coordinator is restarting.
    } else {
      break;
    }
  }
  return status;
}

void Supervisor::Drop() {
  dropped_ = true;
  // Abandon deletes the checkpoints. If the run has ended they stay: after an
  // infrastructure failure, the next attempt may resume here.
  if (runner_ && !result_) runner_->Abandon();
}

v1::Report Supervisor::MakeReport() {
  const bool ended = HasEnded();
  v1::Report report;
  *report.mutable_attempt() = assignment_.attempt();
  report.set_worker(dead_worker_);
  report.set_log_offset(log_offset_);
  if (log_offset_ < kMaxLogBytes) {
    report.set_log(run::ReadRunLog(folder_, log_offset_, kLogBytesAReport));
  }
  report.set_log_crc32c(Crc32c(report.log()));
  behind_ = report.log().size() == kLogBytesAReport;
  if (download_.valid()) {
    report.mutable_progress()->set_stage("data");
  } else if (!result_) {
    *report.mutable_progress() = runner_->progress();
  } else if (ended && !behind_) {
    *report.mutable_result() = *result_;
  } else {
    report.mutable_progress()->set_stage("upload");
  }
  return report;
}

void Supervisor::Acknowledge(const v1::Report& report) {
  log_offset_ = report.log_offset() + report.log().size();
}

}  // namespace temper::daemon
