#include "tests/coordinator/bench.h"

#include "common/base/status.h"
#include "common/spec/campaign_file.h"
#include "common/spec/recipe_identity.h"
#include "coordinator/schedule/campaign.h"
#include "coordinator/schedule/fleet.h"
#include "coordinator/schedule/submission.h"

namespace temper::coordinator {

v1::Result Scored(double score) {
  v1::Result result;
  result.mutable_outcome()->set_score(score);
  result.mutable_outcome()->set_scorer_version(
      spec::DefaultCampaign().task().scorer_version());
  (*result.mutable_outcome()->mutable_metrics())["test_acc"] = score;
  return result;
}

v1::Campaign WithoutBase() {
  v1::Campaign campaign = spec::DefaultCampaign();
  campaign.mutable_task()->set_has_base_model(false);
  return campaign;
}

v1::Pr By(const std::string& author) {
  v1::Pr pr;
  pr.set_author(author);
  return pr;
}

void Bench::Restart() {
  ledger_.reset();
  ledger_ =
      Ledger::Open(Store::Open(folder_.path(), env_).value(), clock_, policy_)
          .value();
}

void Bench::Open(v1::Campaign campaign, const std::string& name) {
  campaign.set_name(name);
  campaign.set_secret("the-secret");
  EXPECT_OK(
      ledger_->Update([&](Decision& d) { return OpenCampaign(campaign, d); }));
}

void Bench::OpenGame() {
  Open(spec::DefaultCampaign());
  Complete(Scored(0.25));
  Complete(Scored(0.25));
}

absl::StatusOr<int> Bench::Submit(const std::string& recipe, v1::Pr pr) {
  if (pr.campaign().empty()) pr.set_campaign("c");
  *pr.mutable_recipe() = RecipeOf(recipe);
  pr.set_hash(spec::RecipeHash(pr.recipe()));
  absl::StatusOr<int> number;
  RETURN_IF_ERROR(ledger_->Update(
      [&](Decision& d) { return (number = SubmitPr(pr, d)).status(); }));
  return number;
}

absl::Status Bench::Change(absl::Status (*decide)(const v1::Pr&, Decision&),
                           int pr) {
  return ledger_->Update(
      [&](Decision& d) { return decide(d.state.prs().at(pr), d); });
}

v1::AttemptId Bench::Grant(const std::string& worker,
                           const v1::Machine& machine) {
  EXPECT_OK(ledger_->Update([&](Decision& d) {
    v1::SyncRequest request;
    request.set_worker(worker);
    *request.mutable_machine() = machine;
    NoteWorker(caller_, request, d);
    return absl::OkStatus();
  }));
  v1::AttemptId id;
  EXPECT_OK(ledger_->Update([&](Decision& d) {
    id.set_run(GrantAttempt(worker, d));
    return absl::OkStatus();
  }));
  if (id.run() != 0) id.set_number(RunOf(id.run()).attempt().number());
  return id;
}

bool Bench::Report(const std::string& worker, const v1::AttemptId& id,
                   v1::Report report) {
  *report.mutable_attempt() = id;
  bool goes_on = false;
  EXPECT_OK(ledger_->Update([&](Decision& d) {
    goes_on = AcceptReport(caller_, worker, report, d);
    return absl::OkStatus();
  }));
  return goes_on;
}

int Bench::Complete(const v1::Result& result) {
  const v1::AttemptId id = Grant("w");
  v1::Report report;
  *report.mutable_result() = result;
  Report("w", id, report);
  return id.run();
}

v1::Run Bench::Work(const std::function<v1::Result(const v1::Run&)>& result,
                    double seconds) {
  const v1::AttemptId id = Grant("w");
  if (id.run() == 0) return {};
  v1::Report report;
  *report.mutable_result() = result(RunOf(id.run()));
  report.mutable_result()->mutable_outcome()->set_seconds(seconds);
  for (int left = seconds; left > 0; left -= 10) {
    clock_.Advance(absl::Seconds(std::min(left, 10)));
    Report("w", id);
  }
  Report("w", id, report);
  return RunOf(id.run());
}

v1::Campaign Bench::CampaignNow() const {
  return ledger_->Read(
      [](const State& state) { return state.campaigns().at("c"); });
}

v1::Run Bench::RunOf(int id) const {
  return ledger_->Read([&](const State& state) { return state.runs().at(id); });
}

v1::Pr Bench::Shown(int pr) const {
  return ledger_->Read([&](const State& state) {
    return View(state, v1::ROLE_SUBMITTER, clock_.Now()).Of(state.prs().at(pr));
  });
}

v1::Board Bench::BoardOf(v1::Split split) const {
  return ledger_->Read([&](const State& state) {
    return MakeBoard(View(state, v1::ROLE_SUBMITTER, clock_.Now()),
                     state.campaigns().at("c"), split);
  });
}

}  // namespace temper::coordinator
