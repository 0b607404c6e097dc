#include "coordinator/view/view.h"

#include <cmath>

#include "common/clock.h"
#include "common/names.h"
#include "common/status.h"
#include "coordinator/schedule/fleet.h"
#include "coordinator/schedule/launches.h"
#include "coordinator/schedule/placement.h"

namespace temper {
namespace {

// Built up from nothing, so that a field added later stays secret by default.
v1::Outcome Published(const v1::Outcome& secret, const v1::TaskSpec& task) {
  v1::Outcome outcome;
  outcome.set_trainer_version(secret.trainer_version());
  outcome.set_scorer_version(secret.scorer_version());
  if (secret.failure() != v1::FAILURE_UNSPECIFIED) {
    outcome.set_failure(secret.failure());
    outcome.set_reason(Explain(secret.failure()));
    return outcome;
  }
  outcome.set_score(Rounded(secret.score()));
  outcome.set_seconds(std::round(secret.seconds()));
  for (const v1::MetricSpec& metric : task.metrics()) {
    const auto found = secret.metrics().find(metric.name());
    if (found == secret.metrics().end()) continue;
    (*outcome.mutable_metrics())[metric.name()] = Rounded(found->second);
  }
  for (const std::string& note : secret.notes()) {
    if (task.notes().contains(note)) outcome.add_notes(note);
  }
  return outcome;
}

std::string WaitingFor(const State& state, const v1::Run& run, absl::Time now) {
  if (auto job = LaunchWait(state, run, now)) return *job;
  if (auto obstacle = ObstacleTo(state, run, now)) return *obstacle;
  if (run.lost_attempts() == 0) return "a free worker";
  return absl::StrCat(
      now < ToTime(run.retry_time()) ? "a pause to pass" : "a free worker",
      ", after losing attempt ", run.attempt().number());
}

}  // namespace

v1::Campaign View::Of(const v1::Campaign& campaign, v1::Split split) const {
  v1::Campaign shown = campaign;
  shown.clear_secret();
  for (auto& [name, value] : *shown.mutable_options()) {
    const bool needed =
        role_ == v1::ROLE_HELDOUT_WORKER ||
        (role_ == v1::ROLE_WORKER && !name.starts_with("secret_"));
    if (value.has_file() && !needed) value.mutable_file()->clear_content();
  }
  for (const v1::OptionSpec& spec : campaign.task().campaign_options()) {
    const bool needed =
        split != v1::SPLIT_UNSPECIFIED &&
        (spec.split() == v1::SPLIT_UNSPECIFIED || spec.split() == split);
    if (needed || !spec.default_value().has_data()) continue;
    (*shown.mutable_options())[spec.name()].mutable_data()->clear_pieces();
  }
  return shown;
}

bool View::IsUnderSeal(const v1::Run& run) const {
  return run.split() == v1::SPLIT_SEALED &&
         !state_.campaigns().at(run.campaign()).final().has_end_time();
}

v1::Run View::Redacted(const v1::Run& run) const {
  v1::Run shown = run;
  if (run.has_attempt()) shown.mutable_attempt()->clear_token();
  if (run.split() == v1::SPLIT_PUBLIC) return shown;
  shown.clear_outcome();
  shown.clear_log_bytes();
  shown.set_device_seconds(std::round(run.device_seconds()));
  shown.set_lost_device_seconds(std::round(run.lost_device_seconds()));
  if (run.has_attempt()) shown.mutable_attempt()->clear_log_start();
  if (run.has_progress()) {
    // Another stage's size follows from the secret problem's tokens.
    v1::Progress& progress = *shown.mutable_progress() = {};
    progress.set_stage(run.progress().stage());
    if (progress.stage() == "train") {
      progress.set_done(run.progress().done());
      progress.set_total(run.progress().total());
    }
  }
  if (!run.has_outcome()) return shown;
  if (IsUnderSeal(run) && !IsParked(run)) {
    // That a recipe failed would give its score away.
    shown.set_state(v1::RUN_STATE_SCORED);
  } else {
    *shown.mutable_outcome() =
        Published(run.outcome(), state_.campaigns().at(run.campaign()).task());
  }
  return shown;
}

v1::Run View::Of(const v1::Run& run) const {
  v1::Run shown = Redacted(run);
  if (run.state() == v1::RUN_STATE_QUEUED) {
    shown.set_waiting_for(WaitingFor(state_, run, now_));
  }
  return shown;
}

v1::Pr View::Of(const v1::Pr& pr) const {
  v1::Pr shown = pr;
  shown.set_state(StateOfPr(state_, pr));
  for (const v1::Run* run : state_.RunsOf(pr.campaign(), pr.number())) {
    *shown.add_runs() = Of(*run);
  }
  return shown;
}

v1::Detail View::Of(const v1::Run& run, const v1::Detail& detail) const {
  v1::Detail shown;
  if (run.split() != v1::SPLIT_PUBLIC) return shown;
  *shown.mutable_losses() = detail.losses();
  *shown.mutable_curve() = detail.curve();
  *shown.mutable_tables() = detail.tables();
  return shown;
}

v1::Worker View::Of(const v1::Worker& worker) const {
  v1::Worker shown = worker;
  for (const v1::Run* run : state_.RunsOn(worker.id())) {
    *shown.add_runs() = Of(*run);
  }
  const Readiness readiness = ReadinessOf(worker, now_);
  shown.set_state(!readiness.ready()     ? readiness.state
                  : shown.runs().empty() ? "idle"
                                         : "busy");
  shown.set_reason(readiness.reason);
  return shown;
}

v1::Event View::Of(const v1::Event& event) const {
  v1::Event shown = event;
  if (event.has_run()) *shown.mutable_run() = Redacted(event.run());
  if (shown.run().state() == v1::RUN_STATE_SCORED) {
    shown.set_kind(v1::EVENT_KIND_RUN_SCORED);
  }
  return shown;
}

v1::Token View::Of(const v1::Token& token) {
  v1::Token shown = token;
  shown.clear_sha256();
  return shown;
}

v1::Launch View::Of(const v1::Launch& launch) {
  v1::Launch shown = launch;
  shown.clear_token_sha256();
  return shown;
}

absl::Status View::MayReadLog(const v1::Run& run) const {
  if (IsUnderSeal(run)) {
    return absl::PermissionDeniedError(
        "no one may read a sealed run's log until the final has ended");
  }
  if (run.split() == v1::SPLIT_PUBLIC || role_ == v1::ROLE_ADMIN) {
    return absl::OkStatus();
  }
  return absl::PermissionDeniedError(absl::StrCat(
      "the log of a ", Name(run.split()), " run needs the admin token"));
}

}  // namespace temper
