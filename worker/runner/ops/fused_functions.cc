#include "worker/runner/ops/fused_functions.h"

#include "ATen/ops/empty.h"
#include "ATen/ops/zeros.h"
#include "torch/csrc/autograd/custom_function.h"
#include "worker/runner/ops/kernels/attention.h"
#include "worker/runner/ops/kernels/rows.h"

namespace temper::ops {
namespace {

using at::Tensor;
using torch::autograd::AutogradContext;
using torch::autograd::Function;
using torch::autograd::variable_list;

const float* In(const Tensor& x) { return x.const_data_ptr<float>(); }
float* Out(const Tensor& x) { return x.data_ptr<float>(); }
Tensor Like(const Tensor& x) { return at::empty(x.sizes(), at::kFloat); }

struct Norm : Function<Norm> {
  static Tensor forward(AutogradContext* context, const Tensor& x,
                        const Tensor& weight, double epsilon) {
    Tensor y = Like(x);
    const Tensor scales = at::empty({x.numel() / weight.numel()}, at::kFloat);
    RmsNormForward(In(x), In(weight), epsilon, scales.numel(), weight.numel(),
                   Out(y), Out(scales));
    context->save_for_backward({x, weight, scales});
    return y;
  }

  static variable_list backward(AutogradContext* context,
                                const variable_list& gradients) {
    const variable_list saved = context->get_saved_variables();
    const Tensor dx = Like(saved[0]);
    const Tensor dweight = saved[1].requires_grad() ? Like(saved[1]) : Tensor();
    RmsNormBackward(In(saved[0]), In(saved[1]), In(saved[2]),
                    In(gradients[0].contiguous()), saved[2].numel(),
                    saved[1].numel(), Out(dx),
                    dweight.defined() ? Out(dweight) : nullptr);
    return {dx, dweight, Tensor()};
  }
};

struct Gating : Function<Gating> {
  static Tensor forward(AutogradContext* context, const Tensor& gate,
                        const Tensor& up) {
    Tensor y = Like(gate);
    SwiGluForward(In(gate), In(up), y.numel(), Out(y));
    context->save_for_backward({gate, up});
    return y;
  }

  static variable_list backward(AutogradContext* context,
                                const variable_list& gradients) {
    const variable_list saved = context->get_saved_variables();
    variable_list d = {Like(saved[0]), Like(saved[1])};
    SwiGluBackward(In(saved[0]), In(saved[1]), In(gradients[0].contiguous()),
                   d[0].numel(), Out(d[0]), Out(d[1]));
    return d;
  }
};

struct Rotation : Function<Rotation> {
  static Tensor Rotate(const Tensor& x, const Tensor& cos, const Tensor& sin,
                       float direction) {
    Tensor y = Like(x);
    ApplyRope(In(x), In(cos), In(sin), direction, x.size(0), x.size(1),
              cos.size(1), Out(y));
    return y;
  }

  static Tensor forward(AutogradContext* context, const Tensor& x,
                        const Tensor& cos, const Tensor& sin) {
    context->save_for_backward({cos, sin});
    return Rotate(x, cos, sin, 1);
  }

  static variable_list backward(AutogradContext* context,
                                const variable_list& gradients) {
    const variable_list saved = context->get_saved_variables();
    return {Rotate(gradients[0].contiguous(), saved[0], saved[1], -1), Tensor(),
            Tensor()};
  }
};

struct HeldPaths : torch::CustomClassHolder {
  std::shared_ptr<const Paths> paths;
};

struct Attending : Function<Attending> {
  // `t` is the query, key, value and attention weights.
  static AttentionArrays Over(const Paths& paths, const variable_list& t) {
    return {paths,    t[1].size(0), t[0].size(1), t[1].size(1), t[0].size(2),
            In(t[0]), In(t[1]),     In(t[2]),     Out(t[3])};
  }

  static Tensor forward(AutogradContext* context, const Tensor& query,
                        const Tensor& key, const Tensor& value,
                        c10::intrusive_ptr<HeldPaths> held) {
    const Paths& paths = *held->paths;
    const variable_list inputs = {
        query, key, value,
        at::empty({query.size(1), std::ssize(paths.nodes)}, at::kFloat)};
    Tensor y =
        at::empty({query.size(0), query.size(1) * query.size(2)}, at::kFloat);
    AttentionForward(Over(paths, inputs), Out(y));
    context->save_for_backward(inputs);
    context->saved_data["paths"] = c10::IValue::make_capsule(std::move(held));
    return y;
  }

  static variable_list backward(AutogradContext* context,
                                const variable_list& gradients) {
    const variable_list saved = context->get_saved_variables();
    const auto held = context->saved_data["paths"].toCapsule();
    const AttentionArrays a =
        Over(*static_cast<const HeldPaths&>(*held).paths, saved);
    const Tensor dq = Like(saved[0]);
    // The gradients of the keys, then of the values.
    Tensor d = at::zeros(
        {2, a.key_heads, a.heads / a.key_heads, a.nodes, a.width}, at::kFloat);
    AttentionBackward(a, In(gradients[0].contiguous()), Out(dq), Out(d),
                      Out(d) + d.stride(0));
    d = (d.size(2) > 1 ? d.sum(2) : d.squeeze(2)).transpose(1, 2).contiguous();
    return {dq, d[0], d[1], Tensor()};
  }
};

}  // namespace

Tensor FusedRmsNorm(const Tensor& x, const Tensor& weight, double epsilon) {
  return Norm::apply(x.contiguous(), weight, epsilon);
}

Tensor FusedSwiGlu(const Tensor& gate, const Tensor& up) {
  return Gating::apply(gate.contiguous(), up.contiguous());
}

Tensor FusedRope(const Tensor& x, const Tensor& cos, const Tensor& sin) {
  return Rotation::apply(x.contiguous(), cos, sin);
}

Tensor FusedAttention(const Tensor& query, const Tensor& key,
                      const Tensor& value, std::shared_ptr<const Paths> paths) {
  auto held = c10::make_intrusive<HeldPaths>();
  held->paths = std::move(paths);
  return Attending::apply(query.contiguous(), key.contiguous(),
                          value.contiguous(), std::move(held));
}

}  // namespace temper::ops
