#include "worker/runner/model/recompute.h"

#include "worker/runner/ops/held_plan.h"

namespace temper::model {
namespace {

using at::Tensor;
using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

using BlockFn = std::function<Tensor(const Tensor&)>;

struct Recompute : torch::autograd::Function<Recompute> {
  static Tensor forward(AutogradContext* context, const Tensor& x,
                        std::shared_ptr<const BlockFn> block) {
    context->save_for_backward({x});
    Tensor y = (*block)(x);
    ops::HeldPlan<BlockFn>::Save(context, std::move(block));
    return y;
  }

  static variable_list backward(AutogradContext* context,
                                const variable_list& gradients) {
    const at::AutoGradMode with_graph(true);
    const Tensor x =
        context->get_saved_variables()[0].detach().requires_grad_();
    ops::HeldPlan<BlockFn>::In(context)(x).backward(gradients[0]);
    return {x.grad(), Tensor()};
  }
};

}  // namespace

Tensor Recomputed(std::function<Tensor(const Tensor&)> block, Tensor x) {
  // Autograd does not see the block's weights, so it calls backward only if the
  // input requires a gradient.
  if (!x.requires_grad()) x = x.detach().requires_grad_();
  return Recompute::apply(x, std::make_shared<const BlockFn>(std::move(block)));
}

}  // namespace temper::model
