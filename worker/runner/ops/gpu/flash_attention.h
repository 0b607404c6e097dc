// Attention through libtorch's flash attention for packed sequences, which
// needs no mask, so its cost does not grow with the square of a tree. It needs
// bf16, a card from Ampere on, and spec::SuitsFlashAttention.
#pragma once

#include <memory>

#include "worker/runner/ops/ops.h"

namespace temper::ops {

// Cuts the queries into *chains*, in which each is the child of the one before.
// A chain is one packed sequence, whose keys are its ancestors' and its own.
TreeAttention PlanFlashAttention(const AttentionLayout& layout,
                                 c10::Device device);

// A cache in which each reply has a slot of fixed size, so that a decoding step
// is one call, and moves none of the earlier keys.
std::unique_ptr<KeyValueStore> MakeSlotStore(const ReplyLayout& layout,
                                             c10::Device device);

}  // namespace temper::ops
