#include "worker/runner/model/model_cache.h"

#include "gmock/gmock.h"
#include "tests/support/damage.h"
#include "tests/support/testing.h"
#include "tests/worker/runner/tiny_model.h"
#include "worker/runner/model/io/model_file.h"
#include "worker/runner/model/io/tensor_file.h"

namespace temper::model {
namespace {

bool IsOfMlp(const v1::DecoderShape& /*shape*/, const spec::WeightInfo& info) {
  return info.name.find(".mlp.") != std::string::npos;
}

TEST(ModelCacheTest, ATensorOfSeveralPiecesArrivesWholeByEveryRoute) {
  const TinyModel model(Json{{"vocab_size", 150'001}});
  const StoredTensors stored = IndexWeights(model.path()).value();
  for (const ops::Placement& placement :
       {ops::Placement(), {.as_gpu = true}, {.type = at::kBFloat16}}) {
    const Weights weights = model.Load(placement);
    for (const Weight& weight : weights.all()) {
      EXPECT_TRUE(weight.value.equal(
          ReadTensor(stored.at(weight.info.name))->to(placement.type)))
          << weight.info.name;
    }
  }
}

TEST(ModelCacheTest, WhatTrainingChangesNeverComesBackAsTheBase) {
  const TinyModel model;
  const Weights original = model.Load();
  for (const bool room_for_both : {false, true}) {
    ModelCache base(model.path(), IgnoreProgress, room_for_both);
    const Weights trained = base.Take({}, IsOfMlp).value();
    for (const Weight& weight : trained.all()) {
      if (IsOfMlp({}, weight.info)) weight.value.add_(1);
    }
    const TinyModel saved;
    ASSERT_OK(WriteWeights(trained, saved.path(), at::kFloat));
    for (int round = 0; round < 2; ++round) {
      const Weights tuned = base.Load(saved.path(), {}).value();
      const Weights again = base.Get({}).value();
      for (size_t i = 0; i < again.all().size(); ++i) {
        const auto& [info, value, adapter] = again.all()[i];
        EXPECT_TRUE(value.equal(original.all()[i].value)) << info.name;
        EXPECT_TRUE(tuned.all()[i].value.equal(trained.all()[i].value));
        EXPECT_EQ(tuned.all()[i].value.is_same(value), !IsOfMlp({}, info));
      }
    }
  }
}

TEST(ModelCacheTest, TensorsAreCopiedOnlyWhileAnotherHoldsThem) {
  const TinyModel model;
  const std::string name = "model.layers.0.mlp.up_proj.weight";
  ModelCache base(model.path());
  std::optional<Weights> other = base.Get({}).value();
  const void* place = other->Find(name)->value.data_ptr();
  EXPECT_NE(base.Take({}, IsOfMlp)->Find(name)->value.data_ptr(), place);
  other.reset();
  EXPECT_EQ(base.Take({}, IsOfMlp)->Find(name)->value.data_ptr(), place);
}

TEST(ModelCacheTest, WeightsFromElsewhereShareNothingWithTheBase) {
  const TinyModel model;
  const TinyModel other;
  ModelCache random(BaseModel::Random(model.Load().config(), 2, 1));
  ASSERT_OK(WriteWeights(*random.Get({}), other.path(), at::kFloat));
  ModelCache base(model.path());
  ASSERT_OK(base.Get({}));
  EXPECT_TRUE(base.Load(other.path(), {})->head().equal(other.Load().head()));
}

TEST(ModelCacheTest, ATensorThatIsReadAgainMustBeTheSame) {
  const TinyModel model;
  ModelCache base(model.path());
  ASSERT_OK(base.Get({}));
  base.Release();
  DamageFile(model.path() / kWeightsFile, FileDamage::kZeroed);
  EXPECT_TRUE(absl::IsDataLoss(base.Get({}).status()));
}

}  // namespace
}  // namespace temper::model
