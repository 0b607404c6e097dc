// Choosing the next tokens from logits, on the device that has them.
#pragma once

#include <cstdint>
#include <vector>

#include "ATen/core/Tensor.h"

namespace temper::model {

// Stands for a token where the logits are not finite.
inline constexpr int32_t kNotFinite = -1;

// Both take [rows, vocabulary], return a token for each row on the same device,
// and never make the host wait.
at::Tensor GreedyTokens(const at::Tensor& logits);

// Nucleus (top-p) sampling, by one uniform draw for each row.
at::Tensor SampledTokens(const at::Tensor& logits, double temperature,
                         double top_p, const std::vector<double>& draws);

}  // namespace temper::model
