// Sums each gradient on the rank that owns its tensor, during the backward
// pass, so that no rank ever holds them all.
#pragma once

#include <vector>

#include "worker/train/collective.h"

namespace temper {

// Every rank must run the same number of passes. Not thread-safe, though
// autograd may call in from its own thread while the caller waits.
class Gradients {
 public:
  // `values` are in the order of the forward pass. They must outlive this.
  Gradients(std::vector<at::Tensor> values, const std::vector<int>& owners,
            Collective& ranks);
  Gradients(const Gradients&) = delete;
  ~Gradients();

  // Runs the backward pass of `loss`. A rank with no micro-batch left passes an
  // undefined tensor, and contributes zeros.
  void Backward(const at::Tensor& loss);

  // On its owner, the tensor's gradient summed over ranks and passes, in float.
  at::Tensor Of(int tensor) const;

  void Clear();

 private:
  struct Bucket {
    int owner = 0;
    std::vector<int> tensors;
    int64_t size = 0;
    size_t ready = 0;
    at::Tensor sum;  // Flat, on the owner.
  };

  // Sends the buckets that are ready, or all of them, in one fixed order.
  void Send(bool all);

  std::vector<at::Tensor> values_;
  Collective& ranks_;
  std::vector<Bucket> buckets_;
  std::vector<int> bucket_of_;
  std::vector<int64_t> offset_of_;
  size_t sent_ = 0;
};

}  // namespace temper
