#include "worker/runner/train/optimizer/low_rank.h"

#include <cmath>

#include "ATen/ops/eye.h"
#include "ATen/ops/linalg_cholesky_ex.h"
#include "ATen/ops/linalg_eigh.h"
#include "ATen/ops/linalg_solve_triangular.h"

namespace temper::train {
namespace {

using at::Tensor;

constexpr double kTiny = 1e-150;  // Keeps a zero matrix from giving 0 / 0.

// The upper triangular R with R^T R = gram. It does not check for failure,
// since that would synchronize with the device.
Tensor Cholesky(const Tensor& gram) {
  return std::get<0>(at::linalg_cholesky_ex(gram, /*upper=*/true));
}

Tensor Trace(const Tensor& x) {  // [batch, 1, 1]
  return x.diagonal(0, 1, 2).sum(1).view({-1, 1, 1});
}

// Power iteration by repeated squaring. The eigenvalues must be real and
// non-negative.
Tensor LargestEigenvalue(const Tensor& x) {
  Tensor power = x.div(Trace(x).clamp_min(kTiny));
  for (int i = 0; i < 8; ++i) {
    power = power.bmm(power);
    power = power.div(Trace(power).clamp_min(kTiny));
  }
  return Trace(power.bmm(x));
}

}  // namespace

Tensor Gram(const Tensor& x) { return x.mT().bmm(x); }

Tensor InverseQrFactor(const Tensor& gram) {
  return at::linalg_solve_triangular(
      Cholesky(gram), at::eye(gram.size(1), gram.options()), /*upper=*/true);
}

// Two polynomial iterations act on each singular value s. The first, 1.5 s -
// 0.5 s^3, lifts small values by half at each step. The second, 2.5 s^3 - 1.5
// s^5, sends values above sqrt(2/3) to 1 and the rest to 0. The first runs just
// long enough to lift `threshold` to that point.
Tensor MatrixSignCore(const Tensor& left_gram, const Tensor& right_gram,
                      double threshold) {
  constexpr int kSharpeningSteps = 24;
  int lifting_steps = 0;
  double start = std::sqrt(2.0 / 3);
  for (; start > threshold; ++lifting_steps) {
    start = 2 * std::sin(std::asin(start) / 3);  // Undoes one lifting step.
  }
  const Tensor largest =
      LargestEigenvalue(right_gram.bmm(left_gram)).clamp_min(kTiny).sqrt();
  Tensor w = at::eye(left_gram.size(1), left_gram.options())
                 .mul(start / threshold)
                 .div(largest);
  // Multiplies W as Z Z^T multiplies Z.
  const auto square = [&] {
    return w.bmm(right_gram).bmm(w.mT().bmm(left_gram));
  };
  for (int i = 0; i < lifting_steps; ++i) w = w.baddbmm(square(), w, 1.5, -0.5);
  for (int i = 0; i < kSharpeningSteps; ++i) {
    const Tensor s = square();
    const Tensor cubed = s.bmm(w);
    w = cubed.baddbmm(s, cubed, 2.5, -1.5);
  }
  return w;
}

Truncation Truncate(const Tensor& left_gram, const Tensor& right_gram,
                    int64_t rank) {
  // `left` may lack full rank, so its Gram matrix gets a jitter to make it
  // positive definite.
  const Tensor jitter = left_gram.diagonal(0, 1, 2).mul(1e-11).add(kTiny);
  const Tensor r = Cholesky(left_gram.add(jitter.diag_embed()));
  // The solver would throw on a diverged run's NaNs. They still reach the
  // result, through `r` and `right_gram`.
  const auto [squares, vectors] =
      at::linalg_eigh(r.bmm(right_gram).bmm(r.mT()).nan_to_num(0, 0, 0));
  const Tensor top = squares.slice(1, -rank).unsqueeze(1);  // They ascend.
  const Tensor values =
      top.maximum(top.slice(2, -1).mul(1e-16).add(kTiny)).sqrt();
  const Tensor to_right =
      r.mT().bmm(vectors.slice(2, -rank)).div(values.sqrt());
  return {right_gram.bmm(to_right).div(values), to_right};
}

}  // namespace temper::train
