// The operations that a GPU has a faster form of. Each can be left out, and the
// portable one is then used.
#pragma once

#include <bitset>
#include <string_view>

namespace temper::ops {

enum FastOperation {
  kFastAttention,    // With the cache of fixed slots.
  kFastProjections,  // With their adapters and dropout.
  kFastHead,         // Logits in fp32, straight from bf16.
  kFastSwiGlu,
  kFastRope,
  kFastOptimizer,  // L2-SP, the gradient norm and AdamW.
  kFastOperationCount
};

inline constexpr std::string_view kFastOperationNames[kFastOperationCount] = {
    "attention", "projections", "head", "swiglu", "rope", "optimizer"};

using FastOperations = std::bitset<kFastOperationCount>;

}  // namespace temper::ops
