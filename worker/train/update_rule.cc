#include "worker/train/update_rule.h"

#include <algorithm>
#include <cmath>

#include "ATen/ops/_fused_adamw.h"
#include "ATen/ops/scalar_tensor.h"
#include "worker/kernels/update.h"

namespace temper {
namespace {

class AdamW final : public UpdateRule {
 public:
  AdamW(const Tensors& weights, Betas betas) : betas_(betas) {
    AddState(weights, 2);
  }

  void Apply(const Tensors& weights, const Tensors& gradients,
             const StepSize& size) override {
    for (size_t i = 0; i < weights.size(); ++i) {
      if (weights[i].is_cpu()) {
        StepAdam({size.step + 1, size.rate, size.weight_decay, size.clip_factor,
                  betas_.first, betas_.second, kEpsilon},
                 gradients[i].const_data_ptr<float>(), weights[i].numel(),
                 weights[i].data_ptr<float>(), state()[2 * i].data_ptr<float>(),
                 state()[2 * i + 1].data_ptr<float>());
        continue;
      }
      if (size.clip_factor < 1) gradients[i].mul_(size.clip_factor);
      at::_fused_adamw_(
          weights[i], gradients[i], state()[2 * i], state()[2 * i + 1], {},
          weights[i].new_full({}, size.step + 1), size.rate, betas_.first,
          betas_.second, size.weight_decay, kEpsilon, false, false);
    }
  }

 private:
  static constexpr double kEpsilon = 1e-8;
  Betas betas_;
};

// Brings a matrix's singular values near 1, by Newton-Schulz iteration.
at::Tensor Orthogonalise(const at::Tensor& matrix) {
  if (matrix.size(0) > matrix.size(1)) return Orthogonalise(matrix.t()).t();
  at::Tensor x = matrix.div(matrix.square().sum().sqrt().clamp_min(1e-7));
  for (int i = 0; i < 5; ++i) {
    const at::Tensor s = x.mm(x.t());
    x = x.addmm(s.addmm(s, s, -4.7750, 2.0315), x, 3.4445);
  }
  return x;
}

class Muon final : public UpdateRule {
 public:
  explicit Muon(const Tensors& weights) { AddState(weights, 1); }

  void Apply(const Tensors& weights, const Tensors& gradients,
             const StepSize& size) override {
    constexpr double kMomentum = 0.95;
    for (size_t i = 0; i < weights.size(); ++i) {
      const at::Tensor& momentum = state()[i];
      momentum.mul_(kMomentum).add_(gradients[i].mul_(size.clip_factor));
      const double tallness =
          static_cast<double>(weights[i].size(0)) / weights[i].size(1);
      weights[i]
          .mul_(1 - size.rate * size.weight_decay)
          .sub_(Orthogonalise(gradients[i].add_(momentum, kMomentum)),
                size.rate * std::sqrt(std::max(1.0, tallness)));
    }
  }
};

}  // namespace

at::Tensor UpdateRule::Prepare(const Tensors& weights, const Tensors& gradients,
                               const Tensors& anchors, double l2_sp) {
  if (weights[0].is_cpu()) {
    double sum = 0;
    for (size_t i = 0; i < weights.size(); ++i) {
      sum += PullAndSquare(
          weights[i].const_data_ptr<float>(),
          anchors.empty() ? nullptr
                          : anchors[i].to(at::kFloat).const_data_ptr<float>(),
          l2_sp, weights[i].numel(), gradients[i].data_ptr<float>());
    }
    return at::scalar_tensor(sum, at::kFloat);
  }
  at::Tensor squares;
  for (size_t i = 0; i < weights.size(); ++i) {
    if (!anchors.empty()) gradients[i].add_(weights[i].sub(anchors[i]), l2_sp);
    const at::Tensor own = gradients[i].view(-1).dot(gradients[i].view(-1));
    squares = i == 0 ? own : squares.add(own);
  }
  return squares;
}

void UpdateRule::AddState(const Tensors& weights, int copies) {
  for (const at::Tensor& weight : weights) {
    for (int i = 0; i < copies; ++i) {
      state_.push_back(weight.new_zeros(weight.sizes()));
    }
  }
}

std::unique_ptr<UpdateRule> MakeAdamW(const Tensors& weights, Betas betas) {
  return std::make_unique<AdamW>(weights, betas);
}

std::unique_ptr<UpdateRule> MakeMuon(const Tensors& weights) {
  return std::make_unique<Muon>(weights);
}

}  // namespace temper
