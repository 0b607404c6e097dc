#include "coordinator/schedule/decision.h"

#include "common/clock.h"

namespace temper {
namespace {

v1::EventKind EventFor(v1::RunState state) {
  switch (state) {
    case v1::RUN_STATE_QUEUED:
      return v1::EVENT_KIND_RUN_QUEUED;
    case v1::RUN_STATE_RUNNING:
      return v1::EVENT_KIND_RUN_STARTED;
    case v1::RUN_STATE_SCORED:
      return v1::EVENT_KIND_RUN_SCORED;
    case v1::RUN_STATE_CANCELLED:
      return v1::EVENT_KIND_RUN_CANCELLED;
    default:
      return v1::EVENT_KIND_RUN_FAILED;
  }
}

}  // namespace

void Decision::Put(const v1::Run& run) {
  change.runs.push_back(run);
  *Record(EventFor(run.state()), run.campaign(), run.pr()).mutable_run() = run;
}

void Decision::Queue(const std::string& campaign, int pr, v1::Split split,
                     int replicate, std::optional<int> forced_gpus) {
  v1::Run run;
  run.set_id(state.runs().size() + ++new_runs_);
  run.set_campaign(campaign);
  run.set_pr(pr);
  run.set_split(split);
  run.set_replicate(replicate);
  if (forced_gpus) run.set_forced_gpus(*forced_gpus);
  run.set_state(v1::RUN_STATE_QUEUED);
  Put(run);
}

v1::Event& Decision::Record(v1::EventKind kind, const std::string& campaign,
                            int pr) {
  v1::Event& event = change.events.emplace_back();
  event.set_cursor(state.last_cursor() + change.events.size());
  *event.mutable_time() = ToTimestamp(now);
  event.set_kind(kind);
  event.set_campaign(campaign);
  event.set_pr(pr);
  return event;
}

}  // namespace temper
