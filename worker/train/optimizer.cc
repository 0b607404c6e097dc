#include "worker/train/optimizer.h"

#include <cmath>

#include "ATen/core/grad_mode.h"
#include "ATen/ops/_fused_adamw.h"
#include "ATen/ops/zeros_like.h"
#include "absl/strings/str_cat.h"
#include "worker/train/schedule.h"

namespace temper {

Optimizer::Optimizer(std::vector<Parameter> parameters, v1::Recipe recipe,
                     Betas betas, Collective& ranks)
    : recipe_(std::move(recipe)), betas_(betas), ranks_(ranks) {
  const at::NoGradGuard no_grad;
  for (Parameter& parameter : parameters) {
    State& state = states_.emplace_back();
    state.value = std::move(parameter.value);
    if (recipe_.l2_sp() > 0) state.anchor = state.value.clone();
    state.mean = at::zeros_like(state.value);
    state.variance = at::zeros_like(state.value);
  }
}

absl::Status Optimizer::Step(int step) {
  const at::NoGradGuard no_grad;
  double squares = 0;
  for (State& state : states_) {
    at::Tensor& gradient = state.value.mutable_grad();
    if (!gradient.defined()) gradient = at::zeros_like(state.value);
    ranks_.AllReduce(gradient);
    if (state.anchor.defined()) {
      gradient.add_(state.value.sub(state.anchor), recipe_.l2_sp());
    }
    squares += gradient.view(-1).dot(gradient.view(-1)).item<double>();
  }
  if (!std::isfinite(squares)) {
    return DivergedError(
        absl::StrCat("the gradient is not finite at step ", step + 1));
  }
  const double scale = recipe_.clip() / (std::sqrt(squares) + 1e-6);
  for (State& state : states_) {
    at::Tensor& gradient = state.value.mutable_grad();
    if (recipe_.clip() > 0 && scale < 1) gradient.mul_(scale);
    at::_fused_adamw_(state.value, gradient, state.mean, state.variance, {},
                      state.mean.new_full({}, step + 1),
                      LearningRate(recipe_, step), betas_.first, betas_.second,
                      recipe_.weight_decay(), 1e-8, false, false);
    if (recipe_.precision() == "bf16") {
      state.value.copy_(state.value.to(at::kBFloat16));
    }
    gradient.reset();
  }
  return absl::OkStatus();
}

}  // namespace temper
