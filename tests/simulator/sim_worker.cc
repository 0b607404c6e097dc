#include "tests/simulator/sim_worker.h"

#include "absl/strings/str_cat.h"
#include "common/run/runner_process.h"

namespace temper::coordinator {
namespace {

v1::Result Ending(const v1::AttemptId& id, bool secret, int roll) {
  const std::string text = secret ? kSecretMarker : "plain";
  if (roll < 2) return run::FailedResult(v1::FAILURE_INFRASTRUCTURE, text);
  if (roll < 3) return run::FailedResult(v1::FAILURE_DIVERGED, text);
  v1::Result result;
  result.mutable_outcome()->set_score(ScoreOf(id.run(), id.number()));
  result.mutable_outcome()->set_scorer_version(1);
  result.mutable_outcome()->add_notes(text);
  (*result.mutable_outcome()->mutable_metrics())[text] = 1;
  return result;
}

}  // namespace

double ScoreOf(int run, int attempt) {
  return (run * 37 % 100) / 100.0 + attempt * 1e-6;
}

std::string LogOf(int run, int attempt) {
  return absl::StrCat("<run ", run, ", attempt ", attempt, " was here>");
}

v1::SyncRequest SimWorker::NextCall(Random& random, bool healthy) {
  v1::SyncRequest request;
  request.set_worker(id_);
  for (auto& [key, job] : jobs_) {
    v1::Report& report = job.report;
    const std::string whole = LogOf(key.first, key.second);
    if (!report.has_result()) {
      report.set_log(whole.substr(
          report.log_offset(),
          report.log().size() + (healthy ? 99 : 5 + random.Below(20))));
      if (report.log_offset() + report.log().size() == whole.size()) {
        *report.mutable_result() = Ending(report.attempt(), job.secret,
                                          healthy ? 9 : random.Below(12));
      }
    }
    *request.add_reports() = report;
  }
  return request;
}

void SimWorker::TakeReply(const v1::SyncRequest& request,
                          const v1::SyncResponse& reply) {
  for (const v1::Report& sent : request.reports()) {
    v1::Report& report =
        jobs_.at({sent.attempt().run(), sent.attempt().number()}).report;
    report.set_log_offset(sent.log_offset() + sent.log().size());
    report.clear_log();
  }
  for (const v1::AttemptId& id : reply.drop()) {
    jobs_.erase({id.run(), id.number()});
  }
  for (const v1::Assignment& assignment : reply.start()) {
    Job& job =
        jobs_[{assignment.attempt().run(), assignment.attempt().number()}] = {};
    *job.report.mutable_attempt() = assignment.attempt();
    job.secret = assignment.job().split() != v1::SPLIT_PUBLIC;
  }
}

void SimWorker::Restart() {
  for (auto& [key, job] : jobs_) {
    if (job.report.worker().empty()) job.report.set_worker(id_);
    if (job.report.has_result()) continue;
    *job.report.mutable_result() =
        run::FailedResult(v1::FAILURE_INFRASTRUCTURE, "killed");
  }
  id_ = absl::StrCat(caller_.name, "-", ++starts_);
}

v1::SyncRequest SimWorker::Leave() {
  v1::SyncRequest farewell;
  farewell.set_worker(id_);
  farewell.set_leaving(true);
  jobs_.clear();
  Restart();
  return farewell;
}

}  // namespace temper::coordinator
