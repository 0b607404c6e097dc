#include "worker/runner/ops/cpu/cpu_linear.h"

#include "ATen/core/dispatch/Dispatcher.h"
#include "ATen/ops/empty.h"
#include "ATen/ops/linear.h"
#include "torch/csrc/autograd/custom_function.h"
#include "worker/runner/ops/kernels/product.h"

namespace temper::ops {
namespace {

using at::Tensor;
using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

// Below this many weights, oneDNN's cost per call outweighs its speed.
constexpr int64_t kMinWeightsForOneDnn = 1 << 16;

// A strided view of `matrix` or its transpose.
Strided StridedOf(const Tensor& matrix, bool transposed) {
  return {matrix.const_data_ptr<float>(), matrix.stride(transposed ? 1 : 0),
          matrix.stride(transposed ? 0 : 1)};
}

Tensor OneDnnProduct(const Tensor& a, const Tensor& b) {
  static const auto product = c10::Dispatcher::singleton().findSchemaOrThrow(
      "mkldnn::_linear_pointwise", "");
  torch::jit::Stack stack = {
      a, b, c10::IValue(), "none", c10::List<std::optional<at::Scalar>>(), ""};
  product.callBoxed(stack);
  return stack[0].toTensor();
}

// a times b, each optionally transposed, outside autograd. The size of `weight`
// picks the kernel.
Tensor Product(const Tensor& a, bool transpose_a, const Tensor& b,
               bool transpose_b, const Tensor& weight) {
  if (weight.numel() >= kMinWeightsForOneDnn) {
    return OneDnnProduct(transpose_a ? a.detach().t() : a.detach(),
                         transpose_b ? b.detach() : b.detach().t());
  }
  Tensor out = at::empty(
      {a.size(transpose_a ? 1 : 0), b.size(transpose_b ? 0 : 1)}, at::kFloat);
  SmallProduct(StridedOf(a, transpose_a), StridedOf(b, transpose_b),
               out.size(0), a.size(transpose_a ? 0 : 1), out.size(1),
               out.data_ptr<float>());
  return out;
}

struct LinearFunction : torch::autograd::Function<LinearFunction> {
  static Tensor forward(AutogradContext* context, const Tensor& x,
                        const Tensor& weight) {
    // The input is needed only for the weight's gradient, so a frozen weight
    // lets it be freed.
    context->save_for_backward({weight.requires_grad() ? x : Tensor(), weight});
    return Product(x, false, weight, true, weight);
  }

  static variable_list backward(AutogradContext* context,
                                const variable_list& gradients) {
    const variable_list saved = context->get_saved_variables();
    const Tensor gradient = gradients[0].contiguous();
    variable_list result(2);
    if (context->needs_input_grad(0)) {
      result[0] = Product(gradient, false, saved[1], false, saved[1]);
    }
    if (saved[0].defined()) {
      result[1] = Product(gradient, true, saved[0], false, saved[1]);
    }
    return result;
  }
};

}  // namespace

Tensor CpuLinear(const Tensor& x, const Tensor& weight) {
  if (weight.numel() >= kMinWeightsForOneDnn ||
      (SuitsSmallProduct(weight.size(0)) &&
       SuitsSmallProduct(weight.size(1)))) {
    return LinearFunction::apply(x.contiguous(), weight);
  }
  return at::linear(x, weight);
}

}  // namespace temper::ops
