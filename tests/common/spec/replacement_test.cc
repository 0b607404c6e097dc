#include "common/spec/replacement.h"

#include "common/spec/estimate.h"
#include "common/spec/llama_tensors.h"
#include "common/spec/recipe_file.h"
#include "common/spec/task_options.h"
#include "tests/support/testing.h"

namespace temper::spec {
namespace {

using testing::ElementsAre;

class ReplacementTest : public testing::Test {
 protected:
  ReplacementTest() {
    *campaign_.mutable_task() = FindTask(BuiltInTasks(), "linearize").value();
    v1::DecoderShape& shape = *campaign_.mutable_model()->mutable_shape();
    shape.set_layers(4);
    shape.set_width(8);
    shape.set_mlp_width(16);
    shape.set_heads(2);
    shape.set_key_value_heads(1);
    shape.set_head_width(4);
    shape.set_vocabulary(100);
    *shape.mutable_tensors() = LlamaTensors(shape);
  }

  absl::StatusOr<v1::Recipe> With(const std::string& keys) const {
    return ParseRecipe(FileOf("lr: 1\nsteps: 1\n" + keys), {}, campaign_);
  }

  std::vector<int> LayersOf(const std::string& keys) const {
    return ReplacedLayers(campaign_.task(), With(keys).value(),
                          campaign_.model().shape());
  }

  int64_t Trainable(const std::string& keys) const {
    return EstimateRun(campaign_, With(keys).value(), {}).trainable;
  }

  v1::Campaign campaign_;
};

TEST_F(ReplacementTest, LayersAreSpreadEvenlyUnlessTheyAreNamed) {
  EXPECT_THAT(SpreadLayers(6, 30), ElementsAre(2, 7, 12, 17, 22, 27));
  EXPECT_THAT(LayersOf(""), ElementsAre(2));
  EXPECT_THAT(LayersOf("options: {replaced: 4}"), ElementsAre(0, 1, 2, 3));
  EXPECT_THAT(LayersOf("options: {replaced: 2}\nlayers: 3, 0"),
              ElementsAre(0, 3));
}

TEST_F(ReplacementTest, ARecipeThatCouldNotRunIsRefusedWithItsLine) {
  EXPECT_THAT(With("options: {replaced: 5}"),
              IsRefused(":3: replaced: is 5, and the model has 4 layers"));
  EXPECT_THAT(With("layers: 0-1"),
              IsRefused(":3: layers: names 2, and options.replaced is 1"));
  EXPECT_THAT(With("modules: mlp"),
              IsRefused(":3: modules: only the new layers train"));
}

TEST_F(ReplacementTest, TheEstimateCountsOnlyNewLayersAndTheirAdapters) {
  // Five projections, four biases, two gates, two rates and a norm.
  constexpr int kLayer = 5 * 64 + 4 * 8 + 2 * 16 + 2 * 2 + 4;
  EXPECT_EQ(Trainable(""), kLayer);
  EXPECT_EQ(Trainable("options: {replaced: 3}"), 3 * kLayer);
  // Layer 2 is new: its MLP and layer 3's are adapted, and only 3's attention.
  EXPECT_EQ(Trainable("lora: {rank: 1}\nmodules: [up_proj, q_proj]"),
            kLayer + 2 * (16 + 8) + (8 + 8));
}

}  // namespace
}  // namespace temper::spec
