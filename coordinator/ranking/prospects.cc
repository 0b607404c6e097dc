#include "coordinator/ranking/prospects.h"

#include <algorithm>
#include <cmath>

#include "common/stats/distributions.h"

namespace temper::coordinator {
namespace {

constexpr size_t kFewestOutcomes = 10;
constexpr size_t kMostOutcomes = 128;
// A loss says nothing of damage, so it must trail more of the leaders.
constexpr int kCurvesToTrail = 5;
constexpr int kScoresToTrail = 3;
// Less than this is no real chance.
constexpr double kRealChance = 0.05;

struct SignOutcome {
  int entry;
  double sign;
  double merit;
};

// Predicts a held-out merit from a recipe's settings and one early sign: a line
// in the sign, and a Gaussian process on what that leaves.
class SignModel {
 public:
  SignModel(const stats::Layout& layout, std::vector<SignOutcome> outcomes)
      : layout_(layout), outcomes_(std::move(outcomes)) {
    FitLine();
    stats::Axes axes = layout.axes;
    axes.push_back(stats::Axis::kRange);
    std::vector<stats::Observation> seen;
    seen.reserve(outcomes_.size());
    for (const auto& [entry, sign, merit] : outcomes_) {
      seen.push_back({PointOf(entry, sign), merit - slope_ * sign});
    }
    process_.emplace(
        axes, seen,
        stats::LearnHyperparameters(
            axes, seen, stats::Hyperparameters::Guess(axes, 0.7, 0.3)));
    // It is trusted no further than it predicts the outcomes that it has.
    const std::vector<stats::Posterior> left_out = process_->LeaveOneOut();
    double squares = 0;
    for (size_t i = 0; i < seen.size(); ++i) {
      squares += std::pow(
          (seen[i].value - left_out[i].mean) / DeviationOfRun(left_out[i]), 2);
    }
    reach_ = std::sqrt(std::max(squares / seen.size(), 1.0)) *
             stats::StudentQuantile(seen.size() - 3.0, 1 - kRealChance);
  }

  // The expected merit, if `bar` is out of its reach.
  std::optional<double> IfShortOf(double bar, int entry, double sign) const {
    const stats::Posterior rest = process_->Predict({PointOf(entry, sign)})[0];
    const double expected = rest.mean + slope_ * sign;
    if (expected + reach_ * DeviationOfRun(rest) < bar) return expected;
    return std::nullopt;
  }

 private:
  // A better sign is never taken to mean a worse score.
  void FitLine() {
    double mean = 0;
    for (const SignOutcome& each : outcomes_) {
      mean += each.sign / outcomes_.size();
    }
    double products = 0;
    double squares = 0;
    for (const SignOutcome& each : outcomes_) {
      products += (each.sign - mean) * each.merit;
      squares += std::pow(each.sign - mean, 2);
    }
    slope_ = squares > 1e-12 ? std::max(products / squares, 0.0) : 0;
  }

  // The sign's coordinate is its rank, which no outlier distorts.
  stats::Point PointOf(int entry, double sign) const {
    stats::Point point = layout_.points[entry];
    point.push_back(1.0 *
                    std::ranges::count_if(outcomes_,
                                          [&](const SignOutcome& each) {
                                            return each.sign < sign;
                                          }) /
                    outcomes_.size());
    return point;
  }

  double DeviationOfRun(const stats::Posterior& posterior) const {
    return std::hypot(posterior.deviation, process_->noise());
  }

  const stats::Layout& layout_;
  std::vector<SignOutcome> outcomes_;
  double slope_ = 0;
  std::optional<stats::GaussianProcess> process_;
  double reach_ = 0;  // In deviations.
};

// Higher is more promising.
std::optional<double> SignOf(const Evidence& recipe, bool by_curve) {
  if (!by_curve) return recipe.TrustedPublic();
  if (!recipe.early_loss || recipe.can_aim) return std::nullopt;
  return -std::asinh(*recipe.early_loss);
}

// Settings alone never stop a run: a recipe whose sign is as good as a leader's
// goes on. Models miss the rare recipe that does far better than its like.
double WorstSignOfLeaders(std::span<const Evidence> recipes,
                          const Standing& standing, bool by_curve) {
  double worst = HUGE_VAL;
  int leaders = by_curve ? kCurvesToTrail : kScoresToTrail;
  for (int place = 0; place < standing.size() && leaders > 0; ++place) {
    const auto sign = SignOf(recipes[standing.at(place).entry], by_curve);
    if (!sign || !standing.at(place).can_win()) continue;
    worst = std::min(worst, *sign);
    --leaders;
  }
  return worst;
}

// The latest, oldest first.
std::vector<SignOutcome> OutcomesOf(std::span<const Evidence> recipes,
                                    const Standing& standing, bool by_curve,
                                    const RankingRules& rules) {
  std::vector<SignOutcome> outcomes;
  for (int place = 0; place < standing.size(); ++place) {
    const int entry = standing.at(place).entry;
    const auto sign = SignOf(recipes[entry], by_curve);
    if (!sign) continue;
    // Its estimate would not do, since that rests on the public run too.
    outcomes.push_back(
        {entry, *sign,
         standing.noise()
             ? rules.sign() * standing.BeliefIn(place).adjusted_mean
             : recipes[entry].HeldOutMean()});
  }
  std::ranges::sort(outcomes, {}, &SignOutcome::entry);
  outcomes.erase(outcomes.begin(),
                 outcomes.end() - std::min(outcomes.size(), kMostOutcomes));
  return outcomes;
}

}  // namespace

std::vector<Hopeless> FindHopeless(std::span<const Evidence> recipes,
                                   const stats::Layout& layout,
                                   const Standing& standing,
                                   const RankingRules& rules) {
  std::vector<Hopeless> found;
  if (standing.entrants() == 0) return found;
  const double bar = standing.at(standing.leader()).merit;
  for (const bool by_curve : {true, false}) {
    std::vector<std::pair<int, double>> asked;  // (entry, sign)
    for (int i = 0; i < std::ssize(recipes); ++i) {
      const auto sign = SignOf(recipes[i], by_curve);
      if (sign && recipes[i].prunable && recipes[i].heldout.empty() &&
          by_curve != recipes[i].public_merit.has_value()) {
        asked.emplace_back(i, *sign);
      }
    }
    if (asked.empty()) continue;
    const auto outcomes = OutcomesOf(recipes, standing, by_curve, rules);
    if (outcomes.size() < kFewestOutcomes) continue;
    const double needed = WorstSignOfLeaders(recipes, standing, by_curve);
    std::erase_if(asked,
                  [&](const auto& each) { return each.second >= needed; });
    if (asked.empty()) continue;
    const SignModel model(layout, outcomes);
    for (const auto& [entry, sign] : asked) {
      const auto expected = model.IfShortOf(bar, entry, sign);
      if (!expected) continue;
      found.push_back({recipes[entry].pr, by_curve,
                       std::clamp(rules.sign() * *expected,
                                  rules.lowest.value_or(-HUGE_VAL),
                                  rules.highest.value_or(HUGE_VAL)),
                       rules.sign() * bar, static_cast<int>(outcomes.size())});
    }
  }
  return found;
}

}  // namespace temper::coordinator
