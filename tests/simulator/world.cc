#include "tests/simulator/world.h"

#include "absl/strings/str_format.h"
#include "common/base/digest.h"

namespace temper::coordinator {

World::World(uint64_t seed, bool trace, Tally& tally)
    : random(seed), trace_(trace), tally_(tally) {
  tasks_[0].set_has_base_model(OneIn(2));
  tasks_[0].set_same_rows(true);
  v1::OptionSpec& rows = *tasks_[0].add_campaign_options();
  rows.set_name("rows");
  rows.mutable_default_value()->mutable_data();
  rows.set_for_public_runs(true);
  const Caller callers[] = {{"a", v1::ROLE_HELDOUT_WORKER},
                            {"b", v1::ROLE_HELDOUT_WORKER},
                            {"plain", v1::ROLE_WORKER}};
  for (int i = 0, last = random.Below(3); i <= last; ++i) {
    workers.emplace_back(callers[i]);
  }
}

void World::Note(const std::string& what, const std::string& detail) {
  ++tally_[what];
  if (trace_) absl::PrintF("%4d  %s %s\n", step_, what, detail);
}

absl::Status World::Checked(const absl::Status& acted) {
  const absl::Status status =
      acted.ok() ? promise.Check(ledger(), uncertain_) : acted;
  if (server_ && ledger().health().ok()) uncertain_ = false;
  return Annotate(status, absl::StrCat("step ", step_++));
}

absl::Status World::Boot() {
  ASSIGN_OR_RETURN(auto store,
                   Store::Open(folder_.path() / "store", disk.env()));
  ASSIGN_OR_RETURN(auto ledger, Ledger::Open(std::move(store), clock, {}));
  server_.emplace(std::move(ledger), weight_store_, tasks_, folder_.path());
  return absl::OkStatus();
}

void World::CutPower() {
  disk.CutPower();
  server_.reset();
  disk.RestorePower();
}

absl::Status World::UseFiles() {
  files_.emplace(folder_.path(), [this]() -> WorkerService& {
    return server_->worker_service;
  });
  for (SimWorker& worker : workers) worker.UseFiles(*files_);
  v1::PutDataRequest request;
  request.set_piece(kTrainingData);
  return Ask<v1::PutDataResponse>(Admin(), request).status();
}

absl::Status World::Open(v1::Campaign campaign) {
  campaign.mutable_task()->set_name("line");
  campaign.set_finalists(2);
  campaign.set_sealed_runs(3);
  if (tasks_[0].has_base_model()) {
    campaign.mutable_model()->set_content_hash("h");
  }
  if (files_) {
    v1::DataFile& rows = *(*campaign.mutable_options())["rows"].mutable_data();
    rows.set_name("rows.csv");
    rows.add_pieces(Sha256Hex(kTrainingData));
  }
  v1::CreateCampaignRequest request;
  *request.mutable_campaign() = std::move(campaign);
  return Ask<v1::CreateCampaignResponse>(Admin(), request).status();
}

absl::Status World::CheckAssignment(const Caller& caller,
                                    const v1::Assignment& assignment) {
  v1::Run source;
  RETURN_IF_ERROR(ledger().Read([&](const State& state) {
    const v1::Run& run = state.runs().at(assignment.attempt().run());
    const v1::Pr& pr = state.PrOf(run);
    if (assignment.job().has_trained()) {
      const v1::Pr& trainer = run.split() == v1::SPLIT_PUBLIC
                                  ? state.prs().at(pr.copied_from())
                                  : pr;
      source = *state.RunsOf(trainer.campaign(), trainer.number()).front();
    }
    return promise.relatives().CheckJob(state, run.id(), assignment.job());
  }));
  if (!assignment.job().has_trained()) return absl::OkStatus();
  Note("stored weights scored");
  return files_->CheckStoredWeights(caller, assignment.attempt(), source);
}

Message World::SyncOf(SimWorker& worker, const v1::SyncRequest& request) {
  return [this, &worker, request](bool answered) {
    v1::SyncResponse reply;
    if (!server_->worker_service
             .Sync(worker.caller(), request, reply, [] { return true; })
             .ok()) {
      return absl::OkStatus();
    }
    if (trace_) Note("sync", request.ShortDebugString());
    for (const v1::Assignment& assignment : reply.start()) {
      RETURN_IF_ERROR(CheckAssignment(worker.caller(), assignment));
    }
    if (answered && !request.leaving()) worker.TakeReply(request, reply);
    return promise.CheckReply(worker.caller(), request, reply);
  };
}

}  // namespace temper::coordinator
