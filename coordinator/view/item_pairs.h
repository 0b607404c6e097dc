// Two PRs' results on the items that both were asked.
#pragma once

#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "common/stats/paired.h"
#include "coordinator/store/store.h"

namespace temper::coordinator {

// A's run and B's, with the same seeds.
using RunPair = std::pair<const v1::Run*, const v1::Run*>;

struct ItemPairs {
  // Each factor of the score, item by item, averaged over the runs.
  std::vector<stats::PairedFactor> factors;
  // For each pair of runs, B's score minus A's, on those items alone.
  std::vector<double> differences;
};

// `differing` are the keys in which their campaigns differ. INVALID_ARGUMENT if
// those leave a factor with no items in common, and FAILED_PRECONDITION if the
// runs kept none. All the runs have a score.
absl::StatusOr<ItemPairs> PairItems(const std::vector<RunPair>& runs,
                                    const v1::Campaign& campaign,
                                    const std::vector<std::string>& differing,
                                    const Store& store);

absl::Status NeedsReplicates(std::string_view metric);

}  // namespace temper::coordinator
