// Trains on libtorch's meta device, whose tensors have no data. It stands in
// for a GPU: an operation that mixes it with the CPU would fail on a card.
#include "ATen/core/dispatch/Dispatcher.h"
#include "ATen/ops/ones.h"
#include "ATen/record_function.h"
#include "tests/worker/runner/training.h"
#include "torch/library.h"

namespace temper::train {
namespace {

// RecordFunction's callbacks cannot capture.
thread_local std::set<std::string> mixed;
thread_local int meta_operations = 0;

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

std::unique_ptr<at::ObserverContext> NoteDevices(
    const at::RecordFunction& call) {
  std::set<c10::DeviceType> devices;
  for (const c10::IValue& input : call.inputs()) {
    MapTensors(input, [&](at::Tensor tensor) {
      if (tensor.dim() > 0) devices.insert(tensor.device().type());
      return tensor;
    });
  }
  meta_operations += devices.count(at::kMeta);
  const std::string name = call.name();
  if (devices.size() > 1 && name != "aten::copy_") mixed.insert(name);
  return nullptr;
}

// Many operations get their meta kernels from Python. Here they learn their
// results' shapes by running on the CPU, on stand-ins.
void RunOnStandIns(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const at::DisableRecordFunctionGuard unobserved;
  const size_t first = stack->size() - op.schema().arguments().size();
  const c10::IValue self = (*stack)[first];
  for (size_t i = first; i < stack->size(); ++i) {
    (*stack)[i] = MapTensors((*stack)[i], [](const at::Tensor& tensor) {
      const bool index = tensor.scalar_type() == at::kLong;
      return at::ones(tensor.sizes(), tensor.scalar_type())
          .fill_(index ? 0 : 1);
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

void FillInMetaKernels(torch::Library& library) {
  auto& dispatcher = c10::Dispatcher::singleton();
  for (const c10::OperatorName& name : dispatcher.getAllOpNames()) {
    const auto op = dispatcher.findSchema(name);
    if (!op || !name.name.starts_with("aten::") ||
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
               torch::CppFunction::makeFromBoxedFunction<RunOnStandIns>());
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

TEST(DeviceTest, NoTensorIsLeftOnTheDefaultDevice) {
  torch::Library library(torch::Library::IMPL, "aten", c10::DispatchKey::Meta,
                         __FILE__, __LINE__);
  FillInMetaKernels(library);
  const TinyModel model(
      Json{{"model_type", "qwen3"}, {"head_dim", 8}, {"attention_bias", true}});
  const auto observer = at::addThreadLocalCallback(
      at::RecordFunctionCallback(NoteDevices).needsInputs(true));
  for (const char* method :
       {"l2_sp: 1, kl: 1", "precision: bf16", "optimizer: muon",
        "lora: {rank: 2, dropout: 0.1}",
        "lora: {rank: 2}, optimizer: riemannion, l2_sp: 1"}) {
    const v1::Recipe recipe =
        RecipeOf(absl::StrCat("{lr: 1, steps: 2, ", method, "}"));
    LanguageObjective objective = MakeObjective(
        model, recipe, {at::kMeta, at::kBFloat16, 0, /*recompute=*/true});
    EXPECT_OK(Train(objective, recipe, *ops::SingleRank())) << method;
  }
  EXPECT_THAT(mixed, testing::IsEmpty());
  EXPECT_GT(meta_operations, 10'000);
  // The observer does notice a mix.
  at::ones({2, 2}, at::kMeta).index_select(0, at::ones({1}, at::kLong));
  EXPECT_THAT(mixed, testing::ElementsAre("aten::index_select"));
  at::removeCallback(observer);
}

}  // namespace
}  // namespace temper::train
