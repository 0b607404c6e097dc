// How a campaign and its clone differ. Both must have their files.
#pragma once

#include <string>
#include <vector>

#include "temper/v1/resources.pb.h"

namespace temper::spec {

// The keys that a score depends on, and in which they differ. Files count by
// their contents, and those of other splits than `split` do not count.
std::vector<std::string> ScoringDifferences(const v1::Campaign& a,
                                            const v1::Campaign& b,
                                            v1::Split split);

// Whether a recipe's public run trains the same weights in both.
bool TrainAlike(const v1::Campaign& a, const v1::Campaign& b);

}  // namespace temper::spec
