// How far a score could move with other items: other questions, other prompts.
#pragma once

#include <span>
#include <vector>

#include "common/stats/sample.h"

namespace temper::stats {

// A 95% interval.
struct Range {
  double low = 0;
  double high = 0;
};

// Wilson's interval, which has width and stays between 0 and 1.
Range RangeOfShare(double share, double trials);

// For the mean of one or more items. Between 0 and 1 it is Wilson's interval,
// with as many trials as their variance is worth. Otherwise it is the t
// interval.
Range RangeOfMean(std::span<const double> items);

// One factor of a score, with items of its own.
struct ScoreFactor {
  double value = 0;
  Range range;
  std::vector<double> items;  // Whose mean is `value`. None if it has none.
};

// For the product of the factors, none of which is negative.
Range RangeOfProduct(const std::vector<ScoreFactor>& factors);

// What each fold of the items adds to the product's error, to first order. The
// same items always fall in the same folds, so the folds of a mean or a
// difference of such products are the mean or difference of theirs.
std::vector<double> FoldsOfProduct(const std::vector<ScoreFactor>& factors);

// `estimate` with the variance of `folds` added. Without folds, it is
// unchanged.
Statistic WithFolds(const Statistic& estimate, std::span<const double> folds);

// An interval about `estimate` that also reaches `down` and `up` for another,
// independent source of error.
Range Widened(double estimate, Range range, double down, double up);

}  // namespace temper::stats
