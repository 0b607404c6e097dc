#include "worker/runner/experiments/group_composition/instrument.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "Eigen/SVD"
#include "worker/runner/experiments/group_composition/group.h"

namespace temper::experiments::group_composition {
namespace {

constexpr int kFitted = 30;
constexpr double kLeastCosine = 0.9;

using Svd = Eigen::JacobiSVD<Matrix, Eigen::ComputeFullU | Eigen::ComputeFullV>;

// Projects the outputs onto their top `dimension` principal components.
std::vector<Matrix> Projected(const std::vector<Matrix>& outputs,
                              int dimension) {
  Matrix mean = Matrix::Zero(outputs[0].rows(), outputs[0].cols());
  Matrix scatter = mean;
  for (const Matrix& z : outputs) mean += z / outputs.size();
  for (const Matrix& z : outputs) {
    const Matrix centred = z - mean;
    scatter += centred * centred.transpose();
  }
  const Matrix basis = Svd(scatter).matrixU().leftCols(dimension);
  std::vector<Matrix> projected(outputs.size());
  std::ranges::transform(
      outputs, projected.begin(),
      [&](const Matrix& z) -> Matrix { return basis.transpose() * z * basis; });
  return projected;
}

// The orthogonal Q that comes nearest to A Q = scale Q rho.
Matrix ChangeOfBasis(const std::vector<Matrix>& found,
                     const std::vector<Matrix>& products, double scale) {
  const Eigen::Index d = products[0].rows();
  Matrix stacked(kFitted * d * d, d * d);
  for (Eigen::Index cell = 0; cell < d * d; ++cell) {
    Matrix unit = Matrix::Zero(d, d);
    unit(cell) = 1;
    for (int i = 0; i < kFitted; ++i) {
      const Matrix gap = found[i] * unit - scale * unit * products[i];
      std::copy_n(gap.data(), d * d, &stacked(i * d * d, cell));
    }
  }
  Matrix least(d, d);
  const Svd whole(stacked.transpose() * stacked);
  std::copy_n(whole.matrixV().col(d * d - 1).data(), d * d, least.data());
  const Svd polar(least);
  return polar.matrixU() * polar.matrixV().transpose();
}

double EffectiveRank(const Matrix& a) {
  const Eigen::VectorXd values = Svd(a).singularValues();
  double entropy = 0;
  for (const double value : values) {
    if (value > 0) {
      entropy -= value / values.sum() * std::log(value / values.sum());
    }
  }
  return values.sum() > 0 ? std::exp(entropy) : 0;
}

}  // namespace

Reading ReadOutputs(const std::vector<Matrix>& outputs,
                    const std::vector<Matrix>& products) {
  const std::vector<Matrix> found = Projected(outputs, products[0].rows());
  std::vector<double> ratios(kFitted);
  for (int i = 0; i < kFitted; ++i) {
    ratios[i] = found[i].norm() / products[i].norm();
  }
  std::ranges::sort(ratios);
  const Matrix q = ChangeOfBasis(
      found, products,
      std::midpoint(ratios[kFitted / 2 - 1], ratios[kFitted / 2]));
  int recovered = 0;
  double ranks = 0;
  for (int i = 0; i < kWordsADepth; ++i) {
    ranks += EffectiveRank(found[i]);
    const Matrix expected = q * products[i] * q.transpose();
    if (i >= kFitted && found[i].cwiseProduct(expected).sum() >
                            kLeastCosine * found[i].norm() * expected.norm()) {
      ++recovered;
    }
  }
  return {static_cast<double>(recovered) / (kWordsADepth - kFitted),
          ranks / kWordsADepth};
}

}  // namespace temper::experiments::group_composition
