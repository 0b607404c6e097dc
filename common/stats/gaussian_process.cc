#include "common/stats/gaussian_process.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <span>

namespace temper::stats {
namespace {

using Eigen::ArrayXd;
using Eigen::ArrayXXd;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using Points = std::span<const Point>;

constexpr int kColdSteps = 25;
constexpr int kWarmSteps = 6;
// The prior variance of the constant mean, relative to the scores' variance.
constexpr double kLevel = 1;
// Squared distances: between an active and an inactive value, between two
// different choices, and between two lines of descent.
constexpr double kSwitchGap = 0.1;
constexpr double kChoiceGap = 0.25;
constexpr double kLineageGap = 0.02;
constexpr size_t kPointsAtOnce = 256;

double SquaredGap(Axis axis, double a, double b) {
  if (a == b || axis == Axis::kIgnored) return 0;
  if (axis == Axis::kChoice) return kChoiceGap;
  if (axis == Axis::kLineage) return kLineageGap;
  // An inactive value lies just off the range's middle.
  const bool off = a == kInactive || b == kInactive;
  const double gap = off ? std::max(a, b) - 0.5 : a - b;
  return gap * gap + (off ? kSwitchGap : 0);
}

// Along one axis. [rows, columns]
ArrayXXd SquaredGaps(const Axes& axes, size_t d, Points rows, Points columns) {
  ArrayXd along(rows.size());
  for (size_t i = 0; i < rows.size(); ++i) along[i] = rows[i][d];
  ArrayXXd gaps(rows.size(), columns.size());
  for (size_t j = 0; j < columns.size(); ++j) {
    for (size_t i = 0; i < rows.size(); ++i) {
      gaps(i, j) = SquaredGap(axes[d], along[i], columns[j][d]);
    }
  }
  return gaps;
}

// Observations, with their values standardised.
struct Sample {
  explicit Sample(const std::vector<Observation>& observations)
      : y(observations.size()), shares(observations.size()) {
    for (int i = 0; i < y.size(); ++i) {
      points.push_back(observations[i].point);
      y[i] = observations[i].value;
      shares[i] = observations[i].noise_share;
    }
    mean = y.mean();
    y.array() -= mean;
    scale = std::max(y.norm() / std::sqrt(y.size()), 1e-9);
    y /= scale;
  }

  std::vector<Point> points;
  VectorXd y;
  VectorXd shares;
  double mean = 0;
  double scale = 1;
};

double SignalOf(const ArrayXd& logs) { return std::exp(logs[logs.size() - 2]); }

double NoiseOf(const ArrayXd& logs) {
  return std::exp(logs[logs.size() - 1]) + 1e-6;
}

ArrayXd ArrayOf(const Hyperparameters& hyperparameters) {
  return Eigen::Map<const ArrayXd>(hyperparameters.logs.data(),
                                   hyperparameters.logs.size());
}

MatrixXd InverseOf(const Eigen::LLT<MatrixXd>& factor) {
  return factor.solve(MatrixXd::Identity(factor.rows(), factor.rows()));
}

// The gradient of the log marginal likelihood with respect to `logs`.
ArrayXd Gradient(const ArrayXd& logs, const std::vector<ArrayXXd>& gaps,
                 const Sample& sample) {
  ArrayXXd r = ArrayXXd::Zero(sample.y.size(), sample.y.size());
  for (size_t d = 0; d < gaps.size(); ++d) {
    r += gaps[d] * (5 * std::exp(-2 * logs[d]));
  }
  r = r.sqrt();
  const ArrayXXd decay = SignalOf(logs) * (-r).exp();
  const ArrayXXd shape = (1 + r + r.square() / 3) * decay;
  MatrixXd k = shape + kLevel;
  k.diagonal() += NoiseOf(logs) * sample.shares;
  const MatrixXd inverse = InverseOf(k.llt());
  const VectorXd a = inverse * sample.y;
  const ArrayXXd pull = (a * a.transpose() - inverse).array() / 2;
  const ArrayXXd by_square = pull * (5.0 / 3) * (1 + r) * decay;
  ArrayXd gradient(logs.size());
  for (size_t d = 0; d < gaps.size(); ++d) {
    gradient[d] = (by_square * gaps[d]).sum() * std::exp(-2 * logs[d]);
  }
  gradient.tail(2) << (pull * shape).sum(),
      NoiseOf(logs) * pull.matrix().diagonal().dot(sample.shares);
  return gradient;
}

}  // namespace

Hyperparameters Hyperparameters::Guess(const Axes& axes, double signal,
                                       double noise) {
  const auto settings = axes.size() - std::ranges::count(axes, Axis::kLineage);
  std::vector<double> logs(
      axes.size(), std::log(0.25 * std::sqrt(std::max<double>(settings, 1))));
  logs.insert(logs.end(), {std::log(signal), std::log(noise)});
  return {logs};
}

// Rprop, which needs no learning rate.
Hyperparameters LearnHyperparameters(
    const Axes& axes, const std::vector<Observation>& observations,
    const Hyperparameters& prior, const Hyperparameters* start) {
  const Sample sample(observations);
  std::vector<ArrayXXd> gaps(axes.size());
  for (size_t d = 0; d < axes.size(); ++d) {
    gaps[d] = SquaredGaps(axes, d, sample.points, sample.points);
  }
  const ArrayXd centre = ArrayOf(prior);
  ArrayXd spread = ArrayXd::Constant(centre.size(), 0.8);
  spread.tail(2) << 1, 1.5;
  ArrayXd logs = start != nullptr ? ArrayOf(*start) : centre;
  ArrayXd sizes = ArrayXd::Constant(logs.size(), 0.2);
  ArrayXd last = ArrayXd::Zero(logs.size());
  for (int step = start != nullptr ? kWarmSteps : kColdSteps; step > 0;
       --step) {
    const ArrayXd way =
        (Gradient(logs, gaps, sample) - (logs - centre) / spread.square())
            .sign();
    sizes = (way * last < 0).select(sizes / 2, (sizes * 1.2).min(0.6));
    logs += way * sizes;
    last = way;
  }
  return {{logs.begin(), logs.end()}};
}

struct GaussianProcess::Fit {
  MatrixXd Kernel(Points rows, Points columns) const {
    ArrayXXd r = ArrayXXd::Zero(rows.size(), columns.size());
    for (size_t d = 0; d < axes.size(); ++d) {
      r += SquaredGaps(axes, d, rows, columns) * (5 * std::exp(-2 * logs[d]));
    }
    r = r.sqrt();
    return kLevel + SignalOf(logs) * (1 + r + r.square() / 3) * (-r).exp();
  }

  void Factor() {
    MatrixXd k = Kernel(sample.points, sample.points);
    k.diagonal() += NoiseOf(logs) * sample.shares;
    factor.compute(k);
  }

  Posterior InScoreUnits(double mean, double variance) const {
    return {sample.mean + sample.scale * mean,
            sample.scale * std::sqrt(std::max(variance, 1e-12))};
  }

  Axes axes;
  Sample sample;
  ArrayXd logs;
  Eigen::LLT<MatrixXd> factor;
  VectorXd weights;
};

GaussianProcess::GaussianProcess(const Axes& axes,
                                 const std::vector<Observation>& observations,
                                 const Hyperparameters& hyperparameters)
    : fit_(new Fit{axes, Sample(observations), ArrayOf(hyperparameters)}) {
  fit_->Factor();
  fit_->weights = fit_->factor.solve(fit_->sample.y);
}

GaussianProcess::~GaussianProcess() = default;

void GaussianProcess::Believe(const std::vector<Point>& pending) {
  if (pending.empty()) return;
  Sample& sample = fit_->sample;
  sample.points.insert(sample.points.end(), pending.begin(), pending.end());
  const int64_t count = sample.points.size();
  // No mean changes, so the new weights are 0.
  fit_->weights.conservativeResizeLike(VectorXd::Zero(count));
  sample.shares.conservativeResizeLike(
      VectorXd::Constant(count, sample.shares.minCoeff()));
  fit_->Factor();
}

std::vector<Posterior> GaussianProcess::Predict(
    const std::vector<Point>& points) const {
  const Fit& fit = *fit_;
  std::vector<Posterior> beliefs;
  for (size_t first = 0; first < points.size(); first += kPointsAtOnce) {
    const MatrixXd across =
        fit.Kernel(fit.sample.points,
                   Points(points).subspan(
                       first, std::min(kPointsAtOnce, points.size() - first)));
    const VectorXd means = across.transpose() * fit.weights;
    const VectorXd explained =
        fit.factor.matrixL().solve(across).colwise().squaredNorm();
    for (int i = 0; i < means.size(); ++i) {
      beliefs.push_back(fit.InScoreUnits(
          means[i], kLevel + SignalOf(fit.logs) - explained[i]));
    }
  }
  return beliefs;
}

std::vector<double> GaussianProcess::Means(
    const std::vector<Point>& points) const {
  const Fit& fit = *fit_;
  std::vector<double> means;
  for (size_t first = 0; first < points.size(); first += kPointsAtOnce) {
    const Points some = Points(points).subspan(
        first, std::min(kPointsAtOnce, points.size() - first));
    const VectorXd standard =
        fit.Kernel(fit.sample.points, some).transpose() * fit.weights;
    for (const double mean : standard) {
      means.push_back(fit.InScoreUnits(mean, 0).mean);
    }
  }
  return means;
}

std::vector<Posterior> GaussianProcess::LeaveOneOut() const {
  const Fit& fit = *fit_;
  const VectorXd precisions = InverseOf(fit.factor).diagonal();
  std::vector<Posterior> beliefs(fit.sample.y.size());
  for (size_t i = 0; i < beliefs.size(); ++i) {
    beliefs[i] = fit.InScoreUnits(
        fit.sample.y[i] - fit.weights[i] / precisions[i],
        1 / precisions[i] - NoiseOf(fit.logs) * fit.sample.shares[i]);
  }
  return beliefs;
}

std::vector<std::vector<double>> GaussianProcess::CovarianceOfMeans(
    const std::vector<std::vector<Point>>& groups) const {
  const Fit& fit = *fit_;
  MatrixXd across(fit.sample.points.size(), groups.size());
  for (size_t g = 0; g < groups.size(); ++g) {
    across.col(g) = fit.Kernel(fit.sample.points, groups[g]).rowwise().mean();
  }
  across = fit.factor.matrixL().solve(across);
  std::vector<std::vector<double>> covariance(groups.size());
  for (size_t g = 0; g < groups.size(); ++g) {
    for (size_t h = 0; h < groups.size(); ++h) {
      covariance[g].push_back(std::pow(fit.sample.scale, 2) *
                              (fit.Kernel(groups[g], groups[h]).mean() -
                               across.col(g).dot(across.col(h))));
    }
  }
  return covariance;
}

double GaussianProcess::LogLikelihood() const {
  const Fit& fit = *fit_;
  return -fit.sample.y.dot(fit.weights) / 2 -
         fit.factor.matrixLLT().diagonal().array().log().sum();
}

double GaussianProcess::noise() const {
  return fit_->sample.scale * std::sqrt(NoiseOf(fit_->logs));
}

}  // namespace temper::stats
