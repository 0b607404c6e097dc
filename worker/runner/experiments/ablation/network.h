// A small byte-level decoder with three optional components.
#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "worker/runner/model/decoder.h"
#include "worker/runner/model/named_tensors.h"

namespace temper::experiments::ablation {

struct Architecture {
  int64_t width() const { return heads * head_width; }
  bool Routes(int layer) const { return routing && layer % 2 == 1; }

  // Counts the forward pass's matrix products, if `routed_share` of the tokens
  // go through each routed block.
  double FlopsPerToken(double routed_share) const;

  int64_t heads = 4;
  int64_t head_width = 16;
  int64_t layers = 4;
  int64_t context = 64;
  bool routing = false;  // Mixture-of-Depths (arXiv 2404.02258).
  bool latent = false;   // One more block, applied four times.
  bool memory = false;   // A learned key-value memory, read before the blocks.
};

// Which tokens pass through a routed block.
enum class Routing : uint8_t {
  kTop,        // Each row's top eighth. Not causal, so only for training.
  kCalibrate,  // The batch's top eighth. Its cutoff becomes the threshold.
  kThreshold,  // Those above the threshold.
};

class Network {
 public:
  Network(Architecture architecture, model::NamedTensors tensors)
      : architecture_(architecture), tensors_(std::move(tensors)) {}

  // Adds the untrained weights.
  void Initialize();

  // Bytes [rows, length] to [rows, length, 256].
  at::Tensor Logits(const at::Tensor& bytes, Routing routing);

  // The fraction of tokens that the routers' thresholds have let through so
  // far. 1 if they have seen none.
  double routed_share() const { return met_ == 0 ? 1 : passed_ / met_; }
  // With the thresholds, once they are calibrated.
  const model::NamedTensors& tensors() const { return tensors_; }

 private:
  void AddBlock(const std::string& name);
  at::Tensor Change(const std::string& block, const at::Tensor& x) const;
  at::Tensor Routed(const std::string& block, const at::Tensor& x,
                    Routing routing);
  at::Tensor Recall(const at::Tensor& x) const;

  Architecture architecture_;
  model::NamedTensors tensors_;
  double met_ = 0;
  double passed_ = 0;
};

}  // namespace temper::experiments::ablation
