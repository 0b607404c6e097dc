// Tensors that travel between ranks together, since each call has a fixed cost.
#pragma once

#include <cstdint>
#include <vector>

#include "worker/ops/tensors.h"

namespace temper {

struct Bucket {
  int owner = 0;             // The rank that updates them.
  std::vector<int> indices;  // Of its tensors.
};

// Groups `tensors` by owner, into buckets of about `size` numbers. They are
// listed last tensor first, which is the order in which gradients fill them.
std::vector<Bucket> MakeBuckets(const Tensors& tensors,
                                const std::vector<int>& owners, int64_t size);

}  // namespace temper
