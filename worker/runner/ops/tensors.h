// Making tensors from host values, and converting lists of tensors.
#pragma once

#include <cstdint>
#include <vector>

#include "ATen/core/Tensor.h"

namespace temper::ops {

using Tensors = std::vector<at::Tensor>;

// A 1-D copy of `values` on `device`. The copy to a GPU does not block the
// host.
at::Tensor ToTensor(const std::vector<int64_t>& values,
                    c10::Device device = c10::kCPU);
at::Tensor ToTensor(const std::vector<int32_t>& values, c10::Device device);
at::Tensor ToTensor(const std::vector<double>& values, c10::Device device);
at::Tensor ToTensor(const std::vector<float>& values,
                    c10::Device device = c10::kCPU);

// `tensors` themselves if they have that type, and otherwise copies, made in a
// fixed number of calls. They must share one type and device.
Tensors InType(const Tensors& tensors, at::ScalarType type);

Tensors Select(const Tensors& tensors, const std::vector<int>& indices);

// A CPU tensor's cells, for a kernel. T must be laid out as its type is.
template <typename T>
T* CellsOf(const at::Tensor& tensor) {
  return static_cast<T*>(tensor.data_ptr());
}

}  // namespace temper::ops
