// A decoder's tensors, loaded from and saved to a model folder.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ATen/core/Tensor.h"
#include "common/base/progress.h"
#include "temper/v1/resources.pb.h"
#include "worker/runner/model/config.h"
#include "worker/runner/model/io/safetensors.h"
#include "worker/runner/model/lora.h"
#include "worker/runner/ops/placement.h"

namespace temper::model {

struct Weight {
  spec::WeightInfo info;
  at::Tensor value;
  std::optional<Adapter> adapter;
};

// INVALID_ARGUMENT names a tensor that is missing, has the wrong shape, or has
// no place in the architecture.
absl::Status CheckTensors(const v1::DecoderShape& shape,
                          const StoredTensors& stored);

// A token mixer that replaces a block's `attention`. `x` is the normed input,
// and `parents` is the prefix tree's. Returns [nodes, hidden size].
using Mixer = std::function<at::Tensor(
    int layer, const at::Tensor& x, const std::vector<int64_t>& parents,
    const std::function<at::Tensor()>& attention)>;

class Weights {
 public:
  // On the CPU: norms at 1, and the rest normal with standard deviation
  // `spread`.
  static Weights Random(DecoderConfig config, uint64_t seed, double spread);

  // Wraps the tensors that `make` gives, which must be as `placement` says.
  static Weights From(
      DecoderConfig config, ops::Placement placement,
      const std::function<at::Tensor(const spec::WeightInfo&)>& make);

  // Writes model.safetensors in `folder`. Adapters are left out.
  absl::Status Save(const Path& folder, at::ScalarType type) const;

  // Rounds every weight to the nearest bf16, and keeps its type.
  void RoundToBf16();

  bool has_adapters() const;

  // Null if the architecture has no tensor of this name.
  const Weight* Find(std::string_view name) const;

  // [vocabulary, hidden size]
  const at::Tensor& embedding() const { return all_.front().value; }
  // The LM head, of the same shape. It is the embedding if they are tied.
  const at::Tensor& head() const {
    return (config_.shape.tied_head() ? all_.front() : all_.back()).value;
  }

  // Whether anything in that block needs its gradient.
  bool Trains(int layer) const;

  const DecoderConfig& config() const { return config_; }
  const ops::Placement& placement() const { return placement_; }
  // Changes how it computes, but not its device or type.
  void Place(ops::Placement placement);

  // The most nodes in a prefix tree, for any use.
  int64_t tree_budget() const;
  // Larger ones, for a pass with no gradient, and for training. Both take the
  // logits a few rows at a time.
  int64_t scoring_budget() const;
  int64_t training_budget() const;
  // A training pass over more, which is one long row, recomputes activations.
  int64_t most_tokens_kept() const;
  std::vector<Weight>& all() { return all_; }
  const std::vector<Weight>& all() const { return all_; }

  // Empty for plain attention. Cannot be combined with a KeyValueCache.
  Mixer mixer;

 private:
  explicit Weights(DecoderConfig config);

  DecoderConfig config_;
  ops::Placement placement_;
  std::vector<Weight> all_;  // In the order of ListWeights.
  std::map<std::string, int, std::less<>> index_;
};

// Gives each projection that the LoRA `recipe` trains a new adapter.
void AddAdapters(const v1::Recipe& recipe, uint64_t seed, Weights& weights);

}  // namespace temper::model
