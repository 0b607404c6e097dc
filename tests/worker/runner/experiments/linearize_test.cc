#include <algorithm>
#include <cstdint>
#include <vector>

#include "ATen/ops/stack.h"
#include "common/spec/replacement.h"
#include "common/spec/task_options.h"
#include "gmock/gmock.h"
#include "tests/worker/runner/tiny_model.h"
#include "worker/runner/experiments/linearize/gated_layers.h"
#include "worker/runner/model/decoder.h"
#include "worker/runner/model/delta_rule.h"
#include "worker/runner/model/named_tensors.h"
#include "worker/runner/model/prefix_tree.h"
#include "worker/runner/model/weights.h"
#include "worker/runner/text/rows.h"
#include "worker/runner/train/objective.h"

namespace temper::experiments {
namespace {

using at::Tensor;

model::DeltaResult Recurrence(const model::DeltaSteps& steps) {
  Tensor state = steps.keys.new_zeros(
      {steps.keys.size(0), steps.keys.size(2), steps.values.size(2)});
  std::vector<Tensor> outputs;
  for (int64_t t = 0; t < steps.keys.size(1); ++t) {
    const auto row = [&](const Tensor& all) {
      return all.select(1, t).view({all.size(0), 1, -1});
    };
    if (steps.log_alpha.defined()) {
      state = state.mul(row(steps.log_alpha).exp());
    }
    state =
        state.add(row(steps.keys)
                      .mT()
                      .bmm(row(steps.values).sub(row(steps.keys).bmm(state)))
                      .mul(row(steps.beta)));
    outputs.push_back(row(steps.queries).bmm(state).squeeze(1));
  }
  return {state, at::stack(outputs, 1)};
}

TEST(DeltaRuleTest, ChunksMatchTheRecurrenceInValuesAndGradients) {
  double worst = 0;
  // Without decay, beta reaches 2 as in the composer. A rate of 300 forgets all
  // at once.
  for (const double rate : {0.0, 0.1, 300.0}) {
    for (const int64_t length : {1, 31, 32, 100}) {
      const auto results = [&](const auto& rule) {
        model::NamedTensors t(ops::Placement{}, length);
        for (const char* name : {"k", "q"}) {
          t.AddNormal(name, {3, length, 8}, 1);
        }
        t.AddNormal("v", {3, length, 5}, 1);
        for (const char* name : {"beta", "alpha"}) {
          t.AddNormal(name, {3, length}, 2);
        }
        const model::DeltaResult result = rule(model::DeltaSteps{
            model::L2Normalize(t["k"]), t["v"],
            t["beta"].sigmoid().mul(rate == 0 ? 2 : 1),
            rate == 0 ? Tensor() : t["alpha"].sigmoid().pow(4).mul(-rate),
            model::L2Normalize(t["q"])});
        result.outputs.sin().sum().add(result.state.sin().sum()).backward();
        std::vector<Tensor> all = {result.outputs, result.state};
        for (const model::Parameter& parameter : t.parameters()) {
          const Tensor& value = parameter.values[0];
          all.push_back(value.grad().defined() ? value.grad() : value.mul(0));
        }
        return all;
      };
      const std::vector<Tensor> chunked =
          results([](const model::DeltaSteps& steps) {
            return model::DeltaRule(steps);
          });
      const std::vector<Tensor> plain = results(Recurrence);
      for (size_t i = 0; i < plain.size(); ++i) {
        EXPECT_LT(MaxDifference(chunked[i], plain[i]), 1e-4)
            << rate << " " << length << " " << i;
        worst = std::max(worst, MaxDifference(chunked[i], plain[i]));
      }
    }
  }
  RecordProperty("worst", testing::PrintToString(worst));
}

TEST(LinearizeTest, TheEstimateListsTheTensorsThatANewLayerHas) {
  const model::Weights teacher = TinyModel().Load();
  model::NamedTensors tensors(ops::Placement{});
  linearize::AddGatedLayer(teacher, 1, tensors);
  const auto listed = spec::ListNewWeights(
      spec::FindTask(spec::BuiltInTasks(), "linearize").value(),
      teacher.config().shape, 1);
  EXPECT_EQ(listed.size(), tensors.parameters().size());
  for (const spec::WeightInfo& weight : listed) {
    ASSERT_TRUE(tensors.contains(weight.name)) << weight.name;
    EXPECT_EQ(tensors[weight.name].sizes().vec(), weight.shape) << weight.name;
  }
}

TEST(LinearizeTest, AHybridGivesTheSameOnATreeAsOnEachSequence) {
  const model::Weights teacher = TinyModel().Load();
  model::NamedTensors tensors(ops::Placement{}, 1);
  EXPECT_LT(
      MaxDifference(AllLogits(linearize::Hybrid(teacher, tensors), {5, 6, 7}),
                    AllLogits(teacher, {5, 6, 7})),
      1e-5);
  linearize::AddGatedLayer(teacher, 0, tensors);
  const model::Weights hybrid = linearize::Hybrid(teacher, tensors);
  EXPECT_GT(MaxDifference(AllLogits(hybrid, {5, 6, 7}),
                          AllLogits(teacher, {5, 6, 7})),
            1e-2);

  const std::vector<text::Sequence> sequences = {
      {{5, 6, 7, 8, 9}}, {{5, 6, 10, 11}}, {{12, 6, 7}}, {{5, 6, 7}}};
  const model::PrefixTree tree = model::PackTrees(sequences, 100)[0];
  const Tensor logits = model::Logits(hybrid, tree);
  for (const model::PrefixTree::Target& target : tree.targets) {
    const Tensor alone = AllLogits(hybrid, sequences[target.sequence].tokens);
    EXPECT_LT(MaxDifference(logits[target.read],
                            alone[tree.positions[tree.reads[target.read]]]),
              1e-4);
  }
}

TEST(LinearizeTest, EachHeadStartsFromItsGroupsKeys) {
  const model::Weights teacher = TinyModel().Load();
  const v1::DecoderShape& shape = teacher.config().shape;
  model::NamedTensors tensors(ops::Placement{});
  linearize::AddGatedLayer(teacher, 1, tensors);
  const auto theirs = teacher.Find("model.layers.1.self_attn.k_proj.weight")
                          ->value.split(shape.head_width());
  const auto ours = tensors["model.layers.1.linear_attn.k_proj.weight"].split(
      shape.head_width());
  ASSERT_GT(ours.size(), theirs.size());
  for (size_t head = 0; head < ours.size(); ++head) {
    EXPECT_TRUE(ours[head].equal(theirs[head * theirs.size() / ours.size()]));
  }
}

}  // namespace
}  // namespace temper::experiments
