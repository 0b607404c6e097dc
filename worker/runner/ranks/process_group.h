// The Collective of several ranks, on libtorch's process groups (c10d).
#pragma once

#include <memory>

#include "worker/runner/ranks/collective.h"
#include "worker/runner/ranks/rank_group.h"

namespace c10d {
class Backend;
}

namespace temper::ranks {

// Tensors on a GPU go through `gpu_backend`, and those on the CPU through the
// group's sockets. `group` must outlive the result. Throws if the backend
// cannot start.
std::unique_ptr<Collective> JoinRanks(
    const RankGroup& group, int rank,
    std::shared_ptr<c10d::Backend> gpu_backend = nullptr);

// Makes the calls that training will, so that a backend which connects and
// allocates at its first call does so now, and not at the peak of a step.
void WarmUp(Collective& ranks, c10::Device device);

}  // namespace temper::ranks
