// A memory of fixed size that is rewritten at each step:
//
//   S' = alpha S;  S = S' + beta k (v - S'^T k)^T;  o = S^T q
//
// as in Gated DeltaNet (arXiv 2412.06464) and DeltaProduct (arXiv 2502.10297).
#pragma once

#include <cstdint>

#include "ATen/core/Tensor.h"

namespace temper {

// Each has one leading dimension of n sequences.
struct DeltaSteps {
  at::Tensor keys;       // [n, steps, key width]
  at::Tensor values;     // [n, steps, value width]
  at::Tensor beta;       // [n, steps]
  at::Tensor log_alpha;  // [n, steps], at most 0. Undefined for no decay.
  at::Tensor queries;    // As keys. Undefined if only the state is wanted.
};

struct DeltaResult {
  at::Tensor state;    // [n, key width, value width], from 0.
  at::Tensor outputs;  // [n, steps, value width]
};

// Solves for `chunk` steps at once. Tests hold it against the recurrence.
DeltaResult DeltaRule(const DeltaSteps& steps, int64_t chunk = 32);

// `x` at length 1 along its last dimension.
at::Tensor UnitLength(const at::Tensor& x);

}  // namespace temper
