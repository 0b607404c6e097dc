#include "worker/runner/model/recompute.h"

#include "torch/csrc/autograd/custom_function.h"

namespace temper::model {
namespace {

using at::Tensor;
using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

struct HeldBlock : torch::CustomClassHolder {
  std::function<Tensor(const Tensor&)> call;
};

struct Recompute : torch::autograd::Function<Recompute> {
  static Tensor forward(AutogradContext* context, const Tensor& x,
                        c10::intrusive_ptr<HeldBlock> block) {
    context->save_for_backward({x});
    Tensor y = block->call(x);
    context->saved_data["block"] = c10::IValue::make_capsule(std::move(block));
    return y;
  }

  static variable_list backward(AutogradContext* context,
                                const variable_list& gradients) {
    const at::AutoGradMode with_graph(true);
    const Tensor x =
        context->get_saved_variables()[0].detach().requires_grad_();
    const auto block = context->saved_data["block"].toCapsule();
    static_cast<const HeldBlock&>(*block).call(x).backward(gradients[0]);
    return {x.grad(), Tensor()};
  }
};

}  // namespace

Tensor Recomputed(std::function<Tensor(const Tensor&)> block, Tensor x) {
  // Autograd does not see the block's weights, so it calls backward only if the
  // input requires a gradient.
  if (!x.requires_grad()) x = x.detach().requires_grad_();
  auto held = c10::make_intrusive<HeldBlock>();
  held->call = std::move(block);
  return Recompute::apply(x, std::move(held));
}

}  // namespace temper::model
