#include "worker/model/linear.h"

#include "ATen/core/dispatch/Dispatcher.h"
#include "ATen/ops/linear.h"
#include "torch/csrc/autograd/custom_function.h"

namespace temper {
namespace {

using at::Tensor;
using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

// Below this many weights, oneDNN's cost per call outweighs its speed.
constexpr int64_t kMinWeightsForOneDnn = 1 << 16;

// a times b transposed, without a graph.
Tensor Product(const Tensor& a, const Tensor& b) {
  static const auto product = c10::Dispatcher::singleton().findSchemaOrThrow(
      "mkldnn::_linear_pointwise", "");
  torch::jit::Stack stack = {
      a, b, c10::IValue(), "none", c10::List<std::optional<at::Scalar>>(), ""};
  product.callBoxed(stack);
  return stack[0].toTensor();
}

struct OneDnnLinear : torch::autograd::Function<OneDnnLinear> {
  static Tensor forward(AutogradContext* context, const Tensor& x,
                        const Tensor& weight) {
    // A frozen weight has no use for the input, which can then be freed.
    context->save_for_backward({weight.requires_grad() ? x : Tensor(), weight});
    context->saved_data["input_gradient"] = x.requires_grad();
    return Product(x.detach(), weight.detach());
  }

  static variable_list backward(AutogradContext* context,
                                const variable_list& gradients) {
    const variable_list saved = context->get_saved_variables();
    const Tensor gradient = gradients[0].contiguous();
    variable_list result(2);
    if (context->saved_data["input_gradient"].toBool()) {
      result[0] = Product(gradient, saved[1].detach().t());
    }
    if (saved[0].defined()) {
      result[1] = Product(gradient.t(), saved[0].detach().t());
    }
    return result;
  }
};

}  // namespace

Tensor Linear(const Tensor& x, const Tensor& weight) {
  if (x.is_cpu() && x.scalar_type() == at::kFloat &&
      weight.numel() >= kMinWeightsForOneDnn) {
    return OneDnnLinear::apply(x.contiguous(), weight);
  }
  return at::linear(x, weight);
}

}  // namespace temper
