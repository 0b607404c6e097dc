// Whether a PR meets its campaign's `require`.
#pragma once

#include <vector>

#include "temper/v1/resources.pb.h"

namespace temper::coordinator {

// Judges the means of those of `runs` that are on `split`, as they are
// published. False while none of them counts. If all that count failed, it is
// below.
bool IsBelowFloor(const v1::Campaign& campaign,
                  const std::vector<const v1::Run*>& runs, v1::Split split);

}  // namespace temper::coordinator
