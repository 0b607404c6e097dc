#include "worker/runner/model/named_tensors.h"

#include <cmath>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "ATen/ops/layer_norm.h"
#include "ATen/ops/ones.h"
#include "ATen/ops/zeros.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "c10/util/accumulate.h"
#include "common/base/digest.h"
#include "common/base/files.h"
#include "common/base/random.h"
#include "common/base/status.h"
#include "worker/runner/model/io/safetensors.h"
#include "worker/runner/model/io/tensor_file.h"
#include "worker/runner/model/streams.h"
#include "worker/runner/ops/ops.h"
#include "worker/runner/ops/tensors.h"

namespace temper::model {

absl::StatusOr<NamedTensors> NamedTensors::Load(const Path& folder,
                                                ops::Placement placement) {
  ASSIGN_OR_RETURN(const StoredTensors stored, IndexWeights(folder));
  NamedTensors tensors(placement);
  for (const auto& [name, where] : stored) {
    ASSIGN_OR_RETURN(const at::Tensor value, ReadTensor(where));
    tensors.Add(name, value);
  }
  return tensors;
}

void NamedTensors::Add(const std::string& name, const at::Tensor& value,
                       bool is_projection) {
  by_name_[name] = value.detach()
                       .to(device(), at::kFloat)
                       .clone(at::MemoryFormat::Contiguous)
                       .requires_grad_();
  parameters_.push_back({name, {by_name_[name]}, is_projection});
}

at::Tensor NamedTensors::Draw(
    const std::string& name, at::IntArrayRef shape,
    const std::function<double(Random&)>& draw) const {
  Random random(seed_, kWeightStream, Crc32c(name));
  std::vector<float> values(c10::multiply_integers(shape));
  for (float& value : values) value = draw(random);
  return ops::ToTensor(values).view(shape);
}

void NamedTensors::AddNormal(const std::string& name, at::IntArrayRef shape,
                             double spread, bool is_projection) {
  Add(name,
      Draw(name, shape,
           [&](Random& random) { return spread * random.Normal(); }),
      is_projection);
}

void NamedTensors::AddLinear(const std::string& name, int64_t out, int64_t in) {
  const auto uniform = [&](Random& random) {
    return (2 * random.Uniform() - 1) / std::sqrt(in);
  };
  Add(name + ".weight", Draw(name + ".weight", {out, in}, uniform),
      /*is_projection=*/out > 1);
  Add(name + ".bias", Draw(name + ".bias", {out}, uniform));
}

void NamedTensors::AddNorm(const std::string& name, int64_t width) {
  Add(name + ".weight", at::ones({width}));
  Add(name + ".bias", at::zeros({width}));
}

at::Tensor NamedTensors::Multiply(const std::string& matrix,
                                  const at::Tensor& x) const {
  return placement_.ops().Linear(x, by_name_.at(matrix));
}

at::Tensor NamedTensors::Apply(const std::string& linear,
                               const at::Tensor& x) const {
  const at::Tensor y = Multiply(linear + ".weight", x.reshape({-1, x.size(-1)}))
                           .add(by_name_.at(linear + ".bias"));
  std::vector<int64_t> shape = x.sizes().vec();
  shape.back() = y.size(1);
  return y.view(shape);
}

at::Tensor NamedTensors::Normalize(const std::string& norm,
                                   const at::Tensor& x) const {
  return at::layer_norm(x, {x.size(-1)}, by_name_.at(norm + ".weight"),
                        by_name_.at(norm + ".bias"));
}

int64_t NamedTensors::numbers() const {
  int64_t count = 0;
  for (const auto& [name, value] : by_name_) count += value.numel();
  return count;
}

absl::Status NamedTensors::Save(const Path& folder) const {
  std::vector<TensorToWrite> tensors;
  tensors.reserve(by_name_.size());
  for (const auto& [name, value] : by_name_) {
    tensors.push_back({name, value.sizes().vec(), at::kFloat,
                       [value] { return value.detach(); }});
  }
  return WriteTensors(folder / kWeightsFile, tensors);
}

}  // namespace temper::model
