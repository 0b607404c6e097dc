// AdamW. Its moments are in fp32, unless it updates bf16 weights in place.
#include "worker/runner/train/optimizer/update_rule.h"

namespace temper::train {
namespace {

class AdamW final : public UpdateRule {
 public:
  AdamW(const ops::Ops& ops, const ops::Tensors& weights, Betas betas)
      : UpdateRule(ops), betas_(betas) {
    for (const at::Tensor& weight : weights) {
      const at::ScalarType type =
          ops.updates_bf16() ? weight.scalar_type() : at::kFloat;
      first_moments_.push_back(weight.new_zeros(weight.sizes(), type));
      second_moments_.push_back(weight.new_zeros(weight.sizes(), type));
    }
  }

  void Apply(const ops::Tensors& weights, const ops::Tensors& gradients,
             const StepSize& size) override {
    constexpr double kEpsilon = 1e-8;
    ops().AdamW({size.step + 1, size.rate, size.weight_decay, size.clip_factor,
                 betas_.first, betas_.second, kEpsilon},
                weights, gradients, first_moments_, second_moments_);
  }

  ops::Tensors StateOf(int tensor) const override {
    return {first_moments_[tensor], second_moments_[tensor]};
  }

 private:
  Betas betas_;
  ops::Tensors first_moments_;
  ops::Tensors second_moments_;
};

}  // namespace

std::unique_ptr<UpdateRule> MakeAdamW(const ops::Ops& ops,
                                      const ops::Tensors& weights,
                                      Betas betas) {
  return std::make_unique<AdamW>(ops, weights, betas);
}

}  // namespace temper::train
