// Hands an autograd function something other than tensors, for both its passes.
#pragma once

#include <memory>

#include "torch/csrc/autograd/custom_function.h"

namespace temper::ops {

template <typename Plan>
class HeldPlan : public torch::CustomClassHolder {
 public:
  explicit HeldPlan(std::shared_ptr<const Plan> plan)
      : plan_(std::move(plan)) {}

  static void Save(torch::autograd::AutogradContext* context,
                   std::shared_ptr<const Plan> plan) {
    context->saved_data["plan"] = c10::IValue::make_capsule(
        c10::make_intrusive<HeldPlan>(std::move(plan)));
  }

  // What the forward pass saved.
  static const Plan& In(torch::autograd::AutogradContext* context) {
    return *static_cast<const HeldPlan&>(
                *context->saved_data["plan"].toCapsule())
                .plan_;
  }

 private:
  std::shared_ptr<const Plan> plan_;
};

}  // namespace temper::ops
