// The order in which a final's results are shown.
#pragma once

#include <algorithm>
#include <vector>

namespace temper::client {

// The best sealed mean first. A verdict itself lists the leader first.
template <typename Finalists, typename MeanOf>
auto BestFirst(const Finalists& finalists, bool lower_is_better,
               MeanOf mean_of) {
  std::vector<typename Finalists::value_type> sorted(finalists.begin(),
                                                     finalists.end());
  std::ranges::stable_sort(sorted, {}, [&](const auto& finalist) {
    const double mean = mean_of(finalist);
    return lower_is_better ? mean : -mean;
  });
  return sorted;
}

}  // namespace temper::client
