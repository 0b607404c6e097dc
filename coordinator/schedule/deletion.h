// Removing a campaign, with everything that is only its.
#pragma once

#include <set>
#include <string>

#include "coordinator/state/decision.h"

namespace temper::coordinator {

// The digests of its data files' pieces, and of its PRs' files.
std::set<std::string> AttachmentsOf(const State& state,
                                    const v1::Campaign& campaign);

// Its running runs are dropped when their workers next report. Its numbers are
// never given out again.
void DeleteCampaign(const v1::Campaign& campaign, const std::string& deleter,
                    Decision& decision);

}  // namespace temper::coordinator
