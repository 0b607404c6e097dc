#include "worker/train/optimizer.h"

#include <cmath>

#include "ATen/core/grad_mode.h"
#include "ATen/ops/stack.h"
#include "absl/strings/str_cat.h"
#include "common/fit/weight_list.h"
#include "worker/train/schedule.h"

namespace temper {
namespace {

// The same tensors where they are float already, and otherwise copies.
Tensors InFloat(const Tensors& tensors) {
  Tensors wide;
  for (const at::Tensor& tensor : tensors) {
    wide.push_back(tensor.detach().to(at::kFloat));
  }
  return wide;
}

}  // namespace

Optimizer::Optimizer(std::vector<Parameter> parameters, v1::Recipe recipe,
                     Betas betas, Collective& ranks)
    : recipe_(std::move(recipe)), ranks_(ranks) {
  std::vector<int64_t> sizes;
  for (const Parameter& parameter : parameters) {
    int64_t& size = sizes.emplace_back();
    for (const at::Tensor& value : parameter.values) size += value.numel();
    size *= MomentsEach(recipe_, parameter.is_projection);
  }
  const std::vector<int> owners = AssignOwners(sizes, ranks.size());
  Tensors values;
  std::vector<int> value_owners;
  for (size_t i = 0; i < parameters.size(); ++i) {
    Shard& shard = shards_.emplace_back(Shard{
        std::move(parameters[i]), owners[i], static_cast<int>(values.size())});
    values.insert(values.end(), shard.parameter.values.begin(),
                  shard.parameter.values.end());
    value_owners.resize(values.size(), shard.owner);
    if (shard.owner == ranks.rank()) Own(shard, betas);
  }
  gradients_ =
      std::make_unique<Gradients>(std::move(values), value_owners, ranks);
}

void Optimizer::Own(Shard& shard, Betas betas) const {
  const Parameter& parameter = shard.parameter;
  const Tensors weights = InFloat(parameter.values);
  if (recipe_.precision() == "master" &&
      parameter.values[0].scalar_type() != at::kFloat) {
    shard.masters = weights;
  }
  if (recipe_.l2_sp() > 0) {
    for (const at::Tensor& value : parameter.values) {
      shard.anchors.push_back(value.detach().clone());
    }
  }
  const bool whole = parameter.values.size() == 1;
  if (recipe_.optimizer() == "adamw" || !parameter.is_projection ||
      (whole && recipe_.optimizer() == "riemannion")) {
    shard.rule = MakeAdamW(weights, betas);
    shard.left_to_adamw = recipe_.adamw_lr() > 0;
  } else if (recipe_.optimizer() == "muon") {
    shard.rule = MakeMuon(weights);
  } else {
    shard.rule =
        MakeRiemannion(weights, recipe_.lora().alpha() / recipe_.lora().rank());
  }
}

Tensors Optimizer::GradientsOf(const Shard& shard) const {
  Tensors gradients(shard.parameter.values.size());
  for (size_t i = 0; i < gradients.size(); ++i) {
    gradients[i] = gradients_->Of(shard.first_tensor + i);
  }
  return gradients;
}

absl::Status Optimizer::Step(int step) {
  const at::NoGradGuard no_grad;
  const auto weights_of = [](const Shard& shard) {
    return shard.masters.empty() ? InFloat(shard.parameter.values)
                                 : shard.masters;
  };
  Tensors parts;
  for (Shard& shard : shards_) {
    if (!shard.rule) continue;
    parts.push_back(shard.rule->Prepare(weights_of(shard), GradientsOf(shard),
                                        shard.anchors, recipe_.l2_sp()));
  }
  const double squares = ranks_.Sum(
      parts.empty() ? 0 : at::stack(parts).sum(at::kDouble).item<double>());
  if (!std::isfinite(squares)) {
    return DivergedError(
        absl::StrCat("the gradient is not finite at step ", step + 1));
  }
  const double clip_factor =
      recipe_.clip() > 0
          ? std::min(1.0, recipe_.clip() / (std::sqrt(squares) + 1e-6))
          : 1;
  for (Shard& shard : shards_) {
    if (!shard.rule) continue;
    const Tensors weights = weights_of(shard);
    const double rate =
        LearningRate(recipe_, step) *
        (shard.left_to_adamw ? recipe_.adamw_lr() / recipe_.lr() : 1);
    shard.rule->Apply(weights, GradientsOf(shard),
                      {step, rate, recipe_.weight_decay(), clip_factor});
    if (recipe_.precision() != "bf16") continue;
    for (size_t i = 0; i < weights.size(); ++i) {
      shard.parameter.values[i].copy_(weights[i].to(at::kBFloat16));
    }
  }
  gradients_->Clear();
  Publish();
  return absl::OkStatus();
}

void Optimizer::Publish() {
  const at::NoGradGuard no_grad;
  for (const Shard& shard : shards_) {
    const Tensors& values = shard.parameter.values;
    for (size_t i = 0; i < values.size(); ++i) {
      if (!shard.masters.empty()) values[i].copy_(shard.masters[i]);
      ranks_.Broadcast(values[i], shard.owner);
    }
  }
}

std::map<std::string, at::Tensor> Optimizer::State() const {
  std::map<std::string, at::Tensor> state;
  for (const Shard& shard : shards_) {
    if (!shard.rule) continue;
    Tensors tensors =
        shard.masters.empty() ? shard.parameter.values : shard.masters;
    tensors.insert(tensors.end(), shard.rule->state().begin(),
                   shard.rule->state().end());
    for (size_t i = 0; i < tensors.size(); ++i) {
      state[absl::StrCat(shard.parameter.name, "/", i)] = tensors[i].detach();
    }
  }
  return state;
}

int64_t Optimizer::StateBytes() const {
  int64_t bytes = 0;
  for (const Shard& shard : shards_) {
    if (!shard.rule) continue;
    for (const Tensors* tensors :
         {&shard.masters, &shard.anchors, &shard.rule->state()}) {
      for (const at::Tensor& tensor : *tensors) bytes += tensor.nbytes();
    }
  }
  return bytes;
}

}  // namespace temper
