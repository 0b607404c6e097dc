#include "worker/runner/ops/gpu/gpu_ops.h"

#include <cstring>
#include <ranges>

#include "ATen/ops/addmm.h"
#include "ATen/ops/mm.h"
#include "worker/runner/ops/device/launch.h"
#include "worker/runner/ops/fused_functions.h"
#include "worker/runner/ops/gpu/flash_attention.h"
#include "worker/runner/ops/projection_group.h"

namespace temper::ops {
namespace {

using at::Tensor;

Tensor MultiplyOnGpu(const ProductSum& sum) {
  const auto& [left, right] = sum.terms.back();
  if (sum.type != left.scalar_type()) return at::mm(left, right, sum.type);
  if (sum.terms.size() == 1 && sum.bias.defined()) {
    return at::addmm(sum.bias, left, right, 1, sum.scale);
  }
  // The smallest term goes in first, so that the next product adds it in fp32
  // and rounds once. Added to a finished bf16 product, it would vanish.
  Tensor out = left.new_empty({left.size(0), right.size(1)});
  int kept = 0;  // With 0, addmm does not read `out`.
  for (const ProductTerm& term : std::views::reverse(sum.terms)) {
    out.addmm_(term.left, term.right, std::exchange(kept, 1), sum.scale);
  }
  return sum.bias.defined() ? out.add_(sum.bias) : out;
}

// The table from which one launch finds many tensors. Any list but the first
// may be empty.
class TensorTable {
 public:
  TensorTable(const Tensors& weights, const Tensors& gradients,
              const Tensors& initial_weights, const Tensors& first_moments,
              const Tensors& second_moments) {
    constexpr int64_t kWords = sizeof(TrainedTensor) / sizeof(int64_t);
    std::vector<int64_t> words(weights.size() * kWords);
    for (size_t i = 0; i < weights.size(); ++i) {
      const auto of = [&](const Tensors& list) {
        return list.empty() ? Array() : ArrayOf(list[i]);
      };
      const TrainedTensor row{weights[i].numel(),  all_.chunks,
                              of(weights),         of(gradients),
                              of(initial_weights), of(first_moments),
                              of(second_moments)};
      std::memcpy(&words[i * kWords], &row, sizeof(row));
      all_.chunks += (row.size + all_.kChunkSize - 1) / all_.kChunkSize;
    }
    rows_ = ToTensor(words, weights[0].device());
    all_.tensors = CellsOf<TrainedTensor>(rows_);
    all_.count = weights.size();
  }

  const TrainedTensors& all() const { return all_; }

 private:
  Tensor rows_;
  TrainedTensors all_{};
};

class Gpu final : public Ops {
 public:
  explicit Gpu(FastOperations left_out) : fast_(~left_out) {}

  Tensors Project(const Tensor& x,
                  const std::vector<Projection>& projections) const override {
    return fast_[kFastProjections] && x.scalar_type() == at::kBFloat16 &&
                   x.numel() > 0
               ? ProjectTogether(MultiplyOnGpu, x, projections)
               : plain_.Project(x, projections);
  }

  Tensor WideLinear(const Tensor& x, const Tensor& weight,
                    bool exact) const override {
    return fast_[kFastHead] ? MultiplyOnGpu({{{x, weight.t()}}, at::kFloat})
                            : plain_.WideLinear(x, weight, exact);
  }

  Tensor RmsNorm(const Tensor& x, const Tensor& weight,
                 double epsilon) const override {
    return plain_.RmsNorm(x, weight, epsilon);  // It is one kernel already.
  }

  Tensor SwiGlu(const Tensor& gate, const Tensor& up) const override {
    return fast_[kFastSwiGlu] ? FusedSwiGlu(gate, up, Kernels::kGpu)
                              : plain_.SwiGlu(gate, up);
  }

  Rope PlanRope(const Tensor& cos, const Tensor& sin) const override {
    if (!fast_[kFastRope]) return plain_.PlanRope(cos, sin);
    return [cos, sin](const Tensor& x) {
      return FusedRope(x, cos, sin, Kernels::kGpu);
    };
  }

  TreeAttention PlanAttention(const AttentionLayout& layout,
                              at::TensorOptions like) const override {
    return fast_[kFastAttention] ? PlanFlashAttention(layout, like.device())
                                 : plain_.PlanAttention(layout, like);
  }

  std::unique_ptr<KeyValueStore> MakeStore(
      const ReplyLayout& layout, at::TensorOptions like) const override {
    return fast_[kFastAttention] ? MakeSlotStore(layout, like.device())
                                 : plain_.MakeStore(layout, like);
  }

  Tensor AddL2SpAndSquaredNorm(const Tensors& weights,
                               const Tensors& initial_weights, double l2_sp,
                               const Tensors& gradients) const override {
    if (!fast_[kFastOptimizer]) {
      return plain_.AddL2SpAndSquaredNorm(weights, initial_weights, l2_sp,
                                          gradients);
    }
    const TensorTable table(weights, gradients, initial_weights, {}, {});
    GradientNormKernel kernel{table.all(), static_cast<float>(l2_sp)};
    const Tensor squares = weights[0].new_empty({kernel.threads()}, at::kFloat);
    kernel.squares = CellsOf<float>(squares);
    Launch(squares.device(), kernel);
    return squares.sum(at::kDouble);
  }

  void AdamW(const AdamStep& step, const Tensors& weights,
             const Tensors& gradients, const Tensors& first_moments,
             const Tensors& second_moments) const override {
    if (!fast_[kFastOptimizer]) {
      return plain_.AdamW(step, weights, gradients, first_moments,
                          second_moments);
    }
    const TensorTable table(weights, gradients, {}, first_moments,
                            second_moments);
    Launch(weights[0].device(), AdamWKernel{table.all(), step.Factors(),
                                            static_cast<uint32_t>(step.step)});
  }

  bool updates_bf16() const override { return fast_[kFastOptimizer]; }

  int64_t update_budget() const override { return plain_.update_budget(); }

 private:
  FastOperations fast_;
  const Ops& plain_ = PortableOps();
};

}  // namespace

const Ops& GpuOps(FastOperations left_out) {
  static const auto* const every_choice = [] {
    auto* all = new std::vector<Gpu>;
    for (int bits = 0; bits < 1 << kFastOperationCount; ++bits) {
      all->emplace_back(bits);
    }
    return all;
  }();
  return (*every_choice)[left_out.to_ulong()];
}

}  // namespace temper::ops
