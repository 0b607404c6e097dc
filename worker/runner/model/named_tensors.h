// The weights of a network that a task builds for itself, in float.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "ATen/core/Tensor.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/files.h"
#include "common/base/random.h"
#include "worker/runner/model/parameter.h"
#include "worker/runner/ops/placement.h"

namespace temper::model {

class NamedTensors {
 public:
  explicit NamedTensors(ops::Placement placement, uint64_t seed = 0)
      : placement_(placement), seed_(seed) {}

  // What Save wrote. INVALID_ARGUMENT if it is malformed.
  static absl::StatusOr<NamedTensors> Load(const Path& folder,
                                           ops::Placement placement);

  // Add them in the order of the forward pass. A tensor's random initialization
  // depends only on the seed and its name, so networks that differ in one part
  // share the rest of their initial weights.
  void Add(const std::string& name, const at::Tensor& value,
           bool is_projection = false);
  at::Tensor Draw(const std::string& name, at::IntArrayRef shape,
                  const std::function<double(Random&)>& draw) const;
  void AddNormal(const std::string& name, at::IntArrayRef shape, double spread,
                 bool is_projection = false);
  // NAME.weight and NAME.bias, initialized as in torch.nn.Linear.
  void AddLinear(const std::string& name, int64_t out, int64_t in);
  // A LayerNorm: NAME.weight of ones and NAME.bias of zeros.
  void AddNorm(const std::string& name, int64_t width);

  // These throw for a name that is not here.
  const at::Tensor& operator[](const std::string& name) const {
    return by_name_.at(name);
  }
  at::Tensor Multiply(const std::string& matrix, const at::Tensor& x) const;
  at::Tensor Apply(const std::string& linear, const at::Tensor& x) const;
  at::Tensor Normalize(const std::string& norm, const at::Tensor& x) const;

  bool contains(const std::string& name) const {
    return by_name_.contains(name);
  }
  int64_t numbers() const;
  const std::vector<Parameter>& parameters() const { return parameters_; }
  const ops::Placement& placement() const { return placement_; }
  c10::Device device() const { return placement_.device; }

  // Writes model.safetensors in `folder`.
  absl::Status Save(const Path& folder) const;

 private:
  ops::Placement placement_;
  uint64_t seed_;
  std::map<std::string, at::Tensor> by_name_;
  std::vector<Parameter> parameters_;
};

}  // namespace temper::model
