#include "coordinator/ranking/standing.h"

#include <algorithm>
#include <cmath>

#include "boost/sort/spreadsort/integer_sort.hpp"
#include "common/stats/sample.h"

namespace temper::coordinator {
namespace {

// A high threshold, because every row is tested (multiple comparisons).
constexpr double kErrorsToDisagree = 3;

}  // namespace

Standing::Standing(const std::vector<Entry>& entries, const TopologySums& sums,
                   bool lower_is_better)
    : sign_(lower_is_better ? -1 : 1) {
  places_.reserve(entries.size());
  merits_.reserve(entries.size());
  for (int i = 0; i < std::ssize(entries); ++i) {
    if (entries[i].merits.topologies == 0) continue;
    places_.push_back({0, entries[i].pr, i, entries[i].can_win()});
    if (entries[i].can_win()) ++entrants_;
    merits_.push_back(entries[i].merits);
  }
  fit_ = JointFit::Of(merits_, sums);
  std::vector<double> gaps;
  for (Place& place : places_) {
    const Entry& entry = entries[place.entry];
    const double merit =
        fit_ ? fit_->Estimate(entry.merits) : entry.merits.mean();
    // Round, so that the order of summation cannot break a tie.
    place.merit = std::abs(merit) < 1e9 ? std::rint(merit * 1e6) / 1e6 : merit;
    if (fit_ && entry.public_score) {
      gaps.push_back(sign_ * *entry.public_score -
                     fit_->AdjustedMean(entry.merits));
    }
  }
  if (!gaps.empty()) public_ease_ = stats::Median(std::move(gaps));
  // Radix sort, since sorting is most of the cost of a 100,000-row board.
  boost::sort::spreadsort::integer_sort(
      places_.begin(), places_.end(),
      [](const Place& place, unsigned bits) {
        return static_cast<int64_t>(
                   std::clamp(-place.merit * 1e6, -1e18, 1e18)) >>
               bits;
      },
      [](const Place& a, const Place& b) {
        return a.merit != b.merit ? a.merit > b.merit : a.pr < b.pr;
      });
  for (int i = 0; i < size(); ++i) merits_[i] = entries[entry(i)].merits;
  leader_ = std::ranges::find(places_, true, &Place::can_win) - places_.begin();
}

int Standing::Rank(int place) const {
  return std::ranges::lower_bound(places_, places_[place].merit, std::greater(),
                                  &Place::merit) -
         places_.begin() + 1;
}

std::optional<double> Standing::noise() const {
  return fit_ ? std::optional(fit_->noise()) : std::nullopt;
}

double Standing::HalfWidth(int place) const {
  return kErrorsIn95Percent * std::sqrt(fit_->Variance(merits_[place]));
}

double Standing::ZScore(int place, int ahead) const {
  return fit_->Lead(merits_[ahead], merits_[place]);
}

bool Standing::TiesWithLeader(int place) const {
  return place != leader_ && entrants_ > 0 &&
         std::abs(ZScore(place, leader_)) < kErrorsIn95Percent;
}

std::optional<double> Standing::ChanceOfBest(int place) const {
  if (!places_[place].can_win) return std::nullopt;
  absl::call_once(drawn_, [&] {
    std::vector<Scores> field;
    field.reserve(entrants_);
    for (int i = 0; i < size(); ++i) {
      if (places_[i].can_win) field.push_back(merits_[i]);
    }
    const std::vector<double> chances = fit_->ChancesOfBest(field);
    auto next = chances.begin();
    for (const Place& each : places_) {
      chances_.push_back(each.can_win ? *next++ : 0);
    }
  });
  return chances_[place];
}

bool Standing::Disagrees(int place, double public_score) const {
  const Scores& merits = merits_[place];
  const double gap =
      sign_ * public_score - public_ease_ - fit_->AdjustedMean(merits);
  return std::abs(gap) > kErrorsToDisagree * fit_->noise() *
                             std::sqrt(1 + 1.0 / merits.count());
}

}  // namespace temper::coordinator
