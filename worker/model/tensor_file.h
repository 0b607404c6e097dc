// Tensors in and out of safetensors files, one in memory at a time.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "ATen/core/Tensor.h"
#include "worker/model/safetensors.h"

namespace temper {

// On the CPU, in its stored type.
absl::StatusOr<at::Tensor> ReadTensor(const StoredTensor& stored);

struct TensorToWrite {
  std::string name;
  std::vector<int64_t> shape;
  at::ScalarType type;  // Float or BFloat16. The value is converted to it.
  std::function<at::Tensor()> value;
};

// The file is durable on return.
absl::Status WriteTensors(const Path& file,
                          const std::vector<TensorToWrite>& tensors);

// A copy of `values` on the CPU, as a tensor of one dimension.
at::Tensor ToTensor(const std::vector<int64_t>& values);
at::Tensor ToTensor(const std::vector<float>& values);

}  // namespace temper
