#include "worker/runner/train/optimizer/low_rank.h"

#include "ATen/Functions.h"
#include "tests/support/testing.h"
#include "tests/worker/runner/tiny_model.h"

namespace temper::train {
namespace {

// Factors whose product has these singular values. They are far from
// orthogonal, and lack full rank if there are fewer than six values.
std::pair<at::Tensor, at::Tensor> FactorsWith(
    const std::vector<double>& values) {
  const int64_t rank = values.size();
  const auto basis = [&](int rows) {
    return std::get<0>(at::linalg_qr(at::randn({1, rows, rank}, at::kDouble)));
  };
  const at::Tensor mix = at::randn({1, rank, 6}, at::kDouble);
  return {basis(40).mul(at::tensor(values)).bmm(mix),
          basis(25).bmm(mix.pinverse().mT())};
}

std::vector<std::vector<double>> Spectra() {
  return {{3, 2, 1, 0.5, 0.2, 0.1},
          {1, 1, 1, 1, 1, 1},
          {1e-7, 1e-9, 1e-11},
          {1e4, 1e2, 1, 0.2, 0.05, 1e-4}};
}

TEST(LowRankTest, TheSignIsADenseSvdsOnEitherSideOfTheThreshold) {
  at::manual_seed(1);
  for (const std::vector<double>& values : Spectra()) {
    const auto [left, right] = FactorsWith(values);
    const auto [u, s, vt] = at::linalg_svd(left.bmm(right.mT()), false);
    const at::Tensor expected = u.mul(s.gt(values[0] * 1e-5)).bmm(vt);
    const at::Tensor core = MatrixSignCore(Gram(left), Gram(right), 1e-5);
    EXPECT_LT(MaxDifference(left.bmm(core).bmm(right.mT()), expected), 1e-4)
        << values[0];
  }
}

TEST(LowRankTest, TheSignOfZeroIsZero) {
  const at::Tensor left = at::zeros({1, 9, 4}, at::kDouble);
  const at::Tensor right = at::ones({1, 7, 4}, at::kDouble);
  EXPECT_EQ(left.bmm(MatrixSignCore(Gram(left), Gram(right), 1e-5))
                .bmm(right.mT())
                .abs()
                .max()
                .item<double>(),
            0);
}

TEST(LowRankTest, TruncationIsADenseSvdsWithBalancedFactors) {
  at::manual_seed(2);
  for (const std::vector<double>& values :
       {Spectra()[0], Spectra()[2], Spectra()[3]}) {
    const auto [left, right] = FactorsWith(values);
    const auto [u, s, vt] = at::linalg_svd(left.bmm(right.mT()), false);
    const at::Tensor expected = u.mul(s).slice(2, 0, 2).bmm(vt.slice(1, 0, 2));
    const Truncation cut = Truncate(Gram(left), Gram(right), 2);
    const at::Tensor b = left.bmm(cut.to_left);
    const at::Tensor a = right.bmm(cut.to_right);
    EXPECT_LT(MaxDifference(b.bmm(a.mT()), expected), 1e-7 * values[0]);
    EXPECT_LT(MaxDifference(Gram(a), Gram(b)), 1e-6 * values[0]);
  }
}

TEST(LowRankTest, ADivergedMatrixGivesNaNAndDoesNotThrow) {
  const at::Tensor gram = at::full({1, 4, 4}, NAN, at::kDouble);
  EXPECT_TRUE(Truncate(gram, gram, 2).to_left.isnan().all().item<bool>());
}

}  // namespace
}  // namespace temper::train
