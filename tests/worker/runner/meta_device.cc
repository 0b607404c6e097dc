#include "tests/worker/runner/meta_device.h"

#include <atomic>

#include "ATen/core/dispatch/Dispatcher.h"
#include "ATen/ops/empty.h"
#include "ATen/ops/ones.h"
#include "ATen/record_function.h"
#include "worker/runner/ops/tensors.h"

namespace temper {
namespace {

// Many operations get their meta kernels from Python. Here they learn their
// results' shapes by running on the CPU, on stand-ins.
void RunOnStandIns(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const at::DisableRecordFunctionGuard unobserved;
  const size_t first = stack->size() - op.schema().arguments().size();
  const c10::IValue self = (*stack)[first];
  for (size_t i = first; i < stack->size(); ++i) {
    (*stack)[i] = MapTensors((*stack)[i], [](const at::Tensor& tensor) {
      const bool index = tensor.scalar_type() == at::kLong;
      const at::Tensor stand_in =
          at::empty(tensor.sizes(), tensor.scalar_type());
      // The pages of a large one are never touched unless they are read.
      return index || tensor.numel() < 1 << 20 ? stand_in.fill_(index ? 0 : 1)
                                               : stand_in;
    });
    if ((*stack)[i].isDevice()) (*stack)[i] = at::Device(at::kCPU);
  }
  op.callBoxed(stack);
  for (size_t i = first; i < stack->size(); ++i) {
    (*stack)[i] = op.schema().name().ends_with('_')
                      ? self
                      : MapTensors((*stack)[i], [](const at::Tensor& tensor) {
                          return tensor.to(at::kMeta);
                        });
  }
}

// The results of the operators that are each one kernel, but only on CUDA.
void ShapeCudaResults(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const auto in = torch::jit::pop(*stack, op.schema().arguments().size());
  const auto like = [&](int i) {
    return in[i].toTensor().new_empty(in[i].toTensor().sizes());
  };
  const at::Tensor first = in[0].toTensor();
  const at::Tensor by_row = first.sum(-1, true, at::kFloat);
  const std::string& name = op.schema().name();
  if (name.ends_with("attention_forward")) {
    const at::Tensor none = first.new_empty({0});
    torch::jit::push(*stack, like(0), by_row, none, none, none);
  } else if (name.ends_with("attention_backward")) {
    torch::jit::push(*stack, like(1), like(2), like(3));
  } else if (name.ends_with("norm")) {
    torch::jit::push(*stack, like(0), by_row);
  } else {
    torch::jit::push(*stack, like(1), like(4));
  }
}

class CountingAllocator final : public c10::Allocator {
 public:
  c10::DataPtr allocate(size_t size) override {
    peak = std::max(peak.load(), held += size);
    return {nullptr, new int64_t(size), Free, c10::kMeta};
  }
  void copy_data(void* /*to*/, const void* /*from*/,
                 size_t /*size*/) const override {}

  static inline std::atomic<int64_t> held = 0;
  static inline std::atomic<int64_t> peak = 0;

 private:
  static void Free(void* size) {
    held -= *std::unique_ptr<int64_t>(static_cast<int64_t*>(size));
  }
};

void FillInMetaKernels(torch::Library& library) {
  auto& dispatcher = c10::Dispatcher::singleton();
  for (const c10::OperatorName& name : dispatcher.getAllOpNames()) {
    const auto op = dispatcher.findSchema(name);
    if (!op || !name.name.starts_with("aten::") ||
        name.name.starts_with("aten::_flash") ||
        c10::toString(name) == "aten::mm.dtype" ||
        !op->hasKernelForDispatchKey(c10::DispatchKey::CPU) ||
        op->hasKernelForAnyDispatchKey(
            c10::DispatchKeySet(c10::DispatchKey::Meta)) ||
        op->hasKernelForDispatchKey(
            c10::DispatchKey::CompositeImplicitAutograd) ||
        op->hasKernelForDispatchKey(
            c10::DispatchKey::CompositeExplicitAutograd)) {
      continue;
    }
    library.impl(c10::toString(name).c_str(),
                 torch::CppFunction::makeFromBoxedFunction<RunOnStandIns>());
  }
  library.impl("abs",
               [](const at::Tensor& x) { return x.new_empty(x.sizes()); });
  library.impl("mm.dtype", [](const at::Tensor& a, const at::Tensor& b,
                              at::ScalarType type) {
    return a.new_empty({a.size(0), b.size(1)}, type);
  });
  for (const char* name :
       {"_flash_attention_forward", "_flash_attention_backward",
        "_fused_rms_norm", "_fused_rms_norm_backward"}) {
    library.impl(name,
                 torch::CppFunction::makeFromBoxedFunction<ShapeCudaResults>());
  }
  // Whatever the host reads back is 1.
  library.impl("_to_copy",
               [](const at::Tensor& self, std::optional<at::ScalarType> type,
                  std::optional<at::Layout>, std::optional<at::Device> device,
                  std::optional<bool>, bool, std::optional<at::MemoryFormat>) {
                 return at::ones(self.sizes(),
                                 at::dtype(type.value_or(self.scalar_type()))
                                     .device(device.value_or(self.device())));
               });
  library.impl("_local_scalar_dense",
               [](const at::Tensor&) { return at::Scalar(1); });
}

}  // namespace

MetaDevice::MetaDevice()
    : library_(torch::Library::IMPL, "aten", c10::DispatchKey::Meta, __FILE__,
               __LINE__) {
  static auto* const allocator = new CountingAllocator;
  c10::SetAllocator(c10::kMeta, allocator, /*priority=*/1);
  CountingAllocator::peak = CountingAllocator::held.load();
  FillInMetaKernels(library_);
}

int64_t MetaDevice::peak_bytes() const { return CountingAllocator::peak; }

c10::IValue MapTensors(const c10::IValue& value,
                       const std::function<at::Tensor(at::Tensor)>& change) {
  if (value.isTensor()) {
    return value.toTensor().defined() ? change(value.toTensor()) : value;
  }
  if (!value.isTensorList()) return value;
  ops::Tensors tensors = value.toTensorVector();
  for (at::Tensor& tensor : tensors) tensor = change(tensor);
  return tensors;
}

}  // namespace temper
