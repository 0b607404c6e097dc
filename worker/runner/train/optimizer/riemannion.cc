// Muon on the manifold of rank-r matrices. An adapter X = scale B A is never
// formed: everything is thin factors in fp64, and adapters of one shape are
// updated as a batch. Every tensor below has that batch as its first dimension.
#include <map>
#include <utility>

#include "ATen/ops/_foreach_copy.h"
#include "ATen/ops/cat.h"
#include "ATen/ops/stack.h"
#include "worker/runner/train/optimizer/low_rank.h"
#include "worker/runner/train/optimizer/update_rule.h"

namespace temper::train {
namespace {

using at::Tensor;

// The matrix left right^T.
struct Factored {
  Tensor left;   // [out, k]
  Tensor right;  // [in, k]
};

// A matrix Z's projection on the tangent space at (U, V), known by Z V and Z^T
// U.
struct Tangent {
  static Tangent Of(const Factored& z, const Tensor& u, const Tensor& v) {
    return {z.left.bmm(z.right.mT().bmm(v)), z.right.bmm(z.left.mT().bmm(u))};
  }

  void Add(const Tangent& other, double times) {
    zv.add_(other.zv, times);
    ztu.add_(other.ztu, times);
  }

  // (I - U U^T) Z V
  Tensor Outside(const Tensor& u) const {
    return zv.sub(u.bmm(u.mT().bmm(zv)));
  }

  // U U^T Z + (I - U U^T) Z V V^T
  Factored Factors(const Tensor& u, const Tensor& v) const {
    return {at::cat({u, Outside(u)}, 2), at::cat({ztu, v}, 2)};
  }

  Tensor zv;   // [out, r]
  Tensor ztu;  // [in, r]
};

// Adapters of one shape.
struct AdapterBatch {
  // B and A^T, from a list that has each adapter's A and then its B.
  Factored Stack(const ops::Tensors& all) const {
    return {at::stack(ops::Select(all, b_indices)).to(at::kDouble),
            at::stack(ops::Select(all, a_indices)).to(at::kDouble).mT()};
  }

  std::vector<int> a_indices;
  std::vector<int> b_indices;
  Factored momentum;  // In fp32, with k = 2 r.

  // From Prepare to Apply.
  Tensor u;
  Tensor v;
  Tangent gradient;
  Factored work;
};

class Riemannion final : public UpdateRule {
 public:
  Riemannion(const ops::Ops& ops, const ops::Tensors& weights, double scale)
      : UpdateRule(ops),
        rank_(weights[0].size(0)),
        scale_(scale),
        state_(weights.size()) {
    std::map<std::pair<int64_t, int64_t>, AdapterBatch> by_shape;
    for (int i = 0; i < std::ssize(weights); i += 2) {
      AdapterBatch& batch =
          by_shape[{weights[i + 1].size(0), weights[i].size(1)}];
      batch.a_indices.push_back(i);
      batch.b_indices.push_back(i + 1);
    }
    for (auto& [shape, batch] : by_shape) {
      const int64_t count = batch.a_indices.size();
      batch.momentum = {weights[0].new_zeros({count, shape.first, 2 * rank_}),
                        weights[0].new_zeros({count, shape.second, 2 * rank_})};
      for (int64_t i = 0; i < count; ++i) {
        state_[batch.a_indices[i]] = batch.momentum.left[i];
        state_[batch.b_indices[i]] = batch.momentum.right[i];
      }
      sizes_.push_back(count);
      batches_.push_back(std::move(batch));
    }
  }

  // X is factorized anew at each step, so L2-SP and the gradient norm are
  // defined on X, not on A and B.
  Tensor Prepare(const ops::Tensors& weights, const ops::Tensors& gradients,
                 const ops::Tensors& initial_weights, double l2_sp) override {
    ops::Tensors squares;
    for (AdapterBatch& batch : batches_) {
      const Factored x = batch.Stack(weights);
      const Tensor b_inverse = InverseQrFactor(Gram(x.left));
      const Tensor a_inverse = InverseQrFactor(Gram(x.right));
      batch.u = x.left.bmm(b_inverse);
      batch.v = x.right.bmm(a_inverse);
      // dB = scale G A^T and dA^T = scale G^T B, where G is X's gradient.
      const Factored d = batch.Stack(gradients);
      Tangent& g = batch.gradient;
      g = {d.left.bmm(a_inverse.div(scale_)),
           d.right.bmm(b_inverse.div(scale_))};
      if (!initial_weights.empty()) {
        g.Add(Tangent::Of(x, batch.u, batch.v), l2_sp * scale_);
        g.Add(Tangent::Of(batch.Stack(initial_weights), batch.u, batch.v),
              -l2_sp * scale_);
      }
      squares.push_back(
          g.ztu.square().sum().add(g.Outside(batch.u).square().sum()));
    }
    return at::stack(squares).sum();
  }

  void Apply(const ops::Tensors& weights, const ops::Tensors& /*gradients*/,
             const StepSize& size) override {
    // Singular values below this share of the largest are rounding noise.
    constexpr double kZero = 1e-5;
    for (AdapterBatch& batch : batches_) {
      UpdateMomentum(batch, size.clip_factor);
    }
    const Factored momenta = Grams();
    const ops::Tensors cores =
        MatrixSignCore(momenta.left, momenta.right, kZero)
            .split_with_sizes(sizes_);
    for (size_t i = 0; i < batches_.size(); ++i) {
      AdapterBatch& batch = batches_[i];
      // X lies in its own tangent space. This is X / scale after the step.
      Tangent moved = Tangent::Of(batch.Stack(weights), batch.u, batch.v);
      moved.Add(Tangent::Of({batch.work.left.bmm(cores[i]), batch.work.right},
                            batch.u, batch.v),
                -size.rate / scale_);
      batch.work = moved.Factors(batch.u, batch.v);
      batch.u = batch.v = Tensor();
    }
    Retract(weights, 1 - size.rate * size.weight_decay);
  }

  ops::Tensors StateOf(int tensor) const override { return {state_[tensor]}; }

 private:
  // Leaves the new momentum in `work` too.
  static void UpdateMomentum(AdapterBatch& batch, double clip_factor) {
    constexpr double kMomentum = 0.95;
    Tangent momentum =
        Tangent::Of({batch.momentum.left.to(at::kDouble).mul_(kMomentum),
                     batch.momentum.right.to(at::kDouble)},
                    batch.u, batch.v);
    momentum.Add(std::exchange(batch.gradient, {}), clip_factor);
    batch.work = momentum.Factors(batch.u, batch.v);
    batch.momentum.left.copy_(batch.work.left);
    batch.momentum.right.copy_(batch.work.right);
  }

  // Of every batch's `work`. They are all 2 r x 2 r, whatever the adapters'
  // shapes.
  Factored Grams() const {
    ops::Tensors left;
    ops::Tensors right;
    for (const AdapterBatch& batch : batches_) {
      left.push_back(Gram(batch.work.left));
      right.push_back(Gram(batch.work.right));
    }
    return {at::cat(left), at::cat(right)};
  }

  // Sets the weights to `work`, truncated to the adapters' rank, times `decay`.
  void Retract(const ops::Tensors& weights, double decay) {
    const Factored grams = Grams();
    const Truncation cut = Truncate(grams.left, grams.right, rank_);
    const ops::Tensors to_b = cut.to_left.mul(decay).split_with_sizes(sizes_);
    const ops::Tensors to_a = cut.to_right.split_with_sizes(sizes_);
    const auto store = [&](const std::vector<int>& indices,
                           const Tensor& stacked) {
      at::_foreach_copy_(ops::Select(weights, indices),
                         stacked.to(at::kFloat).contiguous().unbind());
    };
    for (size_t i = 0; i < batches_.size(); ++i) {
      const Factored work = std::exchange(batches_[i].work, {});
      store(batches_[i].a_indices, work.right.bmm(to_a[i]).mT());
      store(batches_[i].b_indices, work.left.bmm(to_b[i]));
    }
  }

  int64_t rank_;
  double scale_;
  std::vector<AdapterBatch> batches_;
  std::vector<int64_t> sizes_;  // Of the batches.
  ops::Tensors state_;          // By tensor: views of the momenta.
};

}  // namespace

std::unique_ptr<UpdateRule> MakeRiemannion(const ops::Ops& ops,
                                           const ops::Tensors& weights,
                                           double scale) {
  return std::make_unique<Riemannion>(ops, weights, scale);
}

}  // namespace temper::train
