// Ops implemented with our own fused kernels, for fp32 on a CPU.
#include <algorithm>
#include <memory>

#include "ATen/ops/scalar_tensor.h"
#include "common/spec/weight_list.h"
#include "worker/runner/ops/attention.h"
#include "worker/runner/ops/cpu_linear.h"
#include "worker/runner/ops/fused_functions.h"
#include "worker/runner/ops/kernels/attention.h"
#include "worker/runner/ops/kernels/update.h"
#include "worker/runner/ops/ops.h"

namespace temper::ops {
namespace {

using at::Tensor;

class FusedCpu final : public Ops {
 public:
  Tensor Project(const Tensor& x, const Tensor& weight, const Tensor& bias,
                 const std::optional<LowRankUpdate>& update) const override {
    Tensor y = CpuLinear(x, weight);
    if (bias.defined()) y = y.add(bias);
    return update ? y.addmm(update->hidden, update->b.t(), 1, update->scale)
                  : y;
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
    const std::vector<int64_t> depths = Depths(layout.parents);
    int64_t pairs = 0;
    for (const int64_t node : layout.queries) {
      const int64_t length = depths[node] + 1;
      pairs += layout.window > 0 ? std::min(length, layout.window) : length;
    }
    if (pairs * kSparseCost >=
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
      sum += static_cast<float>(ops::AddL2SpAndSquaredNorm(
          weights[i].const_data_ptr<float>(),
          initial_weights.empty() ? nullptr
                                  : initial_weights[i].const_data_ptr<float>(),
          l2_sp, weights[i].numel(), gradients[i].data_ptr<float>()));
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

}  // namespace

const Ops& FusedCpuOps() {
  static const auto* const ops = new FusedCpu;
  return *ops;
}

}  // namespace temper::ops
