#include "common/spec/weight_list.h"

#include "common/spec/campaign_file.h"
#include "common/spec/estimate.h"
#include "google/protobuf/text_format.h"
#include "tests/support/testing.h"

namespace temper::spec {
namespace {

v1::DecoderShape ShapeOf(std::string_view text) {
  v1::DecoderShape shape;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &shape));
  return shape;
}

TEST(WeightListTest, TheEstimateFollowsAnyFamilysListOfTensors) {
  v1::Campaign campaign = DefaultCampaign();
  *campaign.mutable_model()->mutable_shape() = ShapeOf(R"pb(
    layers: 3
    width: 8
    tied_head: true
    tensors {
      before {
        name: "wte"
        shape: [ 100, 8 ]
        module: "embeddings"
      }
      layer_prefix: "h."
      layer {
        name: "fused"
        shape: [ 24, 8 ]
        module: "q_proj"
      }
      layer { name: "ln" shape: 8 module: "norms" }
      head {
        name: "out"
        shape: [ 100, 8 ]
        module: "head"
      }
    })pb");
  const auto weights = ListWeights(campaign.model().shape());
  ASSERT_EQ(weights.size(), 7U);
  EXPECT_EQ(weights[5].name, "h.2.fused");
  const Estimate estimate =
      EstimateRun(campaign, RecipeOf("{lr: 1, steps: 1, lora: {rank: 2}}"), {});
  EXPECT_EQ(estimate.parameters, 800 + 3 * (192 + 8));
  EXPECT_EQ(estimate.trainable, 3 * 2 * (24 + 8));
}

TEST(WeightListTest, ATensorWithNoSizesIsRefused) {
  EXPECT_OK(CheckTensorList({}));
  EXPECT_THAT(CheckTensorList(ShapeOf("layers: 1")),
              IsRefused("needs one to three sizes"));
  EXPECT_THAT(CheckTensorList(
                  ShapeOf("tensors { head { shape: 1 } layer { name: 'x' } }")),
              IsRefused("needs one to three sizes"));
}

}  // namespace
}  // namespace temper::spec
