// One seeded history of a fleet. The same seed gives the same history.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "absl/status/status.h"

namespace temper::coordinator {

// How often each kind of thing happened, to show that the faults do.
using Tally = std::map<std::string, int>;

// An error says which part of the promise broke, and at which step.
absl::Status Simulate(uint64_t seed, bool trace, Tally& tally);

}  // namespace temper::coordinator
