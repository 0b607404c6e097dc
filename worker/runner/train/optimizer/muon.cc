// Muon: momentum, orthogonalized. Matrices of one shape are updated as a batch.
#include <algorithm>
#include <cmath>
#include <map>

#include "ATen/ops/_foreach_add.h"
#include "ATen/ops/_foreach_mul.h"
#include "ATen/ops/stack.h"
#include "worker/runner/train/optimizer/update_rule.h"

namespace temper::train {
namespace {

// Brings each matrix's singular values near 1, by Newton-Schulz iteration in
// `type`. [matrices, rows, columns]
at::Tensor Orthogonalize(const at::Tensor& matrices, at::ScalarType type) {
  if (matrices.size(1) > matrices.size(2)) {
    return Orthogonalize(matrices.mT(), type).mT();
  }
  const at::Tensor norms = matrices.square().sum({1, 2}, true).sqrt();
  at::Tensor x = matrices.div(norms.clamp_min(1e-7)).to(type);
  for (int i = 0; i < 5; ++i) {
    const at::Tensor s = x.bmm(x.mT());
    x = x.baddbmm(s.baddbmm(s, s, -4.7750, 2.0315), x, 3.4445);
  }
  return x;
}

class Muon final : public UpdateRule {
 public:
  Muon(const ops::Ops& ops, const ops::Tensors& weights, at::ScalarType type)
      : UpdateRule(ops), type_(type), momenta_(weights.size()) {
    for (int i = 0; i < std::ssize(weights); ++i) {
      batches_[weights[i].sizes().vec()].indices.push_back(i);
    }
    for (auto& [shape, batch] : batches_) {
      batch.momentum = weights[0].new_zeros(
          {std::ssize(batch.indices), shape[0], shape[1]}, at::kFloat);
      for (int i = 0; i < std::ssize(batch.indices); ++i) {
        momenta_[batch.indices[i]] = batch.momentum[i];
      }
    }
  }

  void Apply(const ops::Tensors& weights, const ops::Tensors& gradients,
             const StepSize& size) override {
    constexpr double kMomentum = 0.95;
    at::_foreach_mul_(weights, 1 - size.rate * size.weight_decay);
    for (const auto& [shape, batch] : batches_) {
      at::Tensor x = at::stack(ops::Select(gradients, batch.indices));
      batch.momentum.mul_(kMomentum).add_(x.mul_(size.clip_factor));
      // Nesterov's look-ahead. The result takes the place of its input.
      x.copy_(Orthogonalize(x.add_(batch.momentum, kMomentum), type_));
      const double tallness = static_cast<double>(shape[0]) / shape[1];
      at::_foreach_add_(ops::Select(weights, batch.indices), x.unbind(),
                        -size.rate * std::sqrt(std::max(1.0, tallness)));
    }
  }

  ops::Tensors StateOf(int tensor) const override { return {momenta_[tensor]}; }

 private:
  struct Batch {
    std::vector<int> indices;
    at::Tensor momentum;  // [matrices, rows, columns]
  };

  at::ScalarType type_;
  std::map<std::vector<int64_t>, Batch> batches_;  // By shape.
  ops::Tensors momenta_;                           // By tensor: views.
};

}  // namespace

std::unique_ptr<UpdateRule> MakeMuon(const ops::Ops& ops,
                                     const ops::Tensors& weights,
                                     at::ScalarType type) {
  return std::make_unique<Muon>(ops, weights, type);
}

}  // namespace temper::train
