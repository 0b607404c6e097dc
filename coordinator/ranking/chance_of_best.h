// Which of several independent normal variables is the greatest.
#pragma once

#include <span>
#include <vector>

#include "common/stats/gaussian_process.h"

namespace temper::coordinator {

// Each one's probability, by numerical integration. They sum to 1, and are 0
// for those with next to no chance. No deviation may be 0.
std::vector<double> ChancesOfGreatest(std::span<const stats::Posterior> field);

}  // namespace temper::coordinator
