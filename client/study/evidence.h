// A registered hypothesis with its verdict, as JSON and for a terminal.
#pragma once

#include <string>
#include <vector>

#include "client/connection.h"
#include "common/base/json_file.h"

namespace temper::client {

// Evaluates each of the campaign's hypotheses, or only that `number`, on the
// runs that were queued for it.
absl::StatusOr<Json> ReadHypotheses(Connection& connection,
                                    const std::string& campaign,
                                    int number = 0);

// The verdict with its qualifications, on one line.
std::string VerdictText(const Json& hypothesis);

// The rule, the evidence line by line, and the verdict.
std::string HypothesisText(const Json& hypothesis);

}  // namespace temper::client
