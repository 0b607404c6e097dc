#include "worker/runner/model/base_weights.h"

#include "gmock/gmock.h"
#include "tests/support/damage.h"
#include "tests/support/testing.h"
#include "tests/worker/runner/tiny_model.h"
#include "worker/runner/model/io/tensor_file.h"

namespace temper::model {
namespace {

bool IsOfMlp(const v1::DecoderShape& /*shape*/, const spec::WeightInfo& info) {
  return info.name.find(".mlp.") != std::string::npos;
}

TEST(BaseWeightsTest, ATensorOfSeveralPiecesArrivesWholeByEveryRoute) {
  const TinyModel model(Json{{"vocab_size", 150'001}});
  const StoredTensors stored = IndexWeights(model.path()).value();
  for (const ops::Placement& placement :
       {ops::Placement(), {.as_gpu = true}, {.type = at::kBFloat16}}) {
    const Weights weights = LoadWeights(model.path(), placement).value();
    for (const Weight& weight : weights.all()) {
      EXPECT_TRUE(weight.value.equal(
          ReadTensor(stored.at(weight.info.name))->to(placement.type)))
          << weight.info.name;
    }
  }
}

TEST(BaseWeightsTest, WhatTrainingChangesNeverComesBackAsTheBase) {
  const TinyModel model;
  const Weights original = model.Load();
  for (const bool room_for_both : {false, true}) {
    BaseWeights base(model.path(), IgnoreProgress, room_for_both);
    const Weights trained = base.Take({}, IsOfMlp).value();
    for (const Weight& weight : trained.all()) {
      if (IsOfMlp({}, weight.info)) weight.value.add_(1);
    }
    const TinyModel saved;
    ASSERT_OK(trained.Save(saved.path(), at::kFloat));
    for (int round = 0; round < 2; ++round) {
      const Weights tuned = base.LoadTuned(saved.path(), {}).value();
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

TEST(BaseWeightsTest, WeightsFromElsewhereShareNothingWithTheBase) {
  const TinyModel model;
  const TinyModel other;
  ASSERT_OK(Weights::Random(model.Load().config(), 2, 1)
                .Save(other.path(), at::kFloat));
  BaseWeights base(model.path());
  ASSERT_OK(base.Get({}));
  EXPECT_TRUE(
      base.LoadTuned(other.path(), {})->head().equal(other.Load().head()));
}

TEST(BaseWeightsTest, ATensorThatIsReadAgainMustBeTheSame) {
  const TinyModel model;
  BaseWeights base(model.path());
  ASSERT_OK(base.Get({}));
  base.Release();
  DamageFile(model.path() / kWeightsFile, FileDamage::kZeroed);
  EXPECT_TRUE(absl::IsDataLoss(base.Get({}).status()));
}

}  // namespace
}  // namespace temper::model
