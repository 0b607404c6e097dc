#include "coordinator/service/worker_desk.h"

#include <algorithm>

#include "common/seeds.h"
#include "common/status.h"
#include "common/transfer.h"
#include "coordinator/ranking/view.h"
#include "coordinator/schedule/attempt.h"
#include "coordinator/schedule/fleet.h"

namespace temper {
namespace {

// Short, so that an idle worker notices soon when it is told to stop.
constexpr absl::Duration kIdleHold = absl::Seconds(1);
constexpr size_t kFullReplyBytes = 4 << 20;

}  // namespace

absl::Status WorkerDesk::Sync(const v1::SyncRequest& request,
                              v1::SyncResponse& reply,
                              const std::function<bool()>& gone) {
  const std::string& worker = request.worker();
  if (worker.empty()) return BadInput("a worker needs an id");
  RETURN_IF_ERROR(ledger_.Update([&](Decision& decision) {
    if (request.leaving()) {
      ReleaseWorker(worker, decision);
    } else {
      NoteWorker(worker, request.machine(), decision);
    }
    return absl::OkStatus();
  }));
  if (request.leaving()) return absl::OkStatus();
  for (const v1::Report& report : request.reports()) {
    RETURN_IF_ERROR(ledger_.Update([&](Decision& decision) {
      if (!AcceptReport(worker, report, ledger_.lease(), decision)) {
        *reply.add_drop() = report.attempt();
      }
      return absl::OkStatus();
    }));
  }
  const absl::Time until =
      absl::Now() +
      (request.reports().empty() ? kIdleHold : absl::ZeroDuration());
  do {
    const int64_t cursor = ledger_.cursor();
    RETURN_IF_ERROR(Assign(request, reply));
    if (!reply.start().empty()) break;
    ledger_.AwaitEvent(cursor, until - absl::Now());
  } while (absl::Now() < until && !gone());
  return absl::OkStatus();
}

absl::Status WorkerDesk::Assign(const v1::SyncRequest& request,
                                v1::SyncResponse& reply) {
  for (bool granted = true; granted;) {
    RETURN_IF_ERROR(ledger_.Update([&](Decision& decision) {
      granted = GrantAttempt(request.worker(), ledger_.lease(), decision) != 0;
      return absl::OkStatus();
    }));
  }
  // This also repeats a grant whose reply was lost.
  return ledger_.Read([&](const State& state) {
    for (const v1::Run* run : RunsOfWorker(state, request.worker())) {
      if (std::ranges::any_of(request.reports(), [&](const v1::Report& report) {
            return report.attempt().run() == run->id() &&
                   HoldsRun(*run, report.attempt().number());
          })) {
        continue;
      }
      // The rest go with the next reply, so that this one stays deliverable.
      if (reply.ByteSizeLong() > kFullReplyBytes) break;
      ASSIGN_OR_RETURN(*reply.add_start(), Describe(state, *run));
    }
    return absl::OkStatus();
  });
}

absl::StatusOr<v1::Assignment> WorkerDesk::Describe(const State& state,
                                                    const v1::Run& run) const {
  const v1::Campaign& campaign = state.campaigns().at(run.campaign());
  v1::Assignment assignment;
  assignment.mutable_attempt()->set_run(run.id());
  assignment.mutable_attempt()->set_number(run.attempt().number());
  assignment.set_keep_weights(View::KeepsWeights(run));
  *assignment.mutable_gpus() = run.attempt().gpus();
  assignment.set_recompute(run.attempt().recompute());
  v1::Job& job = *assignment.mutable_job();
  *job.mutable_campaign() = View(state, Role::kWorker).Of(campaign);
  job.set_split(run.split());
  *job.mutable_seeds() =
      DeriveSeeds(campaign.secret(), run.split(), run.replicate());
  job.set_is_base(run.pr() == 0);
  if (run.pr() != 0) *job.mutable_recipe() = state.prs().at(run.pr()).recipe();
  for (const std::string& digest :
       {job.recipe().replay().file_digest(), job.recipe().kl().file_digest()}) {
    if (digest.empty()) continue;
    ASSIGN_OR_RETURN((*job.mutable_attachments())[digest],
                     ledger_.store().Attachment(digest));
  }
  if (const v1::Run* base = state.BaselineFor(run)) {
    *job.mutable_base()->mutable_outcome() = base->outcome();
    ASSIGN_OR_RETURN(*job.mutable_base()->mutable_detail(),
                     ledger_.store().DetailOf(base->id()));
  }
  return assignment;
}

absl::Status WorkerDesk::PutWeights(
    const std::function<bool(v1::PutWeightsRequest*)>& next) {
  v1::PutWeightsRequest piece;
  if (!next(&piece)) return BadInput("the upload is empty");
  const v1::AttemptId id = piece.attempt();
  const auto wanted = [&](const State& state) -> absl::Status {
    ASSIGN_OR_RETURN(const v1::Run* run, state.FindRun(id.run()));
    if (HoldsRun(*run, id.number()) && View::KeepsWeights(*run)) {
      return absl::OkStatus();
    }
    return absl::FailedPreconditionError("these weights are not wanted");
  };
  RETURN_IF_ERROR(ledger_.Read(wanted));
  FolderReceiver receiver(WeightsFolder(id.run(), id.number()));
  do {
    RETURN_IF_ERROR(receiver.Add(piece.chunk()));
  } while (next(&piece));
  RETURN_IF_ERROR(ledger_.Read(wanted));
  for (int attempt = 1; attempt <= id.number(); ++attempt) {
    RemoveAll(WeightsFolder(id.run(), attempt));
  }
  return receiver.Finish();
}

Path WorkerDesk::WeightsFolder(int run, int attempt) const {
  return weights_ / absl::StrCat("run-", run, "-attempt-", attempt);
}

}  // namespace temper
