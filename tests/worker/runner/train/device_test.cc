// Trains on libtorch's meta device, whose tensors have no data. It stands in
// for a GPU: an operation that mixes it with the CPU would fail on a card.
#include "ATen/ops/ones.h"
#include "ATen/record_function.h"
#include "tests/worker/runner/meta_device.h"
#include "tests/worker/runner/training.h"

namespace temper::train {
namespace {

// RecordFunction's callbacks cannot capture.
thread_local std::set<std::string> mixed;
thread_local int meta_operations = 0;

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

TEST(DeviceTest, NoTensorIsLeftOnTheDefaultDevice) {
  const MetaDevice meta;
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
    EXPECT_OK(Train(objective, recipe, *ranks::SingleRank())) << method;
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
