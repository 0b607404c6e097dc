#include "tests/support/damage.h"
#include "tests/worker/runner/training.h"

namespace temper::train {
namespace {

using testing::ElementsAre;

class CheckpointTest : public testing::Test {
 protected:
  struct Ending {
    int first_step = 0;  // The first that this attempt took, from 1.
    ops::Tensors values;
    std::vector<double> losses;
  };

  // Trains a fresh copy of the model, dying after step `last` if that comes.
  Ending Attempt(const Path& checkpoints, int last, int count = 1) const {
    Ending ending;
    OnRanks(count, [&](ranks::Collective& ranks) {
      LanguageObjective objective = MakeObjective(model_, recipe_);
      const auto after_step = [&](int step) {
        if (ranks.rank() == 0 && ending.first_step == 0) {
          ending.first_step = step;
        }
        return step == last ? absl::AbortedError("killed") : absl::OkStatus();
      };
      const auto training = Train(objective, recipe_, ranks,
                                  {.after_step = after_step,
                                   .checkpoints = checkpoints,
                                   .checkpoint_every = {}});
      if (ranks.rank() != 0 || !training.ok()) return;
      ending.values = TrainedValues(objective);
      ending.losses = training->losses;
    });
    return ending;
  }

  static void ExpectSame(const Ending& a, const Ending& b,
                         double tolerance = 0) {
    ASSERT_EQ(a.losses.size(), 6U);
    EXPECT_THAT(a.losses,
                testing::Pointwise(testing::DoubleNear(tolerance), b.losses));
    for (size_t i = 0; i < a.values.size(); ++i) {
      EXPECT_LE(MaxDifference(a.values[i], b.values.at(i)), tolerance);
    }
  }

  static constexpr int kNever = -1;
  TinyModel model_;
  v1::Recipe recipe_ = RecipeOf("{lr: 1e-2, steps: 6, l2_sp: 1}");
};

TEST_F(CheckpointTest,
       EveryOptimizerResumesBitForBitWithL2SpStillPullingToTheBase) {
  for (const char* method : {"kl: 1", "optimizer: muon", "precision: bf16",
                             "lora: {rank: 2, dropout: 0.2}",
                             "lora: {rank: 2}, optimizer: riemannion"}) {
    SCOPED_TRACE(method);
    recipe_ =
        RecipeOf(absl::StrCat("{lr: 1e-2, steps: 6, l2_sp: 1, ", method, "}"));
    const TempFolder folder;
    Attempt(folder.path(), 4);
    const Ending resumed = Attempt(folder.path(), kNever);
    EXPECT_EQ(resumed.first_step, 4);
    ExpectSame(resumed, Attempt({}, kNever));
  }
}

TEST_F(CheckpointTest, TrainingGoesOnWhereNoneCanBeWritten) {
  const TempFolder folder;
  ExpectSame(Attempt(folder.Write("not-a-folder", ""), kNever, 2),
             Attempt({}, kNever, 2));
}

TEST_F(CheckpointTest, AnotherNumberOfRanksCanGoOn) {
  const TempFolder folder;
  Attempt(folder.path(), 4, 3);
  const Ending resumed = Attempt(folder.path(), kNever, 2);
  EXPECT_EQ(resumed.first_step, 4);
  ExpectSame(resumed, Attempt({}, kNever), 1e-4);
}

TEST_F(CheckpointTest, ADamagedCheckpointIsNotResumed) {
  const Ending whole = Attempt({}, kNever, 2);
  for (const FileDamage damage : kEveryFileDamage) {
    for (const char* file :
         {"rank-1.safetensors", "result.json", "checksums.json"}) {
      SCOPED_TRACE(file);
      const TempFolder folder;
      Attempt(folder.path(), 4, 2);
      DamageFile(folder.path() / "step-000000003" / file, damage);
      const Ending again = Attempt(folder.path(), kNever, 2);
      EXPECT_EQ(again.first_step, 1);
      ExpectSame(again, whole);
    }
  }
}

// Lays out what a kill would leave after each file of the checkpoint of step 3.
TEST_F(CheckpointTest, AKillAfterAnyFileLeavesTheLastWholeCheckpoint) {
  const Ending whole = Attempt({}, kNever, 2);
  const TempFolder later;
  Attempt(later.path(), 4, 2);
  const Path third = later.path() / "step-000000003";
  const std::vector<std::string> files = ListFolder(third);
  ASSERT_EQ(files.size(), 4U);
  for (size_t written = 0; written <= files.size() + 1; ++written) {
    SCOPED_TRACE(written);
    const bool renamed = written > files.size();
    const TempFolder folder;
    Attempt(folder.path(), 3, 2);
    const Path unfinished = renamed ? third.filename() : "partial";
    for (size_t i = 0; i < std::min(written + 1, files.size()); ++i) {
      const std::string bytes = ReadFile(third / files[i]).value();
      folder.Write(unfinished / files[i],
                   i < written ? bytes : bytes.substr(0, bytes.size() / 2));
    }
    const Ending resumed = Attempt(folder.path(), kNever, 2);
    EXPECT_EQ(resumed.first_step, renamed ? 4 : 3);
    ExpectSame(resumed, whole);
    EXPECT_THAT(ListFolder(folder.path()), ElementsAre("step-000000005"));
  }
}

}  // namespace
}  // namespace temper::train
