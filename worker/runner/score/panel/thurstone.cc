#include "worker/runner/score/panel/thurstone.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <numbers>

namespace temper::score {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

constexpr double kRidge = 1e-4;
constexpr double kMargin = 1e-6;

// Phi(gap / sqrt 2)
double Preference(double gap) { return std::erfc(-gap / 2) / 2; }

double Clip(double p) { return std::clamp(p, kMargin, 1 - kMargin); }

double Loss(const VectorXd& mu, const std::vector<Comparison>& comparisons) {
  double loss = kRidge * mu.squaredNorm();
  for (const Comparison& c : comparisons) {
    const double p = Clip(c.p);
    const double q = Clip(Preference(mu[c.first] - mu[c.second]));
    loss -= p * std::log(q) + (1 - p) * std::log1p(-q);
  }
  return loss;
}

VectorXd NewtonStep(const VectorXd& mu,
                    const std::vector<Comparison>& comparisons) {
  VectorXd gradient = 2 * kRidge * mu;
  MatrixXd hessian = 2 * kRidge * MatrixXd::Identity(mu.size(), mu.size());
  for (const Comparison& c : comparisons) {
    const double gap = mu[c.first] - mu[c.second];
    const double p = Clip(c.p);
    const double q = Preference(gap);
    if (q != Clip(q)) continue;  // The loss is flat there.
    const double density =
        std::exp(-gap * gap / 4) * std::numbers::inv_sqrtpi / 2;
    const double win = density / q;
    const double lose = density / (1 - q);
    const double slope = (1 - p) * lose - p * win;
    const double curve =
        p * win * (win + gap / 2) + (1 - p) * lose * (lose - gap / 2);
    gradient[c.first] += slope;
    gradient[c.second] -= slope;
    hessian(c.first, c.first) += curve;
    hessian(c.second, c.second) += curve;
    hessian(c.first, c.second) -= curve;
    hessian(c.second, c.first) -= curve;
  }
  return -hessian.llt().solve(gradient);
}

VectorXd CentredRanks(const std::vector<double>& values) {
  std::vector<double> sorted = values;
  std::ranges::sort(sorted);
  VectorXd ranks(values.size());
  for (size_t i = 0; i < values.size(); ++i) {
    const auto ties = std::ranges::equal_range(sorted, values[i]);
    ranks[i] = (ties.begin() - sorted.begin()) + ties.size() / 2.0;
  }
  return ranks.array() - values.size() / 2.0;
}

}  // namespace

absl::StatusOr<std::vector<double>> FitUtilities(
    int items, const std::vector<Comparison>& comparisons) {
  VectorXd mu = VectorXd::Zero(items);
  double loss = Loss(mu, comparisons);
  for (int round = 0; round < 500 && std::isfinite(loss); ++round) {
    VectorXd step = NewtonStep(mu, comparisons);
    const auto settled = [&] { return step.lpNorm<Eigen::Infinity>() < 1e-9; };
    while (!settled() && Loss(mu + step, comparisons) >= loss) step /= 2;
    if (settled()) {
      mu.array() -= mu.mean();
      return std::vector(mu.begin(), mu.end());
    }
    mu += step;
    loss = Loss(mu, comparisons);
  }
  return absl::InternalError(
      "the fit of the panel's utilities did not converge");
}

double Decisiveness(const std::vector<double>& utilities) {
  const size_t n = utilities.size();
  double sum = 0;
  for (size_t i = 0; i < n; ++i) {
    for (size_t j = 0; j < i; ++j) {
      sum += std::abs(2 * Preference(utilities[i] - utilities[j]) - 1);
    }
  }
  return 2 * sum / (n * (n - 1));
}

std::vector<double> DecisivenessWithoutEach(
    const std::vector<double>& utilities) {
  const double n = utilities.size();
  const double sum = Decisiveness(utilities) * n * (n - 1) / 2;
  std::vector<double> without;
  for (const double own : utilities) {
    double rest = sum;
    for (const double other : utilities) {
      rest -= std::abs(2 * Preference(own - other) - 1);
    }
    without.push_back(2 * rest / ((n - 1) * (n - 2)));
  }
  return without;
}

double RankCorrelation(const std::vector<double>& a,
                       const std::vector<double>& b) {
  const VectorXd x = CentredRanks(a);
  const VectorXd y = CentredRanks(b);
  const double scale = x.norm() * y.norm();
  return scale > 0 ? std::clamp(x.dot(y) / scale, -1.0, 1.0) : 0;
}

}  // namespace temper::score
