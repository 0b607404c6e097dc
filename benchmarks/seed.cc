// temper-seed HOME PRS: fills a new home with a campaign of that many PRs,
// whose scores are made up. The real scheduler takes each through its runs;
// only the writes are gathered into large batches.
#include <algorithm>

#include "absl/strings/numbers.h"
#include "absl/time/clock.h"
#include "common/base/home.h"
#include "common/base/random.h"
#include "common/base/status.h"
#include "common/spec/campaign_file.h"
#include "common/spec/recipe_identity.h"
#include "coordinator/schedule/attempt.h"
#include "coordinator/schedule/campaign.h"
#include "coordinator/schedule/fleet.h"
#include "coordinator/schedule/replicates.h"
#include "coordinator/schedule/submission.h"
#include "coordinator/store/store.h"

namespace temper {
namespace {

class Seeder {
 public:
  Seeder(coordinator::Store& store, int prs)
      : store_(store), now_(absl::Now() - absl::Seconds(10) * prs) {}

  absl::Status Open() {
    campaign_.set_name("seeded");
    campaign_.set_secret("made-up");
    campaign_.mutable_model()->set_content_hash("made-up");
    RETURN_IF_ERROR(Do([&](coordinator::Decision& d) {
      return coordinator::OpenCampaign(campaign_, d);
    }));
    return Do([&](coordinator::Decision& d) {
      v1::SyncRequest request;
      request.set_worker("seeder");
      coordinator::NoteWorker(worker_, request, d);
      return absl::OkStatus();
    });
  }

  absl::Status Submit(int number) {
    now_ += absl::Seconds(10);
    v1::Pr pr;
    pr.set_campaign(campaign_.name());
    pr.set_author(absl::StrCat("agent-", number % 8));
    v1::Recipe& recipe = *pr.mutable_recipe() = spec::DefaultRecipe();
    recipe.set_title(absl::StrCat("Made-up recipe ", number,
                                  ", with a title of the usual length"));
    recipe.set_hypothesis(std::string(200, 'h'));
    recipe.set_lr(number * 1e-7);
    recipe.set_steps(1000);
    pr.set_hash(spec::RecipeHash(recipe));
    RETURN_IF_ERROR(Do([&](coordinator::Decision& d) {
      return coordinator::SubmitPr(pr, d).status();
    }));
    return Work();
  }

  absl::Status Replicate() {
    RETURN_IF_ERROR(Do([&](coordinator::Decision& d) {
      coordinator::PlanReplicates(state_.campaigns().begin()->second, d);
      return absl::OkStatus();
    }));
    RETURN_IF_ERROR(Work());
    return store_.Commit(std::exchange(batch_, {}));
  }

 private:
  absl::Status Do(
      const std::function<absl::Status(coordinator::Decision&)>& decide) {
    coordinator::Decision decision(state_, policy_, now_);
    RETURN_IF_ERROR(decide(decision));
    coordinator::Change& change = decision.change;
    state_.Apply(change);
    std::ranges::move(change.campaigns, std::back_inserter(batch_.campaigns));
    std::ranges::move(change.prs, std::back_inserter(batch_.prs));
    std::ranges::move(change.runs, std::back_inserter(batch_.runs));
    std::ranges::move(change.events, std::back_inserter(batch_.events));
    batch_.details.merge(change.details);
    return absl::OkStatus();
  }

  v1::Result MakeUp(const v1::Run& run) {
    Random recipe(run.pr());
    const double boldness = recipe.Uniform();
    const double accuracy = 0.25 + 0.6 * boldness + 0.08 * recipe.Normal() +
                            0.06 * random_.Normal();
    const double retention = 0.9 - 0.7 * boldness * boldness +
                             0.08 * recipe.Normal() + 0.06 * random_.Normal();
    v1::Result result;
    v1::Outcome& outcome = *result.mutable_outcome();
    auto& metrics = *outcome.mutable_metrics();
    for (const v1::MetricSpec& metric : campaign_.task().metrics()) {
      metrics[metric.name()] = random_.Uniform();
    }
    metrics["test_acc"] = std::clamp(accuracy, 0.0, 1.0);
    metrics["retention"] = std::clamp(retention, 0.0, 1.0);
    outcome.set_score(metrics["test_acc"] * metrics["retention"]);
    outcome.set_scorer_version(campaign_.task().scorer_version());
    outcome.set_seconds(1);
    return result;
  }

  absl::Status Work() {
    while (!state_.queue().empty()) {
      int id = 0;
      RETURN_IF_ERROR(Do([&](coordinator::Decision& d) {
        id = coordinator::GrantAttempt("seeder", d);
        return id != 0 ? absl::OkStatus()
                       : absl::InternalError("a queued run cannot start");
      }));
      v1::Report report;
      report.mutable_attempt()->set_run(id);
      report.mutable_attempt()->set_number(1);
      *report.mutable_result() = MakeUp(state_.runs().at(id));
      RETURN_IF_ERROR(Do([&](coordinator::Decision& d) {
        coordinator::AcceptReport(worker_, "seeder", report, d);
        return absl::OkStatus();
      }));
    }
    return absl::OkStatus();
  }

  coordinator::Store& store_;
  absl::Time now_;
  coordinator::State state_;
  coordinator::Change batch_;
  Random random_{1};
  v1::Campaign campaign_ = spec::DefaultCampaign();
  const coordinator::Policy policy_;
  const coordinator::Caller worker_ = {"worker", v1::ROLE_HELDOUT_WORKER};
};

absl::Status Seed(const Path& home, int prs) {
  RETURN_IF_ERROR(RequireUnused(home));
  ASSIGN_OR_RETURN(const auto store,
                   coordinator::Store::Open(home / kStoreFolder));
  Seeder seeder(*store, prs);
  RETURN_IF_ERROR(seeder.Open());
  for (int number = 1; number <= prs; ++number) {
    RETURN_IF_ERROR(seeder.Submit(number));
    if (number % 500 == 0 || number == prs) RETURN_IF_ERROR(seeder.Replicate());
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace temper

int main(int argc, char** argv) {
  int prs = 0;
  return temper::ReportExit(
      "temper-seed", argc == 3 && absl::SimpleAtoi(argv[2], &prs)
                         ? temper::Seed(argv[1], prs)
                         : temper::BadInput("usage: temper-seed HOME PRS"));
}
