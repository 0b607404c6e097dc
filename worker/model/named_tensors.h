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
#include "common/files.h"
#include "common/random.h"
#include "worker/ops/placement.h"
#include "worker/train/objective.h"

namespace temper {

class NamedTensors {
 public:
  explicit NamedTensors(Placement placement, uint64_t seed = 0)
      : placement_(placement), seed_(seed) {}

  // What Save wrote. INVALID_ARGUMENT if it is malformed.
  static absl::StatusOr<NamedTensors> Load(const Path& folder,
                                           Placement placement);

  // Add them in the order of the forward pass. A tensor's draws follow from the
  // seed and its name alone, so networks that differ in one part start alike in
  // the others.
  void Add(const std::string& name, const at::Tensor& value,
           bool is_projection = false);
  at::Tensor Draw(const std::string& name, at::IntArrayRef shape,
                  const std::function<double(Random&)>& draw) const;
  void AddNormal(const std::string& name, at::IntArrayRef shape, double spread,
                 bool is_projection = false);
  // NAME.weight and NAME.bias, as PyTorch starts a linear layer.
  void AddLinear(const std::string& name, int64_t out, int64_t in);
  // The same names, at 1 and 0.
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
  const Placement& placement() const { return placement_; }
  c10::Device device() const { return placement_.device; }

  // Writes model.safetensors in `folder`.
  absl::Status Save(const Path& folder) const;

 private:
  Placement placement_;
  uint64_t seed_;
  std::map<std::string, at::Tensor> by_name_;
  std::vector<Parameter> parameters_;
};

}  // namespace temper
