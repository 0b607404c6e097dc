// What a runner does when a file that it keeps on disk has gone bad.
#include <optional>
#include <stdexcept>

#include "ATen/Parallel.h"
#include "common/run/cache.h"
#include "common/run/folder_checksums.h"
#include "common/run/run_folder.h"
#include "tests/support/damage.h"
#include "tests/worker/runner/scoped_variable.h"
#include "tests/worker/runner/training.h"
#include "worker/runner/commands/execute.h"
#include "worker/runner/commands/locate_model.h"
#include "worker/runner/model/io/model_folder.h"
#include "worker/runner/model/io/safetensors.h"
#include "worker/runner/practice/practice_model.h"
#include "worker/runner/selftest/example_run.h"
#include "worker/runner/task/task.h"
#include "worker/runner/train/rows/transcripts.h"

namespace temper::commands {
namespace {

using run::RunnerCommand;
using testing::ElementsAre;
using testing::HasSubstr;

// Replaces `to` with a copy of this machine's practice model.
void CopyPracticeModel(const Path& to) {
  RemoveAll(to);
  std::filesystem::copy(
      practice::EnsurePracticeModel(CacheFolder(), IgnoreProgress).value(), to);
}

class PracticeCacheTest : public testing::Test {
 protected:
  PracticeCacheTest() { CopyPracticeModel(folder_); }

  // Stops at the first step of pretraining, which takes long.
  bool StartsToPretrain(const std::string& expected_hash) const {
    const int threads = at::get_num_threads();
    const auto stop = [](const Progress&) { throw std::runtime_error("stop"); };
    try {
      EXPECT_OK(
          practice::EnsurePracticeModel(cache_.path(), stop, expected_hash));
      return false;
    } catch (const std::runtime_error&) {
      at::set_num_threads(threads);
      return true;
    }
  }

  std::string HashOfModelFor(const std::string& expected_hash) const {
    return model::ContentHash(practice::EnsurePracticeModel(
                                  cache_.path(), IgnoreProgress, expected_hash)
                                  .value())
        .value();
  }

  TempFolder cache_;
  Path folder_ = cache_.path() / "practice-1";
};

TEST_F(PracticeCacheTest, ADamagedModelIsPretrainedAgain) {
  const std::string hash = model::ContentHash(folder_).value();
  EXPECT_FALSE(StartsToPretrain(""));
  for (const FileDamage damage : kEveryFileDamage) {
    for (const char* file : {"chat_template.jinja", "model.safetensors"}) {
      CopyPracticeModel(folder_);
      DamageFile(folder_ / file, damage);
      EXPECT_THAT(run::DamagedCacheFiles(cache_.path()),
                  ElementsAre(HasSubstr(file)));
      EXPECT_TRUE(StartsToPretrain(""));
      EXPECT_TRUE(StartsToPretrain(hash));
    }
  }
  EXPECT_EQ(HashOfModelFor(hash), hash);
  EXPECT_THAT(run::DamagedCacheFiles(cache_.path()), ElementsAre());
}

TEST_F(PracticeCacheTest, ACampaignsHashVouchesForACopyWithoutChecksums) {
  RemoveAll(folder_ / run::kChecksumsFile);
  EXPECT_TRUE(StartsToPretrain(""));
  EXPECT_FALSE(StartsToPretrain(model::ContentHash(folder_).value()));
}

TEST(TranscriptCacheTest, DamagedOrUncheckedTranscriptsAreGeneratedAgain) {
  const TempFolder cache;
  const ScopedVariable variable("TEMPER_CACHE", cache.path());
  const TinyModel model;
  v1::Anchor anchor;
  anchor.add_prompts("a b");
  anchor.add_prompts("c");
  anchor.set_max_tokens(8);
  bool generated = false;
  const auto load = [&] {
    generated = false;
    const auto transcripts = train::LoadTranscripts(
        {anchor, {}, model.path(), "hash"}, model.Load(),
        [&](const Progress& progress) { generated |= progress.total > 0; });
    std::vector<text::Tokens> tokens;
    for (const auto& row : transcripts.value()) tokens.push_back(row.tokens);
    return tokens;
  };
  const std::vector<text::Tokens> right = load();
  EXPECT_TRUE(generated);
  EXPECT_EQ(load(), right);
  EXPECT_FALSE(generated);
  const Path folder = cache.path() / "transcripts" /
                      ListFolder(cache.path() / "transcripts").at(0);
  for (const FileDamage damage : kEveryFileDamage) {
    DamageFile(folder / "tokens.json", damage);
    EXPECT_EQ(run::DamagedCacheFiles(cache.path()).size(), 1U);
    EXPECT_EQ(load(), right);
  }
  for (const bool has_checksums : {true, false}) {
    ASSERT_OK(WriteFile(folder / "tokens.json", R"({"transcripts": [[5]]})"));
    if (!has_checksums) RemoveAll(folder / run::kChecksumsFile);
    EXPECT_EQ(load(), right);
  }
}

TEST(LocateModelTest, EveryRankGetsWhatTheFirstFound) {
  const TinyModel tiny;
  v1::BaseModel model;
  model.set_name(tiny.path());
  OnRanks(3, [&](ranks::Collective& ranks) {
    const auto found =
        LocateModel(model, hub::ModelFiles::kWeights, ranks, IgnoreProgress);
    EXPECT_EQ(found.value().folder, tiny.path());
    EXPECT_EQ(found->content_hash, model::ContentHash(tiny.path()).value());
  });
}

// Runs on a copy of the practice model, which the campaign names by its folder.
class DamagedRunTest : public testing::Test {
 protected:
  DamagedRunTest() {
    const v1::Campaign campaign =
        selftest::ExampleCampaign("matching-game", "options: {panel_items: 8}",
                                  root_.path())
            .value();
    job_ = selftest::ExampleJob(
               campaign, "{lr: 1e-2, steps: 4, lora: {rank: 2}, eval_at: [2]}")
               .value();
    job_.mutable_campaign()->mutable_model()->set_name(model_);
    Reset();
  }

  void Reset() const {
    CopyPracticeModel(model_);
    RemoveAll(run_);
    ASSERT_OK(MakeFolder(run_));
  }

  v1::Result Do(RunnerCommand command,
                const ProgressFn& progress = IgnoreProgress) const {
    return Execute(command, {task::RegisteredTasks(),
                             job_,
                             run_,
                             {},
                             *ranks::SingleRank(),
                             progress,
                             checkpoints_,
                             {}});
  }

  // A whole run, in which `file` goes bad at the first report of `stage` that
  // finds it.
  v1::Result RunAndDamage(std::string_view stage, const Path& file,
                          FileDamage damage) const {
    bool done = false;
    return Do(RunnerCommand::kRun, [&](const Progress& progress) {
      if (progress.stage != stage || !Exists(file)) return;
      if (!std::exchange(done, true)) DamageFile(file, damage);
    });
  }

  static void ExpectFleetsFault(const v1::Result& result, const Path& named) {
    EXPECT_EQ(result.outcome().failure(), v1::FAILURE_INFRASTRUCTURE);
    EXPECT_THAT(result.outcome().reason(), HasSubstr(named.string()));
    EXPECT_FALSE(result.outcome().has_score());
  }

  TempFolder root_;
  Path model_ = root_.path() / "model";
  Path run_ = root_.path() / "run";
  Path checkpoints_ = run_ / run::kCheckpointsFolder;
  Path rows_ = run_ / "rows.jsonl";
  Path adapter_ = run_ / "weights/adapter_model.safetensors";
  Path snapshot_ = checkpoints_ / "snapshot-2/adapter_model.safetensors";
  v1::Job job_;
};

TEST_F(DamagedRunTest, AModelFolderIsCheckedBeforeARun) {
  for (const FileDamage damage : kEveryFileDamage) {
    for (const char* file : {"config.json", "model.safetensors"}) {
      Reset();
      DamageFile(model_ / file, damage);
      ExpectFleetsFault(Do(RunnerCommand::kRun), model_);
    }
  }
}

TEST_F(DamagedRunTest, AStageRefusesWhatTheOneBeforeDidNotWrite) {
  for (const FileDamage damage : kEveryFileDamage) {
    Reset();
    Do(RunnerCommand::kPrepare);
    Do(RunnerCommand::kTrain);
    EXPECT_TRUE(Do(RunnerCommand::kScore).outcome().has_score());
    for (const Path& file : {snapshot_, adapter_}) {
      DamageFile(file, damage);
      ExpectFleetsFault(Do(RunnerCommand::kScore), file);
    }
    DamageFile(rows_, damage);
    ExpectFleetsFault(Do(RunnerCommand::kTrain), rows_);
  }
}

TEST_F(DamagedRunTest, DamageDuringARunIsNeitherScoredNorTheRecipesFault) {
  for (const FileDamage damage : kEveryFileDamage) {
    Reset();
    ExpectFleetsFault(
        RunAndDamage("train", model_ / model::kWeightsFile, damage), model_);
    Reset();
    ExpectFleetsFault(RunAndDamage("load", rows_, damage), rows_);
    Reset();
    ExpectFleetsFault(RunAndDamage("load", adapter_, damage),
                      adapter_.parent_path());
  }
}

TEST_F(DamagedRunTest, CheckpointsThatMayRestOnDamagedRowsAreDropped) {
  ExpectFleetsFault(RunAndDamage("train", rows_, FileDamage::kZeroed), rows_);
  EXPECT_THAT(ListFolder(checkpoints_), ElementsAre("snapshot-2"));
}

TEST_F(DamagedRunTest, ARunWithADamagedSnapshotStartsAgainInsteadOfResuming) {
  bool resumed = false;
  const auto curve = [&] {
    resumed = false;
    const v1::Result result =
        Do(RunnerCommand::kRun, [&](const Progress& progress) {
          resumed |= progress.stage == "resume";
        });
    return result.detail().curve().at(2).metrics().at("weight_drift");
  };
  const double right = curve();
  EXPECT_EQ(curve(), right);
  EXPECT_TRUE(resumed);
  for (const FileDamage damage : kEveryFileDamage) {
    DamageFile(snapshot_, damage);
    EXPECT_EQ(curve(), right);
    EXPECT_FALSE(resumed);
  }
}

}  // namespace
}  // namespace temper::commands
