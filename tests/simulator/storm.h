#pragma once

#include "tests/simulator/world.h"

namespace temper::coordinator {

// A history of faults in the network, the disks, the clock and the workers,
// followed by a calm in which everything must end.
absl::Status RunStorm(World& world);

}  // namespace temper::coordinator
