#pragma once

#include "tests/simulator/world.h"

namespace temper::coordinator {

// A history of a sound fleet, a deadline, and submitters who send slow,
// stalling and endless recipes. The final must end in time.
absl::Status RunRace(World& world);

}  // namespace temper::coordinator
