#include "tests/simulator/sim_worker.h"

#include "absl/strings/str_cat.h"
#include "common/run/runner_process.h"

namespace temper::coordinator {
namespace {

constexpr int kSoundRoll = 9;
constexpr int kSecondsOfBase = 2;
constexpr int kSecondsToStall = 8;

std::pair<int, int> KeyOf(const v1::AttemptId& id) {
  return {id.run(), id.number()};
}

v1::Result Crashed(std::string_view reason) {
  return run::FailedResult(v1::FAILURE_INFRASTRUCTURE, reason);
}

v1::Result Ending(const v1::Assignment& assignment, int roll) {
  const v1::AttemptId& id = assignment.attempt();
  const std::string text =
      assignment.job().split() == v1::SPLIT_PUBLIC ? "plain" : kSecretMarker;
  if (roll < 2) return Crashed(text);
  if (roll < 3) return run::FailedResult(v1::FAILURE_DIVERGED, text);
  v1::Result result;
  result.mutable_outcome()->set_score(ScoreOf(id.run(), id.number()));
  result.mutable_outcome()->set_scorer_version(
      assignment.job().campaign().task().scorer_version());
  result.mutable_outcome()->set_rescored(assignment.job().has_trained());
  result.mutable_outcome()->add_notes(text);
  (*result.mutable_outcome()->mutable_metrics())[text] = 1;
  return result;
}

// Returns whether all of the log is now written.
bool WriteLog(v1::Report& report, size_t more) {
  const std::string whole =
      LogOf(report.attempt().run(), report.attempt().number());
  report.set_log(whole.substr(report.log_offset(), report.log().size() + more));
  return report.log_offset() + report.log().size() == whole.size();
}

}  // namespace

double ScoreOf(int run, int attempt) {
  return (run * 37 % 100) / 100.0 + attempt * 1e-6;
}

std::string LogOf(int run, int attempt) {
  return absl::StrCat("<run ", run, ", attempt ", attempt, " was here>");
}

void SimWorker::End(Job& job, v1::Result result) const {
  if (files_ == nullptr) {
    *job.report.mutable_result() = std::move(result);
    return;
  }
  // Like a real runner, it trains on whatever it is given.
  if (const auto data = files_->ReadData(job.assignment); !data.ok()) {
    result = Crashed(data.status().message());
  } else if (*data != kTrainingData && result.outcome().has_score()) {
    result.mutable_outcome()->set_score(result.outcome().score() + 0.5);
  }
  job.weights = files_->Save(job.assignment, result).value();
  job.ended = std::move(result);
}

void SimWorker::Deliver(Job& job) const {
  const absl::Status stored =
      job.weights.empty()
          ? absl::OkStatus()
          : files_->Upload(caller_, job.report.attempt(), job.weights);
  if (stored.ok()) {
    *job.report.mutable_result() = *job.ended;
  } else if (absl::IsDataLoss(stored) || absl::IsFailedPrecondition(stored)) {
    *job.report.mutable_result() = Crashed("storing the weights");
  }
}

v1::SyncRequest SimWorker::NextCall(Random& random, bool healthy) {
  v1::SyncRequest request;
  request.set_worker(id_);
  for (auto& [key, job] : jobs_) {
    if (!job.report.has_result()) {
      if (job.ended) {
        Deliver(job);
      } else if (WriteLog(job.report, healthy ? 99 : 5 + random.Below(20))) {
        End(job,
            Ending(job.assignment, healthy ? kSoundRoll : random.Below(12)));
      }
    }
    *request.add_reports() = job.report;
  }
  return request;
}

v1::SyncRequest SimWorker::NextSecond() {
  v1::SyncRequest request;
  request.set_worker(id_);
  for (auto& [key, job] : jobs_) {
    const v1::Job& task = job.assignment.job();
    const bool stalls = task.recipe().idea() == kStalls;
    v1::Report& report = job.report;
    WriteLog(report, 99);
    report.set_seconds(report.seconds() + 1);
    v1::Progress& at = *report.mutable_progress();
    at.set_stage("train");
    at.set_total(task.is_base() ? kSecondsOfBase : task.recipe().steps());
    at.set_done(stalls ? 1 : at.done() + 1);
    if (stalls && report.seconds() >= kSecondsToStall) {
      v1::Result result = Crashed("no progress");
      result.mutable_outcome()->set_stalled(true);
      End(job, result);
    } else if (at.done() >= at.total()) {
      End(job, Ending(job.assignment, kSoundRoll));
    }
    *request.add_reports() = report;
  }
  return request;
}

void SimWorker::TakeReply(const v1::SyncRequest& request,
                          const v1::SyncResponse& reply) {
  for (const v1::Report& sent : request.reports()) {
    v1::Report& report = jobs_.at(KeyOf(sent.attempt())).report;
    report.set_log_offset(sent.log_offset() + sent.log().size());
    report.clear_log();
  }
  for (const v1::AttemptId& id : reply.drop()) {
    const auto dropped = jobs_.extract(KeyOf(id));
    if (files_ != nullptr && dropped) {
      files_->Remove(dropped.mapped().assignment.attempt());
    }
  }
  for (const v1::Assignment& assignment : reply.start()) {
    Job& job = jobs_[KeyOf(assignment.attempt())] = {.assignment = assignment};
    *job.report.mutable_attempt() = assignment.attempt();
    if (files_ != nullptr && !files_->Prepare(caller_, id_, assignment).ok()) {
      *job.report.mutable_result() = Crashed("fetching the data");
    }
  }
}

bool SimWorker::Recover(Job& job) const {
  const auto spooled = files_->Recover(job.assignment.attempt());
  if (!spooled.ok()) return false;
  job.report.clear_result();
  job.report.set_worker(spooled->worker);
  *job.report.mutable_attempt() = spooled->assignment.attempt();
  job.ended = spooled->result;
  job.weights = spooled->weights;
  return true;
}

void SimWorker::Restart() {
  for (auto& [key, job] : std::exchange(jobs_, {})) {
    if (job.report.worker().empty()) job.report.set_worker(id_);
    if (files_ != nullptr && !Recover(job)) {
      files_->Remove(job.assignment.attempt());
      continue;
    }
    if (!job.report.has_result() && !job.ended) {
      *job.report.mutable_result() = Crashed("killed");
    }
    const std::pair<int, int> recovered = KeyOf(job.report.attempt());
    jobs_[recovered] = std::move(job);
  }
  id_ = absl::StrCat(caller_.name, "-", ++starts_);
}

v1::SyncRequest SimWorker::Leave() {
  v1::SyncRequest farewell;
  farewell.set_worker(id_);
  farewell.set_leaving(true);
  for (const auto& [key, job] : std::exchange(jobs_, {})) {
    if (files_ != nullptr) files_->Remove(job.assignment.attempt());
  }
  Restart();
  return farewell;
}

}  // namespace temper::coordinator
