#include "worker/runner/ops/tensors.h"

#include <algorithm>

#include "ATen/ops/_foreach_copy.h"
#include "ATen/ops/empty.h"
#include "ATen/ops/unflatten_dense_tensors.h"

namespace temper::ops {
namespace {

template <typename T>
at::Tensor Upload(const std::vector<T>& values, c10::Device device) {
  // A copy to the GPU is asynchronous only from pinned memory.
  const at::Tensor staged = at::empty(
      {std::ssize(values)}, at::dtype<T>().pinned_memory(device.is_cuda()));
  std::ranges::copy(values, staged.mutable_data_ptr<T>());
  return staged.to(device, staged.scalar_type(), /*non_blocking=*/true);
}

}  // namespace

at::Tensor ToTensor(const std::vector<int64_t>& values, c10::Device device) {
  return Upload(values, device);
}

at::Tensor ToTensor(const std::vector<int32_t>& values, c10::Device device) {
  return Upload(values, device);
}

at::Tensor ToTensor(const std::vector<double>& values, c10::Device device) {
  return Upload(values, device);
}

at::Tensor ToTensor(const std::vector<float>& values, c10::Device device) {
  return Upload(values, device);
}

Tensors InType(const Tensors& tensors, at::ScalarType type) {
  if (tensors.empty() || tensors[0].scalar_type() == type) return tensors;
  int64_t count = 0;
  for (const at::Tensor& tensor : tensors) count += tensor.numel();
  Tensors copies =
      at::unflatten_dense_tensors(tensors[0].new_empty({count}, type), tensors);
  at::_foreach_copy_(copies, tensors);
  return copies;
}

Tensors Select(const Tensors& tensors, const std::vector<int>& indices) {
  Tensors some;
  for (const int i : indices) some.push_back(tensors[i]);
  return some;
}

}  // namespace temper::ops
