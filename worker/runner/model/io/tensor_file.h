// Reading and writing safetensors files, with one tensor in memory at a time.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "ATen/core/Tensor.h"
#include "worker/runner/model/io/safetensors.h"

namespace temper::model {

at::ScalarType TypeOf(const StoredTensor& stored);

// Fills the contiguous CPU `tensor` with the bytes from `stored`'s offset.
absl::Status ReadInto(const StoredTensor& stored, const at::Tensor& tensor);

// On the CPU, in its stored type.
absl::StatusOr<at::Tensor> ReadTensor(const StoredTensor& stored);

struct TensorToWrite {
  std::string name;
  std::vector<int64_t> shape;
  at::ScalarType
      type;  // Float, BFloat16 or Half. The value is converted to it.
  std::function<at::Tensor()> value;
};

// With `sync`, the file is durable on return. A run's weights are not synced: a
// secret run's are about to be deleted, and a worker syncs those that it keeps.
absl::Status WriteTensors(const Path& file,
                          const std::vector<TensorToWrite>& tensors,
                          bool sync = false);

}  // namespace temper::model
