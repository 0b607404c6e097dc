// A campaign's `require`: bounds on metrics, which a PR must meet to win.
#pragma once

#include <string>

#include "common/formats/document.h"
#include "temper/v1/resources.pb.h"

namespace temper::spec {

using Metrics = google::protobuf::Map<std::string, double>;

// Reads "preservation >= 0.9", a list of such, several joined by "and", or
// "none".
absl::Status ReadFloors(const formats::Node& node, v1::Campaign& campaign);

// Refuses a bound on a metric that the campaign does not measure. Some metrics
// are known only once its data has been read.
absl::Status CheckFloors(const v1::Campaign& campaign);

// By how much `metrics` miss the bounds, summed. 0 if they meet all. A metric
// that was not measured misses by 1.
double Shortfall(const v1::Campaign& campaign, const Metrics& metrics);

// "preservation >= 0.9 and json_valid >= 1". Empty if there are none.
std::string FloorsText(const v1::Campaign& campaign);

}  // namespace temper::spec
