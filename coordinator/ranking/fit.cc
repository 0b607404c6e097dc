#include "coordinator/ranking/fit.h"

#include <bitset>

#include "common/base/limits.h"

namespace temper::coordinator {

bool NoiseIsKnown(std::span<const Evidence> recipes) {
  // The fewest residual degrees of freedom with which to estimate the noise.
  constexpr int kFewestResiduals = 2;
  std::bitset<kMaxTopologies> seen;
  int scored = 0;
  int runs = 0;
  for (const Evidence& recipe : recipes) {
    scored += recipe.heldout.empty() ? 0 : 1;
    runs += recipe.heldout.size();
    for (const RunMerit& run : recipe.heldout) seen.set(run.topology);
  }
  return scored >= 2 && runs - static_cast<int>(seen.count()) - (scored - 1) >=
                            kFewestResiduals;
}

}  // namespace temper::coordinator
