// The operations as our own loops, for fp32 on a CPU.
#include <memory>

#include "ATen/ops/scalar_tensor.h"
#include "common/fit/weight_list.h"
#include "worker/kernels/attention.h"
#include "worker/kernels/update.h"
#include "worker/ops/attention.h"
#include "worker/ops/cpu_linear.h"
#include "worker/ops/fused_functions.h"
#include "worker/ops/ops.h"

namespace temper {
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
    return FusedNorm(x, weight, epsilon);
  }

  Tensor SwiGlu(const Tensor& gate, const Tensor& up) const override {
    return FusedGate(gate, up);
  }

  Rope PlanRope(const Tensor& cos, const Tensor& sin) const override {
    return [cos, sin](const Tensor& x) { return FusedRotation(x, cos, sin); };
  }

  TreeAttention PlanAttention(const AttentionLayout& layout,
                              at::TensorOptions like) const override {
    // A pair costs our kernel about this many times what it costs under a mask.
    constexpr int64_t kSparseCost = 3;
    const std::vector<int64_t> depths = Depths(layout.parents);
    int64_t pairs = 0;
    for (const int64_t node : layout.queries) pairs += depths[node] + 1;
    if (pairs * kSparseCost >=
        std::ssize(layout.queries) * std::ssize(layout.parents)) {
      return PlanSdpa(layout, like);
    }
    return [paths = std::make_shared<const Paths>(
                Paths::Of(layout.parents, layout.queries))](
               const Tensor& query, const Tensor& key, const Tensor& value) {
      return FusedAttention(query, key, value, paths);
    };
  }

  Tensor AddL2SpAndSquaredNorm(const Tensors& weights, const Tensors& anchors,
                               double l2_sp,
                               const Tensors& gradients) const override {
    double sum = 0;
    for (size_t i = 0; i < weights.size(); ++i) {
      sum += static_cast<float>(PullAndSquare(
          weights[i].const_data_ptr<float>(),
          anchors.empty() ? nullptr : anchors[i].const_data_ptr<float>(), l2_sp,
          weights[i].numel(), gradients[i].data_ptr<float>()));
    }
    return at::scalar_tensor(sum, at::kDouble);
  }

  void AdamW(const AdamStep& step, const Tensors& weights,
             const Tensors& gradients, const Tensors& first_moments,
             const Tensors& second_moments) const override {
    for (size_t i = 0; i < weights.size(); ++i) {
      StepAdam(step, gradients[i].const_data_ptr<float>(), weights[i].numel(),
               weights[i].data_ptr<float>(), first_moments[i].data_ptr<float>(),
               second_moments[i].data_ptr<float>());
    }
  }

  int64_t update_budget() const override {
    return UpdateBudget(/*fused=*/true);
  }
};

}  // namespace

const Ops& FusedCpuOps() {
  static const auto* const ops = new FusedCpu;
  return *ops;
}

}  // namespace temper
