// A small decoder of bytes, with three parts that can each be left out.
#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "worker/model/decoder.h"
#include "worker/model/named_tensors.h"

namespace temper {

struct Architecture {
  int64_t width() const { return heads * head_width; }
  bool Routes(int layer) const { return routing && layer % 2 == 1; }

  // Of the forward pass's matrix products, if that share of tokens passes a
  // routed block.
  double FlopsPerToken(double routed_share) const;

  int64_t heads = 4;
  int64_t head_width = 16;
  int64_t layers = 4;
  int64_t context = 64;
  bool routing = false;  // Mixture-of-Depths (arXiv 2404.02258).
  bool latent = false;   // One more block, applied four times.
  bool memory = false;   // A read of learned values, before the blocks.
};

// Which tokens pass through a routed block.
enum class Routing : uint8_t {
  kTop,        // Each row's top eighth. That looks ahead, so it is for training
               // alone.
  kCalibrate,  // The batch's top eighth, whose least score becomes the
               // threshold.
  kThreshold,  // Those above the threshold.
};

class Network {
 public:
  Network(Architecture architecture, NamedTensors tensors)
      : architecture_(architecture), tensors_(std::move(tensors)) {}

  // Adds the untrained weights.
  void Initialize();

  // Bytes [rows, length] to [rows, length, 256].
  at::Tensor Logits(const at::Tensor& bytes, Routing routing);

  // Of the tokens that have met a router here, the share that passed. 1 if none
  // has.
  double routed_share() const { return met_ == 0 ? 1 : passed_ / met_; }
  // With the thresholds, once they are calibrated.
  const NamedTensors& tensors() const { return tensors_; }

 private:
  void AddBlock(const std::string& name);
  at::Tensor Change(const std::string& block, const at::Tensor& x) const;
  at::Tensor Routed(const std::string& block, const at::Tensor& x,
                    Routing routing);
  at::Tensor Recall(const at::Tensor& x) const;

  Architecture architecture_;
  NamedTensors tensors_;
  double met_ = 0;
  double passed_ = 0;
};

}  // namespace temper
