#include "worker/runner/ops/fused_functions.h"

#include "ATen/ops/empty.h"
#include "ATen/ops/zeros.h"
#include "worker/runner/ops/device/launch.h"
#include "worker/runner/ops/held_plan.h"
#include "worker/runner/ops/kernels/attention.h"
#include "worker/runner/ops/kernels/decode_attention.h"
#include "worker/runner/ops/kernels/rows.h"
#include "worker/runner/ops/tensors.h"

namespace temper::ops {
namespace {

using at::Tensor;
using torch::autograd::AutogradContext;
using torch::autograd::Function;
using torch::autograd::variable_list;

const float* In(const Tensor& x) { return x.const_data_ptr<float>(); }
float* Out(const Tensor& x) { return x.data_ptr<float>(); }
Tensor Like(const Tensor& x) { return at::empty(x.sizes(), x.options()); }

// Calls `run` with the function that gives a tensor's cells, in the type of
// `x`.
template <typename Run>
void InTypeOf(const Tensor& x, Run run) {
  if (x.scalar_type() == at::kFloat) {
    run(CellsOf<float>);
  } else {
    run(CellsOf<Bf16>);
  }
}

struct Norm : Function<Norm> {
  static Tensor forward(AutogradContext* context, const Tensor& x,
                        const Tensor& weight, double epsilon) {
    Tensor y = Like(x);
    const Tensor scales = at::empty({x.numel() / weight.numel()}, at::kFloat);
    InTypeOf(x, [&](auto cells) {
      RmsNormForward(cells(x), cells(weight), epsilon, scales.numel(),
                     weight.numel(), cells(y), Out(scales));
    });
    context->save_for_backward({x, weight, scales});
    return y;
  }

  static variable_list backward(AutogradContext* context,
                                const variable_list& gradients) {
    const variable_list saved = context->get_saved_variables();
    const Tensor dx = Like(saved[0]);
    const Tensor dweight = saved[1].requires_grad()
                               ? at::empty(saved[1].sizes(), at::kFloat)
                               : Tensor();
    InTypeOf(dx, [&](auto cells) {
      RmsNormBackward(cells(saved[0]), cells(saved[1]), In(saved[2]),
                      cells(gradients[0].contiguous()), saved[2].numel(),
                      saved[1].numel(), cells(dx),
                      dweight.defined() ? Out(dweight) : nullptr);
    });
    return {dx, dweight, Tensor()};
  }
};

struct Gating : Function<Gating> {
  static Tensor forward(AutogradContext* context, const Tensor& gate,
                        const Tensor& up, bool on_gpu) {
    Tensor y = Like(gate);
    if (on_gpu) {
      Launch(y.device(),
             SwiGluKernel{y.numel(), ArrayOf(gate), ArrayOf(up), ArrayOf(y)});
    } else {
      InTypeOf(y, [&](auto cells) {
        SwiGluForward(cells(gate), cells(up), y.numel(), cells(y));
      });
    }
    context->save_for_backward({gate, up});
    context->saved_data["on_gpu"] = on_gpu;
    return y;
  }

  static variable_list backward(AutogradContext* context,
                                const variable_list& gradients) {
    const variable_list saved = context->get_saved_variables();
    const Tensor dy = gradients[0].contiguous();
    variable_list d = {Like(saved[0]), Like(saved[1]), Tensor()};
    if (context->saved_data["on_gpu"].toBool()) {
      Launch(dy.device(), SwiGluGradientKernel{dy.numel(), ArrayOf(saved[0]),
                                               ArrayOf(saved[1]), ArrayOf(dy),
                                               ArrayOf(d[0]), ArrayOf(d[1])});
      return d;
    }
    InTypeOf(d[0], [&](auto cells) {
      SwiGluBackward(cells(saved[0]), cells(saved[1]), cells(dy), dy.numel(),
                     cells(d[0]), cells(d[1]));
    });
    return d;
  }
};

struct Rotation : Function<Rotation> {
  static Tensor Rotate(const Tensor& x, const Tensor& cos, const Tensor& sin,
                       float direction, bool on_gpu) {
    Tensor y = Like(x);
    if (on_gpu) {
      Launch(x.device(), RopeKernel{x.size(0), static_cast<uint32_t>(x.size(1)),
                                    cos.size(1), direction, ArrayOf(x),
                                    ArrayOf(cos), ArrayOf(sin), ArrayOf(y)});
      return y;
    }
    InTypeOf(x, [&](auto cells) {
      ApplyRope(cells(x), cells(cos), cells(sin), direction, x.size(0),
                x.size(1), cos.size(1), cells(y));
    });
    return y;
  }

  static Tensor forward(AutogradContext* context, const Tensor& x,
                        const Tensor& cos, const Tensor& sin, bool on_gpu) {
    context->save_for_backward({cos, sin});
    context->saved_data["on_gpu"] = on_gpu;
    return Rotate(x, cos, sin, 1, on_gpu);
  }

  static variable_list backward(AutogradContext* context,
                                const variable_list& gradients) {
    const variable_list saved = context->get_saved_variables();
    return {Rotate(gradients[0].contiguous(), saved[0], saved[1], -1,
                   context->saved_data["on_gpu"].toBool()),
            Tensor(), Tensor(), Tensor()};
  }
};

struct Attending : Function<Attending> {
  // `t` is the query, key, value and attention weights.
  static AttentionArrays Over(const Paths& paths, const variable_list& t) {
    return {paths,    t[1].size(0), t[0].size(1), t[1].size(1), t[0].size(2),
            In(t[0]), In(t[1]),     In(t[2]),     Out(t[3])};
  }

  static Tensor forward(AutogradContext* context, const Tensor& query,
                        const Tensor& key, const Tensor& value,
                        std::shared_ptr<const Paths> plan) {
    const Paths& paths = *plan;
    const variable_list inputs = {
        query, key, value,
        at::empty({query.size(1), std::ssize(paths.nodes)}, at::kFloat)};
    Tensor y =
        at::empty({query.size(0), query.size(1) * query.size(2)}, at::kFloat);
    AttentionForward(Over(paths, inputs), Out(y));
    context->save_for_backward(inputs);
    HeldPlan<Paths>::Save(context, std::move(plan));
    return y;
  }

  static variable_list backward(AutogradContext* context,
                                const variable_list& gradients) {
    const variable_list saved = context->get_saved_variables();
    const AttentionArrays a = Over(HeldPlan<Paths>::In(context), saved);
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

struct AttendingInBlocks : Function<AttendingInBlocks> {
  // `t` is the query, key, value, output and log sums.
  static BlockAttentionArrays Over(const AttentionBlocks& blocks,
                                   const variable_list& t) {
    return {blocks,
            t[1].size(0),
            t[0].size(1),
            t[1].size(1),
            t[0].size(2),
            CellsOf<Bf16>(t[0]),
            CellsOf<Bf16>(t[1]),
            CellsOf<Bf16>(t[2]),
            CellsOf<Bf16>(t[3]),
            Out(t[4])};
  }

  static Tensor forward(AutogradContext* context, const Tensor& query,
                        const Tensor& key, const Tensor& value,
                        std::shared_ptr<const AttentionBlocks> plan) {
    const AttentionBlocks& blocks = *plan;
    const variable_list all = {
        query, key, value,
        at::empty({query.size(0), query.size(1) * query.size(2)},
                  at::kBFloat16),
        at::empty({query.size(1),
                   std::ssize(blocks.runs) * AttentionBlocks::kQueries},
                  at::kFloat)};
    BlockAttentionForward(Over(blocks, all));
    context->save_for_backward(all);
    HeldPlan<AttentionBlocks>::Save(context, std::move(plan));
    return all[3];
  }

  static variable_list backward(AutogradContext* context,
                                const variable_list& gradients) {
    const variable_list saved = context->get_saved_variables();
    variable_list d = {Like(saved[0]), Like(saved[1]), Like(saved[2]),
                       Tensor()};
    BlockAttentionBackward(Over(HeldPlan<AttentionBlocks>::In(context), saved),
                           CellsOf<Bf16>(gradients[0].contiguous()),
                           CellsOf<Bf16>(d[0]), CellsOf<Bf16>(d[1]),
                           CellsOf<Bf16>(d[2]));
    return d;
  }
};

}  // namespace

Tensor FusedRmsNorm(const Tensor& x, const Tensor& weight, double epsilon) {
  return Norm::apply(x.contiguous(), weight.to(x.scalar_type()), epsilon);
}

Tensor FusedSwiGlu(const Tensor& gate, const Tensor& up, Kernels kernels) {
  return Gating::apply(gate.contiguous(), up.contiguous(),
                       kernels == Kernels::kGpu);
}

Tensor FusedRope(const Tensor& x, const Tensor& cos, const Tensor& sin,
                 Kernels kernels) {
  return Rotation::apply(x.contiguous(), cos, sin, kernels == Kernels::kGpu);
}

Tensor FusedAttention(const Tensor& query, const Tensor& key,
                      const Tensor& value, std::shared_ptr<const Paths> paths) {
  return Attending::apply(query.contiguous(), key.contiguous(),
                          value.contiguous(), std::move(paths));
}

Tensor FusedDecodeAttention(const Tensor& query, const Tensor& key,
                            const Tensor& value, const Paths& paths) {
  const Tensors t = {query.contiguous(), key.contiguous(), value.contiguous(),
                     Like(query)};
  DecodeAttention({paths, query.size(1), key.size(1), query.size(2),
                   CellsOf<Bf16>(t[0]), CellsOf<Bf16>(t[1]),
                   CellsOf<Bf16>(t[2]), CellsOf<Bf16>(t[3])});
  return t[3].flatten(1);
}

Tensor BlockAttention(const Tensor& query, const Tensor& key,
                      const Tensor& value,
                      std::shared_ptr<const AttentionBlocks> blocks) {
  return AttendingInBlocks::apply(query.contiguous(), key.contiguous(),
                                  value.contiguous(), std::move(blocks));
}

}  // namespace temper::ops
