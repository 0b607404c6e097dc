#include "worker/runner/ops/bf16_linear.h"

#include <algorithm>

#include "ATen/core/grad_mode.h"
#include "ATen/ops/cat.h"
#include "ATen/ops/empty.h"
#include "torch/csrc/autograd/custom_function.h"
#include "worker/runner/ops/kernels/bf16_product.h"

namespace temper::ops {
namespace {

using at::Tensor;
using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

// The tensor must outlive it, and have a stride of 1.
Bf16Matrix MatrixOf(const Tensor& x) {
  return {CellsOf<Bf16>(x), x.size(0), x.size(1), x.stride(0), x.stride(1)};
}

Tensor Multiplicand(const Tensor& x) {
  return x.stride(0) == 1 || x.stride(1) == 1 ? x : x.contiguous();
}

Tensor SumOf(const std::vector<Bf16Term>& terms, at::ScalarType type,
             double scale = 1, const Tensor& bias = {}) {
  Tensor sum = at::empty({terms[0].left.rows, terms[0].right.columns}, type);
  const Tensor wide_bias = bias.defined() ? bias.to(at::kFloat) : Tensor();
  const bool wide = type == at::kFloat;
  SumProducts(terms,
              {.wide = wide ? CellsOf<float>(sum) : nullptr,
               .narrow = wide ? nullptr : CellsOf<Bf16>(sum),
               .bias = bias.defined() ? CellsOf<float>(wide_bias) : nullptr,
               .scale = static_cast<float>(scale)});
  return sum;
}

// Where a projection's tensors are among a function's inputs, after x. 0 for
// one that it lacks.
struct Slots {
  int64_t weight = 0;
  int64_t bias = 0;
  int64_t a = 0;
  int64_t b = 0;
  int64_t first_rank = 0;  // Its adapter's first column of `hidden`.
};

struct ProjectionPlan : torch::CustomClassHolder {
  std::vector<Slots> slots;
  double scale = 1;  // Of every adapter.
};

struct Projecting : torch::autograd::Function<Projecting> {
  // What the backward pass needs besides the inputs, whose B are then in bf16.
  struct Low {
    Tensor a;       // Every adapter's A. [ranks, in]
    Tensor hidden;  // scale * x * a^T. [tokens, ranks]
  };

  static variable_list Compute(const ProjectionPlan& plan, variable_list& t,
                               Low& low) {
    const Bf16Matrix x = MatrixOf(t[0]);
    Tensors all_a;
    for (const Slots& own : plan.slots) {
      if (own.a == 0) continue;
      all_a.push_back(t[own.a]);
      t[own.b] = t[own.b].to(at::kBFloat16);
    }
    if (!all_a.empty()) {
      low.a = (all_a.size() == 1 ? all_a[0] : at::cat(all_a)).to(at::kBFloat16);
      low.hidden =
          SumOf({{x, MatrixOf(low.a).Transposed()}}, at::kBFloat16, plan.scale);
    }
    variable_list outputs;
    for (const Slots& own : plan.slots) {
      std::vector<Bf16Term> terms = {{x, MatrixOf(t[own.weight]).Transposed()}};
      if (own.a != 0) {
        terms.push_back(
            {MatrixOf(low.hidden).Columns(own.first_rank, t[own.a].size(0)),
             MatrixOf(t[own.b]).Transposed()});
      }
      outputs.push_back(SumOf(terms, at::kBFloat16, 1,
                              own.bias != 0 ? t[own.bias] : Tensor()));
    }
    return outputs;
  }

  static variable_list forward(AutogradContext* context, at::TensorList inputs,
                               c10::intrusive_ptr<ProjectionPlan> plan) {
    variable_list t = inputs.vec();
    Low low;
    variable_list outputs = Compute(*plan, t, low);
    // x is needed only for the gradients of weights and adapters.
    if (!low.a.defined() &&
        std::ranges::none_of(plan->slots, [&](const Slots& own) {
          return t[own.weight].requires_grad();
        })) {
      t[0] = Tensor();
    }
    t.insert(t.end(), {low.a, low.hidden});
    context->save_for_backward(t);
    context->saved_data["plan"] = c10::IValue::make_capsule(std::move(plan));
    return outputs;
  }

  static variable_list backward(AutogradContext* context,
                                variable_list gradients) {
    const variable_list t = context->get_saved_variables();
    const auto held = context->saved_data["plan"].toCapsule();
    const auto& plan = static_cast<const ProjectionPlan&>(*held);
    const Low low{t[t.size() - 2], t.back()};
    variable_list d(t.size() - 1);  // The plan has none.
    std::vector<Bf16Term> of_x;
    Tensors of_hidden;
    for (size_t i = 0; i < plan.slots.size(); ++i) {
      const Slots& own = plan.slots[i];
      const Bf16Matrix dy = MatrixOf(gradients[i] = gradients[i].contiguous());
      of_x.push_back({dy, MatrixOf(t[own.weight])});
      if (context->needs_input_grad(own.weight)) {
        d[own.weight] =
            SumOf({{dy.Transposed(), MatrixOf(t[0])}}, at::kBFloat16);
      }
      if (own.bias != 0 && context->needs_input_grad(own.bias)) {
        d[own.bias] = gradients[i].sum(0);
      }
      if (own.a == 0) continue;
      const Bf16Matrix hidden =
          MatrixOf(low.hidden).Columns(own.first_rank, t[own.a].size(0));
      d[own.b] = SumOf({{hidden.Transposed(), dy}}, at::kFloat).t();
      of_hidden.push_back(
          SumOf({{dy, MatrixOf(t[own.b])}}, at::kBFloat16, plan.scale));
    }
    Tensor dhidden;
    if (!of_hidden.empty()) {
      dhidden = of_hidden.size() == 1 ? of_hidden[0] : at::cat(of_hidden, 1);
      const Tensor da =
          SumOf({{MatrixOf(dhidden).Transposed(), MatrixOf(t[0])}}, at::kFloat);
      for (const Slots& own : plan.slots) {
        if (own.a != 0) {
          d[own.a] = da.narrow(0, own.first_rank, t[own.a].size(0));
        }
      }
      of_x.push_back({MatrixOf(dhidden), MatrixOf(low.a)});
    }
    if (context->needs_input_grad(0)) d[0] = SumOf(of_x, at::kBFloat16);
    return d;
  }
};

}  // namespace

Tensors Bf16Project(const Tensor& x,
                    const std::vector<Projection>& projections) {
  auto plan = c10::make_intrusive<ProjectionPlan>();
  variable_list inputs = {x.contiguous()};
  const auto add = [&](const Tensor& input) {
    inputs.push_back(input);
    return std::ssize(inputs) - 1;
  };
  int64_t ranks = 0;
  for (const auto& [weight, bias, update] : projections) {
    Slots& own = plan->slots.emplace_back(Slots{add(Multiplicand(weight))});
    if (bias.defined()) own.bias = add(bias);
    if (!update) continue;
    // With dropout, each adapter has an input of its own.
    if (update->kept.defined() || (ranks > 0 && update->scale != plan->scale)) {
      return PortableOps().Project(x, projections);
    }
    own.a = add(update->a.contiguous());
    own.b = add(update->b.contiguous());
    own.first_rank = ranks;
    ranks += update->a.size(0);
    plan->scale = update->scale;
  }
  Projecting::Low unused;
  return at::GradMode::is_enabled()
             ? Projecting::apply(at::TensorList(inputs), std::move(plan))
             : Projecting::Compute(*plan, inputs, unused);
}

Tensor Bf16WideLinear(const Tensor& x, const Tensor& weight) {
  const Tensor left = x.contiguous();
  const Tensor right = Multiplicand(weight);
  return SumOf({{MatrixOf(left), MatrixOf(right).Transposed()}}, at::kFloat);
}

}  // namespace temper::ops
