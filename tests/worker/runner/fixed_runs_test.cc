// The numbers of some fixed runs change only with the trainer's version, or
// with their task's scorer's. Otherwise one board would mix two kinds of
// number.
#include "absl/strings/str_replace.h"
#include "common/base/json_file.h"
#include "common/base/sorted.h"
#include "tests/support/testing.h"
#include "tests/worker/runner/scoped_variable.h"
#include "worker/runner/selftest/example_run.h"
#include "worker/runner/task/task.h"

namespace temper {
namespace {

struct FixedRun {
  const char* name;
  const char* task;
  const char* campaign;  // More keys for its example, or all of them. @ is the
                         // fixtures' folder.
  const char* recipe;
};

constexpr FixedRun kFixedRuns[] = {
    {"game", "matching-game", "options: {panel_items: 12}",
     "{lr: 1e-3, steps: 6, l2_sp: 1e-2, format: {chat: 0.5, documents: 0.5}}"},
    {"anchors", "matching-game", "options: {panel_items: 12}",
     "{lr: 1e-2, steps: 6, kl: 1, replay: 0.2, lora: {rank: 4, dropout: 0.1}}"},
    {"questions", "questions", "  panel_items: 12",
     "{lr: 1e-2, steps: 6, optimizer: muon, modules: mlp}"},
    {"damage", "",
     "task: questions\nmodel: @/data-cases/_model\noptions: {damage_prompts: "
     "3, train: @/data-cases/numbers/train.jsonl, questions: "
     "@/data-cases/numbers/questions.jsonl}",
     "{lr: 1e-3, steps: 3}"},
    {"linearize", "linearize", "",
     "{lr: 3e-3, steps: 6, lora: {rank: 8}, modules: mlp, options: {replaced: "
     "1, matching: 1}}"},
    {"groups", "group-composition", "options: {depth: 8}",
     "{lr: 3e-3, steps: 6, options: {group: s3}}"},
    {"ablation", "ablation", "",
     "{lr: 3e-3, steps: 3, batch_size: 4, options: {routing: on, latent: on, "
     "memory: on}}"},
};

// Processors round differently.
void ExpectSameNumbers(const Json& found, const Json& recorded,
                       const char* advice) {
  const Json ours = found.flatten();
  const Json theirs = recorded.flatten();
  EXPECT_EQ(ours.size(), theirs.size()) << advice;
  for (const auto& [path, value] : theirs.items()) {
    const double right = value;
    EXPECT_NEAR(ours.value(path, NAN * 1.0), right,
                2e-4 * std::max(1.0, std::abs(right)))
        << path << ": " << advice;
  }
}

class FixedRunTest : public testing::TestWithParam<FixedRun> {
 protected:
  v1::Campaign MakeCampaign() const {
    const FixedRun& run = GetParam();
    const std::string keys =
        absl::StrReplaceAll(run.campaign, {{"@", FixturePath("").string()}});
    if (*run.task == '\0') {
      return selftest::InspectedCampaign(keys, folder_.path()).value();
    }
    v1::Campaign campaign =
        selftest::ExampleCampaign(run.task, keys, folder_.path()).value();
    if (campaign.has_model()) {
      // A copy of the practice model, which each processor would pretrain in
      // its own way.
      campaign.mutable_model()->set_name(FixturePath("fixed-runs/model"));
      campaign.mutable_model()->clear_content_hash();
    }
    return campaign;
  }

  TempFolder folder_;
};

// Never change a record of numbers.json. After raising a version, add the one
// that this prints.
TEST_P(FixedRunTest, GivesTheNumbersOfItsVersions) {
  const TempFolder cache;
  const v1::Job job =
      selftest::ExampleJob(MakeCampaign(), GetParam().recipe).value();
  const ScopedVariable variable("TEMPER_CACHE", cache.path());
  const auto result =
      selftest::ExecuteHere(run::RunnerCommand::kRun, job, folder_.path());
  ASSERT_OK(result);
  const v1::Outcome& outcome = result->outcome();
  Json found = {{"trainer", outcome.trainer_version()},
                {"scorer", outcome.scorer_version()},
                {"losses", result->detail().losses()},
                {"metrics", Sorted(outcome.metrics())}};
  found["metrics"].erase("tokens_per_second");
  found["metrics"]["score"] = outcome.score();

  const Json records =
      ReadJsonObject(FixturePath("fixed-runs/numbers.json")).value();
  bool recorded = false;
  for (const Json& record : Member(records, GetParam().name)) {
    if (record["trainer"] != found["trainer"]) continue;
    ExpectSameNumbers(found["losses"], record["losses"],
                      "raise kTrainerVersion");
    if (record["scorer"] != found["scorer"]) continue;
    ExpectSameNumbers(
        found["metrics"], record["metrics"],
        "if the losses are the same, raise the task's scorer_version");
    recorded = true;
  }
  EXPECT_TRUE(recorded) << "add to " << GetParam().name << ": "
                        << DumpJson(found);
}

INSTANTIATE_TEST_SUITE_P(Each, FixedRunTest, testing::ValuesIn(kFixedRuns),
                         [](const auto& each) { return each.param.name; });

TEST(FixedRunsTest, EveryTaskHasOne) {
  for (const task::KnownTask& known : task::RegisteredTasks()) {
    EXPECT_TRUE(std::ranges::any_of(kFixedRuns, [&](const FixedRun& run) {
      return run.task == known.spec.name();
    })) << known.spec.name();
  }
}

}  // namespace
}  // namespace temper
