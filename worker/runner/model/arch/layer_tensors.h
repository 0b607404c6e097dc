// Listing the tensors of a family's layers.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "temper/v1/resources.pb.h"

namespace temper::model {

// Appends tensors to a list's `layer`, which should follow the forward pass.
// `modules` are the words that a recipe must all name to train a tensor.
class LayerTensors {
 public:
  using Words = std::vector<std::string>;

  // For every layer. Clears what the list had.
  explicit LayerTensors(v1::DecoderShape& shape);

  // For only the layers whose entry in `types` is `type`, which may be none.
  LayerTensors Where(const std::vector<int>& types, int type) const;

  // Adds `tensor`, with this name, shape and modules.
  void Add(const std::string& name, const std::vector<int64_t>& shape,
           const Words& modules, v1::TensorSpec tensor = {}) const;

  // These add ".weight" and ".bias" to the name.
  void Norm(const std::string& name, int64_t size, bool bias = false) const;
  void Projection(const std::string& name, const Words& modules, int64_t out,
                  int64_t in, bool bias = false) const;

  // Llama's projections. The queries have `query_copies` times their usual
  // size.
  void Attention(int query_copies = 1) const;
  void Mlp(const std::string& prefix, int64_t size,
           bool of_expert = false) const;

 private:
  v1::DecoderShape* shape_;
  std::vector<int> layers_;
  bool everywhere_ = true;
};

}  // namespace temper::model
