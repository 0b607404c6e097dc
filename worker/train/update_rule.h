// How the weights that one rank owns follow their gradients.
#pragma once

#include <memory>
#include <vector>

#include "worker/ops/ops.h"
#include "worker/ops/tensors.h"

namespace temper {

struct StepSize {
  int step = 0;  // From 0.
  double rate = 0;
  double weight_decay = 0;
  double clip_factor = 1;  // On the gradient.
};

// Updates many tensors in each call, so that the number of calls does not grow
// with the number of layers. Every call takes the same tensors, in the same
// order. None reads from the device, but for one solver call in Riemannion.
class UpdateRule {
 public:
  explicit UpdateRule(const Ops& ops) : ops_(ops) {}
  virtual ~UpdateRule() = default;

  // Adds the L2-SP term to the gradients, if there are `anchors`, and returns
  // their squared norm as an fp64 scalar.
  virtual at::Tensor Prepare(const Tensors& weights, const Tensors& gradients,
                             const Tensors& anchors, double l2_sp) {
    return ops_.AddL2SpAndSquaredNorm(weights, anchors, l2_sp, gradients);
  }

  // Changes the fp32 `weights` in place. May overwrite `gradients`.
  virtual void Apply(const Tensors& weights, const Tensors& gradients,
                     const StepSize& size) = 0;

  // What it carries from step to step for one of the tensors. Restoring a
  // checkpoint copies into them.
  virtual Tensors StateOf(int tensor) const = 0;

 protected:
  const Ops& ops() const { return ops_; }

 private:
  const Ops& ops_;
};

// AdamW's decay rates. No recipe sets them.
struct Betas {
  double first = 0.9;
  double second = 0.999;
};

// docs/method.md defines these.
std::unique_ptr<UpdateRule> MakeAdamW(const Ops& ops, const Tensors& weights,
                                      Betas betas);
// Its Newton-Schulz iteration runs in `type`.
std::unique_ptr<UpdateRule> MakeMuon(const Ops& ops, const Tensors& weights,
                                     at::ScalarType type);
// `weights` are each adapter's A and then its B, and an adapter is `scale` B A.
std::unique_ptr<UpdateRule> MakeRiemannion(const Ops& ops,
                                           const Tensors& weights,
                                           double scale);

}  // namespace temper
