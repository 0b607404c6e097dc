#include "coordinator/state/floor_check.h"

#include <map>

#include "common/api/names.h"
#include "common/spec/floors.h"
#include "coordinator/state/state.h"

namespace temper::coordinator {

bool IsBelowFloor(const v1::Campaign& campaign,
                  const std::vector<const v1::Run*>& runs, v1::Split split) {
  if (campaign.floors().empty()) return false;
  spec::Metrics means;
  std::map<std::string, int> counts;
  bool any = false;
  for (const v1::Run* run : runs) {
    if (run->split() != split ||
        !api::CountedScore(campaign.task(), run->outcome())) {
      continue;
    }
    any = true;
    if (!run->outcome().has_score()) continue;
    for (const auto& [name, value] : run->outcome().metrics()) {
      double& mean = means[name];
      mean += ((split == v1::SPLIT_PUBLIC ? value : Rounded(value)) - mean) /
              ++counts[name];
    }
  }
  return any && spec::Shortfall(campaign, means) > 0;
}

}  // namespace temper::coordinator
