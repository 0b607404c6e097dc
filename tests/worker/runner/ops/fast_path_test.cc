// The kernels, the narrow last block, the losses in pieces and the kept
// features, each against the plain path.

#include <array>
#include <cmath>

#include "ATen/ops/arange.h"
#include "ATen/ops/linear.h"
#include "ATen/ops/zeros.h"
#include "common/base/json_file.h"
#include "common/base/progress.h"
#include "common/base/random.h"
#include "tests/support/testing.h"
#include "tests/worker/runner/tiny_model.h"
#include "tests/worker/runner/training.h"
#include "worker/runner/model/model_cache.h"
#include "worker/runner/model/weights.h"
#include "worker/runner/ops/cpu/cpu_linear.h"
#include "worker/runner/ops/kernels/lanes.h"
#include "worker/runner/ops/kernels/product.h"
#include "worker/runner/ops/ops.h"
#include "worker/runner/ops/placement.h"
#include "worker/runner/text/rows.h"
#include "worker/runner/train/language_objective.h"
#include "worker/runner/train/objective.h"
#include "worker/runner/train/optimizer/update_rule.h"

namespace temper::ops {
namespace {

// Rows that branch early and late, so that the tree is wide and shallow.
std::vector<text::Sequence> Bush(int rows, int vocabulary) {
  Random random(1);
  std::vector<text::Sequence> sequences(rows);
  for (text::Sequence& row : sequences) {
    row = {{3, 5 + random.Below(2)}, 1 + random.Below(4)};
    for (int left = 4 + random.Below(20); left > 0; --left) {
      row.tokens.push_back(random.Below(vocabulary));
    }
  }
  sequences.push_back(sequences[0]);
  return sequences;
}

// The loss of a step, and then its gradients, once every weight has moved.
Tensors StepOf(const TinyModel& model, const std::string& recipe,
               Placement placement) {
  train::LanguageObjective objective =
      MakeObjective(model, RecipeOf("{lr: 1, steps: 10, " + recipe + "}"),
                    placement, Bush(20, model.Load().head().size(0)));
  Tensors trained;
  for (const model::Parameter& parameter : objective.Parameters()) {
    trained.insert(trained.end(), parameter.values.begin(),
                   parameter.values.end());
  }
  for (const at::Tensor& value : trained) {
    value.detach().add_(at::arange(value.numel()).view(value.sizes()).sin(),
                        0.03);
  }
  Tensors found = {at::zeros({})};
  for (const train::MicroBatch& part : objective.Batch(0, 1)) {
    const at::Tensor loss = part();
    loss.backward();
    found[0].add_(loss.detach());
  }
  for (const at::Tensor& value : trained) found.push_back(value.grad());
  return found;
}

TEST(SmallProductTest, TakesCellsAtAnyAlignment) {
  if (!SuitsSmallProduct(64)) GTEST_SKIP() << "this processor has no AVX-512";
  const at::Tensor cells = at::arange(5000, at::kFloat).sin();
  for (int offset = 0; offset < 16; ++offset) {
    const at::Tensor a = cells.narrow(0, offset, 35).view({5, 7});
    const at::Tensor b = cells.narrow(0, offset, 448).view({7, 64});
    const at::Tensor out = cells.clone().narrow(0, offset, 320).view({5, 64});
    SmallProduct({a.data_ptr<float>(), 7, 1}, {b.data_ptr<float>(), 64, 1}, 5,
                 7, 64, out.data_ptr<float>());
    EXPECT_LT(MaxDifference(out, a.mm(b)), 1e-5);
  }
}

// Calls `check` with models that between them use every operation.
void ForEachModelAndRecipe(
    const std::function<void(const TinyModel&, const char*)>& check,
    double delta_net_epsilon = 1e-6) {
  const Json configs[] = {
      {{"tie_word_embeddings", true}, {"vocab_size", 100'000}},
      {{"model_type", "qwen3"}, {"head_dim", 64}},
      {{"model_type", "qwen2"},
       {"hidden_size", 64},
       {"num_key_value_heads", 4}},
      {{"model_type", "gpt_neox"}},
      {{"model_type", "phi3"}, {"sliding_window", 3}},
      {{"model_type", "gemma3_text"}, {"head_dim", 8}, {"sliding_window", 3}},
      {{"model_type", "qwen3_5_text"},
       {"rms_norm_eps", delta_net_epsilon},
       {"head_dim", 8},
       {"layer_types", {"full_attention", "linear_attention"}},
       {"linear_num_key_heads", 2},
       {"linear_num_value_heads", 2},
       {"linear_key_head_dim", 8},
       {"linear_value_head_dim", 8}}};
  for (const Json& config : configs) {
    const TinyModel model(config);
    for (const char* recipe : {"kl: 2",
                               "kl: {weight: 2, direction: forward}, modules: "
                               "[mlp, norms], layers: 1",
                               "lora: {rank: 4, dropout: 0.2}"}) {
      SCOPED_TRACE(config.dump() + recipe);
      check(model, recipe);
    }
  }
}

TEST(FastPathTest, LossesAndGradientsAreThePlainPaths) {
  ForEachModelAndRecipe([](const TinyModel& model, const char* recipe) {
    const Tensors plain = StepOf(model, recipe, {.plain = true});
    for (const Placement& placement :
         {Placement(), {.recompute = true}, {.portable = true}}) {
      const Tensors fast = StepOf(model, recipe, placement);
      for (size_t i = 0; i < plain.size(); ++i) {
        const double size = plain[i].abs().max().item<double>();
        EXPECT_LE(MaxDifference(fast[i], plain[i]), 1e-4 * size + 1e-7) << i;
      }
    }
  });
}

TEST(FastPathTest, InBf16GradientsAreAsNearToFp32AsThePortablePaths) {
  const auto check = [](const TinyModel& model, const char* recipe) {
    const Tensors exact = StepOf(model, recipe, {.plain = true});
    // The root mean square of each tensor's relative error.
    const auto error = [&](Placement placement) {
      placement.type = at::kBFloat16;
      const Tensors found = StepOf(model, recipe, placement);
      double sum = 0;
      for (size_t i = 0; i < exact.size(); ++i) {
        sum += std::pow(found[i].sub(exact[i]).norm().item<double>() /
                            (exact[i].norm().item<double>() + 1e-4),
                        2);
      }
      return std::sqrt(sum / exact.size());
    };
    const double portable = error({.portable = true});
    for (const bool as_gpu : {false, true}) {
      if (!as_gpu && FusedBf16Ops() == nullptr) continue;
      const double fast = error({.as_gpu = as_gpu});
      EXPECT_LT(fast, 0.1);
      EXPECT_LT(fast, 1.5 * portable);
      EXPECT_NEAR(error({.recompute = true, .as_gpu = as_gpu}), fast,
                  0.1 * fast);
    }
  };
  // With random weights some tokens read next to nothing, and a norm with the
  // usual epsilon would blow up the rounding in their gradients.
  ForEachModelAndRecipe(check, /*delta_net_epsilon=*/1e-2);
}

TEST(FastPathTest, EveryKindOfProductIsLibtorchs) {
  for (const auto& [rows, in, out] :
       {std::array{1, 64, 64}, {7, 64, 192}, {38, 192, 128}, {9, 300, 260}}) {
    const auto step = [&](auto linear) {
      const at::Tensor x =
          at::arange(rows * in).sin().view({rows, in}).requires_grad_();
      const at::Tensor weight =
          at::arange(out * in).cos().view({out, in}).requires_grad_();
      const at::Tensor y = linear(x, weight);
      y.backward(at::arange(rows * out).mul(3).sin().view({rows, out}));
      return Tensors{y, x.grad(), weight.grad()};
    };
    const Tensors ours = step(CpuLinear);
    const Tensors theirs = step([](const auto& x, const auto& weight) {
      return at::linear(x, weight);
    });
    for (int i = 0; i < 3; ++i) {
      EXPECT_LT(MaxDifference(ours[i], theirs[i]), 2e-4) << rows << " " << i;
    }
  }
}

TEST(FastPathTest, ExpIsExactEnoughAndKeepsNaN) {
  for (int i = -8600; i < 8700; ++i) {
    const float x = i / 100.F;
    ASSERT_NEAR(Exp(x) / std::exp(double{x}), 1, 3e-7) << x;
  }
  EXPECT_LT(Exp(-INFINITY), 1e-37);
  EXPECT_TRUE(std::isnan(Exp(NAN)));
}

}  // namespace

}  // namespace temper::ops
