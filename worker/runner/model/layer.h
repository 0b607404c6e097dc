// The API that a model family uses to write its decoder block. Adapters,
// dropout, the prefix tree, RoPE and the key-value cache are all handled behind
// it.
//
// A layer's *outputs* are all the tree's nodes, except in the last layer: no
// later layer looks at its other nodes, so it computes only those that the head
// reads.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "ATen/core/Tensor.h"
#include "worker/runner/model/config.h"
#include "worker/runner/model/delta_rule.h"
#include "worker/runner/ops/ops.h"

namespace temper::model {

class ForwardPass;

// Which nodes a tensor has a row for.
enum class Rows { kOutputs, kAllNodes };

// Tensor names omit the layer's prefix and ".weight" or ".bias", as in
// "mlp.up_proj". Cheap to construct.
class Layer {
 public:
  // With `index` -1, names get no layer prefix.
  Layer(const ForwardPass& pass, int index);

  int index() const { return index_; }
  const DecoderConfig& config() const;
  const ops::Ops& ops() const;

  // Selects the output nodes' rows from `x`, which has a row for every node.
  at::Tensor OutputsOf(const at::Tensor& x) const;

  // The tensor of this name, which keeps its ".weight". Undefined if the layer
  // has none.
  at::Tensor Find(const std::string& name) const;

  // [rows, heads x head size] to [rows, heads, head size]
  at::Tensor ByHead(const at::Tensor& x) const;

  // Norms over the last dimension. The zero-centred one scales by 1 + weight.
  at::Tensor RmsNorm(const std::string& name, const at::Tensor& x) const;
  at::Tensor ZeroCentredRmsNorm(const std::string& name,
                                const at::Tensor& x) const;
  at::Tensor LayerNorm(const std::string& name, const at::Tensor& x) const;

  // With the bias and the LoRA adapter, if the projection has them.
  at::Tensor Linear(const std::string& name, const at::Tensor& x,
                    Rows rows = Rows::kOutputs) const;

  // Several projections of one input, which may be computed together.
  ops::Tensors Linears(const std::vector<std::string>& names,
                       const at::Tensor& x, Rows rows = Rows::kOutputs) const;

  // The projections `prefix` + "q_proj", "k_proj" and "v_proj" of `x`, which
  // has a row for every node. The first has rows only for the outputs.
  ops::Tensors QueryKeyValue(const std::string& prefix,
                             const at::Tensor& x) const;

  // Applies the layer's AttentionKind: RoPE, then attention. query is [outputs,
  // heads, head size]; key and value are [nodes, key-value heads, head size].
  // Returns [outputs, heads x head size].
  at::Tensor Attention(const at::Tensor& query, const at::Tensor& key,
                       const at::Tensor& value) const;

  // A causal convolution of each channel. [nodes, channels] in and out.
  at::Tensor Convolve(const std::string& name, const at::Tensor& x) const;

  // The gated delta rule's outputs for all nodes. `steps` has a row for each
  // head, and a step for each node.
  at::Tensor Recur(const DeltaSteps& steps) const;

  // Calls `self_attention`, unless a task has replaced it with a Mixer.
  at::Tensor MixTokens(const at::Tensor& x,
                       const std::function<at::Tensor()>& self_attention) const;

 private:
  const ForwardPass& pass_;
  int index_;
  std::string prefix_;
  bool only_reads_;
};

}  // namespace temper::model
