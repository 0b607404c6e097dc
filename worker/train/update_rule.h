// How the tensors that one rank owns follow their gradients.
#pragma once

#include <memory>
#include <vector>

#include "ATen/core/Tensor.h"

namespace temper {

using Tensors = std::vector<at::Tensor>;

struct StepSize {
  int step = 0;  // From 0.
  double rate = 0;
  double weight_decay = 0;
  double clip_factor = 1;  // On the gradient.
};

// For one tensor, or for the two factors of an adapter. All are float.
class UpdateRule {
 public:
  virtual ~UpdateRule() = default;

  // Adds the pull towards `anchors`, if there are any, to the gradients, and
  // returns their squared norm as a scalar.
  virtual at::Tensor Prepare(const Tensors& weights, const Tensors& gradients,
                             const Tensors& anchors, double l2_sp);

  // Changes `weights` in place. May overwrite `gradients`.
  virtual void Apply(const Tensors& weights, const Tensors& gradients,
                     const StepSize& size) = 0;

  // What it carries from step to step. Restoring a checkpoint copies into them.
  const Tensors& state() const { return state_; }

 protected:
  // Adds `copies` zero tensors in the shape of each of `weights` to the state.
  void AddState(const Tensors& weights, int copies);

 private:
  Tensors state_;
};

// AdamW's decay rates. No recipe sets them.
struct Betas {
  double first = 0.9;
  double second = 0.999;
};

// docs/method.md defines these.
std::unique_ptr<UpdateRule> MakeAdamW(const Tensors& weights, Betas betas);
std::unique_ptr<UpdateRule> MakeMuon(const Tensors& weights);
// `weights` are A and B, and the adapter is `scale` B A.
std::unique_ptr<UpdateRule> MakeRiemannion(const Tensors& weights,
                                           double scale);

}  // namespace temper
