// Muon on the manifold of rank-r matrices. The adapter X = scale B A is never
// formed: everything is thin factors, in double.
#include <cmath>

#include "ATen/ops/cat.h"
#include "ATen/ops/linalg_qr.h"
#include "ATen/ops/linalg_solve_triangular.h"
#include "ATen/ops/linalg_svd.h"
#include "worker/train/update_rule.h"

namespace temper {
namespace {

using at::Tensor;

constexpr double kMomentum = 0.95;
// Singular values below this share of the largest are rounding noise.
constexpr double kZero = 1e-5;

// The matrix left right^T.
struct Factored {
  Tensor left;   // [out, k]
  Tensor right;  // [in, k]
};

struct Svd {
  Tensor u;
  Tensor values;
  Tensor v;
};

// By two thin QRs and one small SVD.
Svd Decompose(const Factored& matrix) {
  const auto [left, left_r] = at::linalg_qr(matrix.left);
  const auto [right, right_r] = at::linalg_qr(matrix.right);
  const auto [u, values, vt] = at::linalg_svd(left_r.mm(right_r.t()), false);
  return {left.mm(u), values, right.mm(vt.t())};
}

// A matrix Z's projection on the tangent space at (U, V), known by Z V and Z^T
// U.
struct Tangent {
  static Tangent Of(const Factored& z, const Tensor& u, const Tensor& v) {
    return {z.left.mm(z.right.t().mm(v)), z.right.mm(z.left.t().mm(u))};
  }

  void Add(const Tangent& other, double times) {
    zv = zv.add(other.zv, times);
    ztu = ztu.add(other.ztu, times);
  }

  // U U^T Z + (I - U U^T) Z V V^T
  Factored Factors(const Tensor& u, const Tensor& v) const {
    return {at::cat({u, zv.sub(u.mm(u.t().mm(zv)))}, 1), at::cat({ztu, v}, 1)};
  }

  Tensor zv;   // [out, r]
  Tensor ztu;  // [in, r]
};

class Riemannion final : public UpdateRule {
 public:
  // The state is the momentum's two factors.
  Riemannion(const Tensors& weights, double scale) : scale_(scale) {
    AddState({weights[1].repeat({1, 2}), weights[0].t().repeat({1, 2})}, 1);
  }

  // The factors are drawn afresh at each step, so the pull and the norm are
  // those of X.
  Tensor Prepare(const Tensors& weights, const Tensors& gradients,
                 const Tensors& anchors, double l2_sp) override {
    const auto [u, b_r] = at::linalg_qr(weights[1].to(at::kDouble));
    const auto [v, a_r] = at::linalg_qr(weights[0].to(at::kDouble).t());
    u_ = u;
    v_ = v;
    // dB = scale G A^T and dA^T = scale G^T B, where G is X's gradient.
    const auto undo = [&](const Tensor& r, const Tensor& gradient) {
      return at::linalg_solve_triangular(r, gradient.to(at::kDouble),
                                         /*upper=*/true, /*left=*/false)
          .div(scale_);
    };
    gradient_ = {undo(a_r, gradients[1]), undo(b_r, gradients[0].t())};
    if (!anchors.empty()) {
      gradient_.Add(Tangent::Of(Adapter(weights), u_, v_), l2_sp);
      gradient_.Add(Tangent::Of(Adapter(anchors), u_, v_), -l2_sp);
    }
    const Tensor outside = gradient_.zv.sub(u_.mm(u_.t().mm(gradient_.zv)));
    return gradient_.ztu.square()
        .sum()
        .add(outside.square().sum())
        .to(at::kFloat);
  }

  void Apply(const Tensors& weights, const Tensors& /*gradients*/,
             const StepSize& size) override {
    Tangent momentum = Tangent::Of(
        {state()[0].to(at::kDouble).mul(kMomentum), state()[1].to(at::kDouble)},
        u_, v_);
    momentum.Add(gradient_, size.clip_factor);
    const Factored factors = momentum.Factors(u_, v_);
    state()[0].copy_(factors.left);
    state()[1].copy_(factors.right);

    const Svd svd = Decompose(factors);
    const Factored sign{svd.u.mul(svd.values.gt(svd.values[0].mul(kZero))),
                        svd.v};
    // X lies in its own tangent space.
    Tangent moved = Tangent::Of(Adapter(weights), u_, v_);
    moved.Add(Tangent::Of(sign, u_, v_), -size.rate);
    const Svd next = Decompose(moved.Factors(u_, v_));
    const int64_t rank = u_.size(1);
    const Tensor root = next.values.slice(0, 0, rank).div(scale_).sqrt();
    weights[0].copy_(next.v.slice(1, 0, rank).mul(root).t());
    weights[1].copy_(next.u.slice(1, 0, rank)
                         .mul(root)
                         .mul(1 - size.rate * size.weight_decay));
    u_ = v_ = Tensor();
    gradient_ = {};
  }

 private:
  Factored Adapter(const Tensors& factors) const {
    return {factors[1].to(at::kDouble).mul(scale_),
            factors[0].to(at::kDouble).t()};
  }

  double scale_;
  // From Prepare to Apply.
  Tensor u_;
  Tensor v_;
  Tangent gradient_;
};

}  // namespace

std::unique_ptr<UpdateRule> MakeRiemannion(const Tensors& weights,
                                           double scale) {
  return std::make_unique<Riemannion>(weights, scale);
}

}  // namespace temper
