// The gated delta rule: a fixed-size recurrent state S, updated at each step by
//
//   S' = alpha S;  S = S' + beta k (v - S'^T k)^T;  o = S^T q
//
// as in Gated DeltaNet (arXiv 2412.06464) and DeltaProduct (arXiv 2502.10297).
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "ATen/core/Tensor.h"

namespace temper::model {

// The inputs, for a batch of n sequences.
struct DeltaSteps {
  at::Tensor keys;       // [n, steps, key size]
  at::Tensor values;     // [n, steps, value size]
  at::Tensor beta;       // [n, steps]
  at::Tensor log_alpha;  // [n, steps], at most 0. Undefined for no decay.
  at::Tensor queries;    // As keys. Undefined if only the state is wanted.
};

struct DeltaResult {
  at::Tensor state;    // [n, key size, value size]. Starts at 0.
  at::Tensor outputs;  // [n, steps, value size]
};

// The chunkwise parallel form. Tests compare it with the plain recurrence.
DeltaResult DeltaRule(const DeltaSteps& steps, int64_t chunk = 32);

// By node of a prefix tree: the state after it. [heads, key size, value size]
using DeltaStates = std::map<int64_t, at::Tensor>;

// The rule along every path of a tree at once, in time linear in its nodes.
// `steps` needs all its parts, with a sequence for each head and a step for
// each of the last nodes of `parents`. `states` has the earlier nodes that
// those continue, and is left with the nodes `kept`. Returns the outputs.
at::Tensor TreeDeltaRule(const DeltaSteps& steps,
                         const std::vector<int64_t>& parents,
                         const std::vector<int64_t>& kept, DeltaStates& states);

// `x`, L2-normalized along its last dimension.
at::Tensor L2Normalize(const at::Tensor& x, double epsilon = 1e-12);

}  // namespace temper::model
