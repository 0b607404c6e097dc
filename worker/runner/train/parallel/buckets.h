// Tensors that are sent in one collective call, since each call has a fixed
// cost.
#pragma once

#include <cstdint>
#include <vector>

#include "worker/runner/ops/tensors.h"

namespace temper::train {

struct Bucket {
  int owner = 0;             // The rank that updates them.
  std::vector<int> indices;  // Of its tensors.
};

// Groups `tensors` by owner, into buckets of about `size` elements. They are
// listed last tensor first, which is the order in which gradients fill them.
std::vector<Bucket> MakeBuckets(const ops::Tensors& tensors,
                                const std::vector<int>& owners, int64_t size);

}  // namespace temper::train
