#include "worker/daemon/supervisor.h"

#include "common/run_folder.h"
#include "common/status.h"

namespace temper {
namespace {

constexpr size_t kLogBytesAReport = 1 << 20;

}  // namespace

Supervisor::Supervisor(v1::Assignment assignment, RunnerProcess::Options runner,
                       const Link& link)
    : assignment_(std::move(assignment)), link_(link) {
  folder_ = runner.folder /= absl::StrCat("run-", id().run());
  runner.gpus.assign(assignment_.gpus().begin(), assignment_.gpus().end());
  runner.ranks = std::max(1, assignment_.gpus_size());
  runner.recompute = assignment_.recompute();
  const absl::Status started = [&] {
    RETURN_IF_ERROR(MakeFolder(folder_, /*secret=*/true));
    ASSIGN_OR_RETURN(runner_, RunnerProcess::Start(runner, assignment_.job()));
    return absl::OkStatus();
  }();
  if (!started.ok()) {
    result_ = FailedResult(v1::FAILURE_INFRASTRUCTURE, started.message());
  }
}

Supervisor::~Supervisor() {
  abandon_ = true;
  if (upload_.valid()) upload_.wait();
  runner_.reset();
  RemoveAll(folder_);
}

bool Supervisor::HasEnded() {
  if (!result_) result_ = runner_->Wait(absl::ZeroDuration());
  return result_ && WeightsDelivered();
}

void Supervisor::Drop() {
  // After the machine's failure, the next attempt may resume here.
  if (runner_ && !result_) runner_->Abandon();
}

v1::Report Supervisor::News() {
  const bool ended = HasEnded();
  v1::Report report;
  *report.mutable_attempt() = id();
  report.set_log_offset(log_offset_);
  if (runner_) {
    *report.mutable_progress() = runner_->progress();
    report.set_log(runner_->ReadLog(log_offset_, kLogBytesAReport));
  }
  if (!result_ || report.log().size() == kLogBytesAReport) return report;
  if (ended) {
    *report.mutable_result() = *result_;
  } else {
    report.clear_progress();
    report.mutable_progress()->set_stage("upload");
  }
  return report;
}

void Supervisor::Acknowledge(const v1::Report& report) {
  log_offset_ = report.log_offset() + report.log().size();
}

bool Supervisor::WeightsDelivered() {
  if (uploaded_ || !assignment_.keep_weights() ||
      !result_->outcome().has_score()) {
    return true;
  }
  if (!upload_.valid()) {
    if (absl::Now() < next_upload_) return false;
    upload_ = std::async(std::launch::async, [this] {
      return link_.PutWeights(id(), folder_ / kWeightsFolder, abandon_);
    });
  }
  if (upload_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) {
    return false;
  }
  const absl::Status status = upload_.get();
  if (absl::IsUnavailable(status) || absl::IsCancelled(status)) {
    next_upload_ = absl::Now() + absl::Milliseconds(500);
    return false;  // The coordinator is restarting.
  }
  // The score stands without them; only the export is lost.
  ReportExit("temper-worker", Annotate(status, "storing the weights"));
  return uploaded_ = true;
}

}  // namespace temper
