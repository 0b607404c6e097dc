// Ops implemented with our own fused kernels, for a CPU.
#include <algorithm>
#include <memory>

#include "ATen/core/grad_mode.h"
#include "ATen/ops/scalar_tensor.h"
#include "common/run/machine.h"
#include "common/spec/batch_sizes.h"
#include "worker/runner/ops/attention.h"
#include "worker/runner/ops/cpu/bf16_linear.h"
#include "worker/runner/ops/cpu/cpu_linear.h"
#include "worker/runner/ops/fused_functions.h"
#include "worker/runner/ops/kernels/attention.h"
#include "worker/runner/ops/kernels/update.h"
#include "worker/runner/ops/ops.h"

namespace temper::ops {
namespace {

using at::Tensor;

int64_t SeenPairs(const AttentionLayout& layout) {
  const std::vector<int64_t> depths = Depths(layout.parents);
  int64_t pairs = 0;
  for (const int64_t node : layout.queries) {
    const int64_t length = depths[node] + 1;
    pairs += layout.window > 0 ? std::min(length, layout.window) : length;
  }
  return pairs;
}

class FusedCpu : public Ops {
 public:
  Tensors Project(const Tensor& x,
                  const std::vector<Projection>& projections) const override {
    Tensors outputs;
    for (const auto& [weight, bias, update] : projections) {
      Tensor y = CpuLinear(x, weight);
      if (bias.defined()) y = y.add(bias);
      outputs.push_back(update ? y.addmm(AdapterInput(x, *update),
                                         update->b.t(), 1, update->scale)
                               : y);
    }
    return outputs;
  }

  Tensor RmsNorm(const Tensor& x, const Tensor& weight,
                 double epsilon) const override {
    return FusedRmsNorm(x, weight, epsilon);
  }

  Tensor SwiGlu(const Tensor& gate, const Tensor& up) const override {
    return FusedSwiGlu(gate, up);
  }

  Rope PlanRope(const Tensor& cos, const Tensor& sin) const override {
    return [cos, sin](const Tensor& x) { return FusedRope(x, cos, sin); };
  }

  TreeAttention PlanAttention(const AttentionLayout& layout,
                              at::TensorOptions like) const override {
    // The cost of a query-key pair in our kernel, relative to masked SDPA.
    constexpr int64_t kSparseCost = 3;
    if (SeenPairs(layout) * kSparseCost >=
        std::ssize(layout.queries) * std::ssize(layout.parents)) {
      return PlanSdpa(layout, like);
    }
    return [paths = std::make_shared<const Paths>(
                Paths::Of(layout.parents, layout.queries, layout.window))](
               const Tensor& query, const Tensor& key, const Tensor& value) {
      return FusedAttention(query, key, value, paths);
    };
  }

  Tensor AddL2SpAndSquaredNorm(const Tensors& weights,
                               const Tensors& initial_weights, double l2_sp,
                               const Tensors& gradients) const override {
    double sum = 0;
    for (size_t i = 0; i < weights.size(); ++i) {
      const Tensor initial =
          initial_weights.empty() ? Tensor() : initial_weights[i];
      // Only L2-SP reads the weights, which may be in bf16.
      const Tensor now =
          initial.defined() ? weights[i].to(at::kFloat) : gradients[i];
      const auto add = [&](const auto* from) {
        sum += static_cast<float>(ops::AddL2SpAndSquaredNorm(
            now.const_data_ptr<float>(), from, l2_sp, now.numel(),
            gradients[i].data_ptr<float>()));
      };
      if (initial.defined() && initial.scalar_type() == at::kBFloat16) {
        add(CellsOf<Bf16>(initial));
      } else {
        add(initial.defined() ? CellsOf<float>(initial) : nullptr);
      }
    }
    return at::scalar_tensor(sum, at::kDouble);
  }

  void AdamW(const AdamStep& step, const Tensors& weights,
             const Tensors& gradients, const Tensors& first_moments,
             const Tensors& second_moments) const override {
    for (size_t i = 0; i < weights.size(); ++i) {
      AdamWUpdate(step, gradients[i].const_data_ptr<float>(),
                  weights[i].numel(), weights[i].data_ptr<float>(),
                  first_moments[i].data_ptr<float>(),
                  second_moments[i].data_ptr<float>());
    }
  }

  int64_t update_budget() const override {
    return spec::UpdateBudget(/*fused=*/true);
  }
};

class FusedBf16 final : public FusedCpu {
 public:
  Tensors Project(const Tensor& x,
                  const std::vector<Projection>& projections) const override {
    if (x.scalar_type() == at::kFloat) return FusedCpu::Project(x, projections);
    return x.numel() > 0 ? ProjectTogether(MultiplyBf16, x, projections)
                         : PortableOps().Project(x, projections);
  }

  Tensor WideLinear(const Tensor& x, const Tensor& weight,
                    bool /*exact*/) const override {
    return MultiplyBf16({{{x.contiguous(), weight.t()}}, at::kFloat});
  }

  TreeAttention PlanAttention(const AttentionLayout& layout,
                              at::TensorOptions /*like*/) const override {
    // The cost of a query-key pair in the sparse kernel, relative to a block's.
    constexpr int64_t kSparseCost = 4;
    auto blocks = std::make_shared<const AttentionBlocks>(
        AttentionBlocks::Of(layout.parents, layout.queries, layout.window));
    // In generation, each query is of another sequence.
    if (!at::GradMode::is_enabled() &&
        SeenPairs(layout) * kSparseCost < blocks->pairs) {
      return [paths = Paths::Of(layout.parents, layout.queries, layout.window)](
                 const Tensor& query, const Tensor& key, const Tensor& value) {
        return FusedDecodeAttention(query, key, value, paths);
      };
    }
    return [blocks = std::move(blocks)](const Tensor& query, const Tensor& key,
                                        const Tensor& value) {
      return BlockAttention(query, key, value, blocks);
    };
  }

  int tree_scale() const override { return spec::kBf16TreeScale; }
};

}  // namespace

const Ops* FusedBf16Ops() {
  static const auto* const ops =
      run::ProcessorHasBf16() && __builtin_cpu_supports("amx-bf16") == 0
          ? new FusedBf16
          : nullptr;
  return ops;
}

const Ops& FusedCpuOps() {
  static const auto* const ops = new FusedCpu;
  return *ops;
}

}  // namespace temper::ops
