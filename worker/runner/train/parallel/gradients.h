// Reduces each gradient to the rank that owns its tensor, overlapping the
// communication with the backward pass.
#pragma once

#include <deque>
#include <vector>

#include "worker/runner/ops/tensors.h"
#include "worker/runner/ranks/collective.h"
#include "worker/runner/train/parallel/buckets.h"

namespace temper::train {

// Every rank must run the same passes. Not thread-safe, though autograd may
// call in from its own thread while the caller waits.
class Gradients {
 public:
  // `values` are in the order of the forward pass. They must outlive this. With
  // `widen_late`, the gradients of a step that has one pass keep their type.
  Gradients(ops::Tensors values, const std::vector<Bucket>& buckets,
            ranks::Collective& ranks, bool widen_late);
  Gradients(const Gradients&) = delete;
  ~Gradients();

  // Runs the backward pass of `loss`, and adds up its gradients in fp32. A rank
  // with no micro-batch left passes an undefined tensor.
  //
  // With `reduce`, each gradient then goes to its owner and is freed here.
  // Without it nothing is sent, and every rank holds every gradient. The last
  // pass of a step must reduce.
  void Backward(const at::Tensor& loss, bool reduce);

  // On its owner, the tensor's gradient summed over ranks and passes.
  const at::Tensor& Of(int tensor) const { return totals_[tensor]; }

  void Clear();

 private:
  struct Sum {
    Bucket bucket;
    size_t ready = 0;  // How many of its gradients this pass has made.
    at::Tensor total;  // Flat, unless the bucket has one tensor.
  };

  // Accumulates and sends the buckets that are ready, or all of them, in one
  // fixed order.
  void Collect(bool all);
  void Accumulate(Sum& sum);
  void FinishReductions(size_t leave);

  ops::Tensors values_;
  ranks::Collective& ranks_;
  std::vector<Sum> sums_;
  ops::Tensors totals_;  // By tensor: views of this rank's own sums.
  bool widen_late_;
  bool reduce_ = true;
  size_t collected_ = 0;
  std::deque<ranks::Collective::Finish> in_flight_;
};

}  // namespace temper::train
