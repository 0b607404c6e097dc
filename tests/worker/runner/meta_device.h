// libtorch's meta device, whose tensors have shapes but no data, as a stand-in
// for a GPU of any size.
#pragma once

#include <cstdint>
#include <functional>

#include "ATen/core/ivalue.h"
#include "torch/library.h"

namespace temper {

// While one lives, every operation works there, and whatever the host reads
// back is 1.
class MetaDevice {
 public:
  MetaDevice();

  // The most bytes that its tensors have held since this was made. It leaves
  // out what a CUDA kernel allocates for itself, and fragmentation.
  int64_t peak_bytes() const;

 private:
  torch::Library library_;
};

// `value`, with `change` applied to its tensors.
c10::IValue MapTensors(const c10::IValue& value,
                       const std::function<at::Tensor(at::Tensor)>& change);

}  // namespace temper
