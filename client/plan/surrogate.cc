#include "client/plan/surrogate.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>

#include "client/plan/space.h"

namespace temper::client {
namespace {

using Eigen::ArrayXd;
using Eigen::ArrayXXd;
using Eigen::MatrixXd;
using Eigen::VectorXd;

constexpr int kFitSteps = 25;
// The prior variance of the constant mean, relative to the scores' variance.
constexpr double kLevel = 1;
// Squared distances: between an active and an inactive value, and between two
// different choices.
constexpr double kSwitchGap = 0.1;
constexpr double kChoiceGap = 0.25;

// The squared distances in one dimension. [rows, columns]
ArrayXXd SquaredDistances(const Space& space, size_t dimension,
                          const std::vector<Point>& rows,
                          const std::vector<Point>& columns) {
  const bool range = space.dimensions()[dimension].is_range();
  ArrayXXd gaps(rows.size(), columns.size());
  for (size_t j = 0; j < columns.size(); ++j) {
    const double b = columns[j][dimension];
    for (size_t i = 0; i < rows.size(); ++i) {
      const double a = rows[i][dimension];
      gaps(i, j) = a == b   ? 0
                   : !range ? kChoiceGap
                   // An inactive value lies just off the range's middle.
                   : a == kInactive || b == kInactive
                       ? kSwitchGap + std::pow(std::max(a, b) - 0.5, 2)
                       : (a - b) * (a - b);
    }
  }
  return gaps;
}

// The Matérn 5/2 kernel. `r` is the scaled distance times sqrt(5).
ArrayXXd Matern(const ArrayXXd& r) {
  return (1 + r + r.square() / 3) * (-r).exp();
}

}  // namespace

struct Surrogate::Fit {
  // `logs` holds the log hyperparameters: each dimension's length scale, then
  // the signal variance and the noise variance.
  double length(size_t dimension) const { return std::exp(logs[dimension]); }
  double signal() const { return std::exp(logs[logs.size() - 2]); }
  double noise() const { return std::exp(logs[logs.size() - 1]) + 1e-6; }

  template <typename GapsOf>
  ArrayXXd Distances(GapsOf gaps) const {
    ArrayXXd squares = gaps(0) / std::pow(length(0), 2);
    for (size_t d = 1; d < space.dimensions().size(); ++d) {
      squares += gaps(d) / std::pow(length(d), 2);
    }
    return (5 * squares).sqrt();
  }

  MatrixXd Kernel(const std::vector<Point>& rows,
                  const std::vector<Point>& columns) const {
    return kLevel + signal() * Matern(Distances([&](size_t d) {
                      return SquaredDistances(space, d, rows, columns);
                    }));
  }

  // The gradient of the log marginal likelihood with respect to `logs`.
  ArrayXd Gradient(const std::vector<ArrayXXd>& gaps, const VectorXd& y,
                   const VectorXd& shares) const {
    const ArrayXXd r =
        Distances([&](size_t d) -> const ArrayXXd& { return gaps[d]; });
    const ArrayXXd shape = signal() * Matern(r);
    MatrixXd k = shape + kLevel;
    k.diagonal() += noise() * shares;
    const MatrixXd inverse =
        k.llt().solve(MatrixXd::Identity(y.size(), y.size()));
    const VectorXd a = inverse * y;
    const ArrayXXd pull = (a * a.transpose() - inverse).array() / 2;
    const ArrayXXd by_square = pull * (signal() * 5 / 3) * (1 + r) * (-r).exp();
    ArrayXd gradient(logs.size());
    for (size_t d = 0; d < gaps.size(); ++d) {
      gradient[d] = (by_square * gaps[d]).sum() / std::pow(length(d), 2);
    }
    gradient.tail(2) << (pull * shape).sum(),
        noise() * pull.matrix().diagonal().dot(shares);
    return gradient;
  }

  // Finds the MAP hyperparameters with Rprop, which needs no learning rate.
  void FitHyperparameters(const VectorXd& y, const VectorXd& shares) {
    const size_t dimensions = space.dimensions().size();
    std::vector<ArrayXXd> gaps(dimensions);
    for (size_t d = 0; d < dimensions; ++d) {
      gaps[d] = SquaredDistances(space, d, points, points);
    }
    // Log-normal priors. With more dimensions, expect longer length scales.
    ArrayXd centre = ArrayXd::Constant(dimensions + 2,
                                       std::log(0.25 * std::sqrt(dimensions)));
    centre.tail(2) << 0, std::log(0.1);
    ArrayXd spread = ArrayXd::Constant(dimensions + 2, 0.8);
    spread.tail(2) << 1, 1.5;
    logs = centre;
    ArrayXd sizes = ArrayXd::Constant(logs.size(), 0.2);
    ArrayXd last = ArrayXd::Zero(logs.size());
    for (int step = 0; step < kFitSteps; ++step) {
      const ArrayXd way =
          (Gradient(gaps, y, shares) - (logs - centre) / spread.square())
              .sign();
      sizes = (way * last < 0).select(sizes / 2, (sizes * 1.2).min(0.6));
      logs += way * sizes;
      last = way;
    }
  }

  void Factor(const VectorXd& shares) {
    MatrixXd k = Kernel(points, points);
    k.diagonal() += noise() * shares;
    factor.compute(k);
  }

  const Space& space;
  std::vector<Point> points;
  double mean = 0;
  double scale = 1;
  ArrayXd logs;
  Eigen::LLT<MatrixXd> factor;
  VectorXd weights;
};

Surrogate::Surrogate(const Space& space, const std::vector<Trial>& trials,
                     const std::vector<Point>& pending)
    : fit_(new Fit{space}) {
  Fit& fit = *fit_;
  const int64_t count = trials.size();
  VectorXd y(count);
  VectorXd shares(count);  // Multipliers of the noise variance.
  for (int64_t i = 0; i < count; ++i) {
    fit.points.push_back(trials[i].point);
    y[i] = trials[i].merit;
    shares[i] = 1.0 / trials[i].runs;
  }
  fit.mean = y.mean();
  y.array() -= fit.mean;
  fit.scale = std::max(y.norm() / std::sqrt(count), 1e-9);
  y /= fit.scale;
  fit.FitHyperparameters(y, shares);
  fit.Factor(shares);
  fit.weights = fit.factor.solve(y);
  if (pending.empty()) return;
  // A pending point is assumed to score its posterior mean. That changes no
  // mean, so its weight is 0.
  fit.points.insert(fit.points.end(), pending.begin(), pending.end());
  fit.weights.conservativeResizeLike(VectorXd::Zero(fit.points.size()));
  shares.conservativeResizeLike(
      VectorXd::Constant(fit.points.size(), shares.minCoeff()));
  fit.Factor(shares);
}

Surrogate::~Surrogate() = default;

double Surrogate::noise() const {
  return fit_->scale * std::sqrt(fit_->noise());
}

std::vector<Posterior> Surrogate::Predict(
    const std::vector<Point>& points) const {
  const Fit& fit = *fit_;
  const MatrixXd across = fit.Kernel(fit.points, points);
  const VectorXd means = across.transpose() * fit.weights;
  const VectorXd explained =
      fit.factor.matrixL().solve(across).colwise().squaredNorm();
  std::vector<Posterior> beliefs(points.size());
  for (size_t i = 0; i < points.size(); ++i) {
    beliefs[i] = {
        fit.mean + fit.scale * means[i],
        fit.scale *
            std::sqrt(std::max(kLevel + fit.signal() - explained[i], 1e-12))};
  }
  return beliefs;
}

}  // namespace temper::client
