#include "common/base/resources.h"
#include "common/spec/campaign_file.h"
#include "common/spec/estimate.h"
#include "common/spec/llama_tensors.h"
#include "coordinator/schedule/submission.h"
#include "tests/coordinator/bench.h"

namespace temper::coordinator {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// Qwen2.5-14B on four GPUs.
v1::Campaign LargeCampaign() {
  v1::Campaign campaign = spec::DefaultCampaign();
  campaign.set_gpus(4);
  v1::DecoderShape& shape = *campaign.mutable_model()->mutable_shape();
  shape.set_layers(48);
  shape.set_width(5120);
  shape.set_mlp_width(13824);
  shape.set_heads(40);
  shape.set_key_value_heads(8);
  shape.set_head_width(128);
  shape.set_vocabulary(152064);
  shape.set_qkv_bias(true);
  *shape.mutable_tensors() = spec::LlamaTensors(shape);
  return campaign;
}

v1::Machine FourCards(double gigabytes) {
  v1::Machine machine;
  for (int i = 0; i < 4; ++i) {
    machine.add_gpus()->set_memory_bytes(gigabytes * 1e9);
  }
  return machine;
}

TEST(EstimateTest, EveryPublishedRecipeFitsFourH200s) {
  int recipes = 0;
  for (const auto& [path, content] : AllResources()) {
    if (!path.starts_with("examples/matching-game/published/") ||
        path.ends_with("campaign.yaml")) {
      continue;
    }
    ++recipes;
    const v1::Recipe recipe = RecipeOf(content);
    const auto layout = spec::FitRun(LargeCampaign(), recipe, FourCards(141));
    ASSERT_TRUE(layout) << path;
    // Master weights, with moments in fp32, need more than one card.
    EXPECT_EQ(layout->gpus == 1,
              recipe.has_lora() || recipe.precision() == "bf16")
        << path;
  }
  EXPECT_EQ(recipes, 8);
}

TEST(EstimateTest, NoActivationsAreKeptBelowTheLowestLayerThatTrains) {
  const auto bytes = [](const char* layer) {
    return spec::EstimateRun(
               LargeCampaign(),
               RecipeOf(absl::StrCat(
                   "{lr: 1, steps: 1, batch_size: 128, modules: mlp, layers: ",
                   layer, "}")),
               {.gpus = 1, .tokens = 8192})
        .memory_bytes;
  };
  EXPECT_GT(bytes("0") - bytes("47"), 5e9);
}

TEST(EstimateTest, AUsersRowsAreTakenToFillEveryMicroBatch) {
  v1::Campaign own = LargeCampaign();
  (*own.mutable_options())["train"].mutable_data()->set_name("rows.jsonl");
  const auto bytes = [](const v1::Campaign& campaign, int rows) {
    return spec::EstimateRun(campaign,
                             RecipeOf(absl::StrCat(
                                 "{lr: 1, steps: 1, batch_size: ", rows, "}")),
                             {.gpus = 1})
        .memory_bytes;
  };
  EXPECT_LT(bytes(LargeCampaign(), 4), bytes(LargeCampaign(), 1000));
  EXPECT_EQ(bytes(own, 4), bytes(LargeCampaign(), 1000));
}

TEST(EstimateTest, InFp32DropoutKeepsAnInputForEachAdapter) {
  v1::Campaign campaign = LargeCampaign();
  campaign.set_compute("fp32");
  const auto bytes = [&](const char* dropout) {
    return spec::EstimateRun(
               campaign,
               RecipeOf(absl::StrCat(
                   "{lr: 1, steps: 1, replay: 0.1, lora: {rank: 32, dropout: ",
                   dropout, "}}")),
               {.gpus = 1})
        .memory_bytes;
  };
  // 2,048 tokens, 48 layers, seven inputs, and a byte of mask beside each
  // float.
  EXPECT_GE(bytes("0.05") - bytes("0"),
            int64_t{2048} * 48 * (6 * 5120 + 13824) * 5);
}

TEST(EstimateTest, AMicroBatchGrowsWithTheMemoryThatIsLeft) {
  const v1::Recipe recipe =
      RecipeOf("{lr: 1, steps: 1, replay: 0.1, lora: {rank: 32}}");
  const auto tokens = [&](double bytes, bool recompute) {
    return spec::FitMicroBatch(LargeCampaign(), recipe, {1, recompute}, bytes);
  };
  EXPECT_EQ(tokens(48e9, false), 2048);
  EXPECT_GT(tokens(85e9, false), 4200);
  EXPECT_GT(tokens(141e9, false), 2 * tokens(85e9, false));
  EXPECT_EQ(tokens(85e9, true), 16'384);
}

TEST(EstimateTest, TheWinnerCanHoldEveryGradientOnH200sButNotOnH100s) {
  const v1::Recipe winner = RecipeOf(ResourceAt(
      "examples/matching-game/published/140-mlp-anchored-master.yaml"));
  const int64_t bytes = spec::EstimateRun(LargeCampaign(), winner,
                                          {.gpus = 4, .reduce_once = true})
                            .memory_bytes;
  EXPECT_LT(bytes, 141e9);
  EXPECT_GT(bytes, 85e9);
}

using ComputeTest = Bench;

TEST_F(ComputeTest, ABoardNeverTakesAScoreInAnotherType) {
  v1::Campaign campaign = spec::DefaultCampaign();
  campaign.set_compute("bf16");
  Open(campaign);
  const v1::Machine machine;
  for (const auto& [compute, state] : {std::pair("fp32", v1::RUN_STATE_QUEUED),
                                       {"", v1::RUN_STATE_QUEUED},
                                       {"bf16", v1::RUN_STATE_SCORED}}) {
    const v1::AttemptId id = Grant("w", machine);
    v1::Report report;
    *report.mutable_result() = Scored(0.5);
    report.mutable_result()->mutable_outcome()->set_compute(compute);
    Report("w", id, report);
    EXPECT_EQ(RunOf(id.run()).state(), state) << compute;
  }
}

class PlacementTest : public Bench {
 protected:
  static constexpr const char* kFull = "{lr: 1, steps: 1, l2_sp: 1}";

  PlacementTest() {
    Open(LargeCampaign());
    for (int split = 0; split < 2; ++split) Finish(Next());
  }

  void SubmitLora() {
    ASSERT_OK(Submit(
        absl::StrCat("{lr: 1, lora: {rank: 32}, steps: ", ++steps_, "}")));
  }

  v1::Run Next() {
    const int id = Grant("w", machine_).run();
    return id == 0 ? v1::Run() : RunOf(id);
  }

  void Finish(const v1::Run& run) {
    v1::AttemptId id;
    id.set_run(run.id());
    id.set_number(run.attempt().number());
    v1::Report report;
    *report.mutable_result() = Scored(0.5);
    Report("w", id, report);
  }

  v1::Machine machine_ = FourCards(120);
  int steps_ = 0;
};

TEST_F(PlacementTest, FourCardsTakeFourLoraRuns) {
  for (int i = 0; i < 5; ++i) SubmitLora();
  for (int gpu = 0; gpu < 4; ++gpu) {
    EXPECT_THAT(Next().attempt().gpus(), ElementsAre(gpu));
  }
  EXPECT_EQ(Next().id(), 0);
}

TEST_F(PlacementTest, SmallRunsDoNotStarveALargeOne) {
  SubmitLora();
  ASSERT_OK(Submit(kFull));
  SubmitLora();
  for (int split = 0; split < 2; ++split) {
    const v1::Run small = Next();
    EXPECT_EQ(small.pr(), 1);
    EXPECT_EQ(Next().id(), 0);
    Finish(small);
  }
  const v1::Run large = Next();
  EXPECT_EQ(large.pr(), 2);
  EXPECT_THAT(large.attempt().gpus(), ElementsAre(0, 1, 2, 3));
}

TEST_F(PlacementTest, ARunThatFitsNowhereSaysSoUntilAnAdminPlacesIt) {
  machine_ = FourCards(80);
  ASSERT_OK(Submit(kFull));
  SubmitLora();
  EXPECT_EQ(Next().pr(), 2);
  EXPECT_THAT(Shown(1).runs(0).waiting_for(),
              HasSubstr("GB on each of 4 GPUs"));
  ASSERT_OK(ledger_->Update([](Decision& d) {
    return PlacePr(d.state.campaigns().at("c"), 1, 3, d);
  }));
  for (int split = 0; split < 2; ++split) {
    const v1::Run placed = Next();
    EXPECT_THAT(placed.attempt().gpus(), ElementsAre(1, 2, 3));
    Finish(placed);
  }
}

}  // namespace
}  // namespace temper::coordinator
