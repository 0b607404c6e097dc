// A c10d backend for CPU tensors, over a RankGroup's Unix sockets.
//
// libtorch's own is Gloo, but neither PyPI's nor conda-forge's build has the
// headers to construct it, and it listens on a TCP port.
#pragma once

#include <memory>

#include "worker/runner/ranks/rank_group.h"

namespace c10d {
class Backend;
}

namespace temper::ranks {

// It has reduce, which sums in the order of the ranks, and broadcast. As in
// NCCL, a call returns at once and runs in the background, so a missing wait
// shows in tests on the CPU.
std::shared_ptr<c10d::Backend> MakeSocketBackend(const RankGroup& group,
                                                 int rank);

}  // namespace temper::ranks
