#include "worker/runner/model/io/foreign_weights.h"

#include <vector>

#include "ATen/ops/zeros.h"
#include "absl/strings/str_replace.h"
#include "common/base/status.h"
#include "common/run/adapter_folder.h"
#include "common/spec/weight_list.h"
#include "worker/runner/model/config.h"
#include "worker/runner/model/io/adapter_file.h"
#include "worker/runner/model/io/model_folder.h"
#include "worker/runner/model/io/safetensors.h"
#include "worker/runner/model/io/tensor_file.h"
#include "worker/runner/model/weights.h"

namespace temper::model {
namespace {

// A whole model's tensors, or else adapters.
struct FoundWeights {
  StoredTensors whole;
  Adapters adapters;
};

absl::StatusOr<FoundWeights> FindWeights(const Path& from,
                                         const v1::DecoderShape& shape) {
  const bool whole =
      Exists(from / kWeightsFile) || Exists(from / kShardIndexFile);
  if (whole == run::IsAdapterFolder(from)) {
    return BadInput("expected either ", kWeightsFile,
                    " (whole or in shards) or ", run::kAdapterFile,
                    ", and found ", whole ? "both" : "neither");
  }
  FoundWeights found;
  if (whole) {
    ASSIGN_OR_RETURN(found.whole, IndexWeights(from));
    RETURN_IF_ERROR(CheckTensors(shape, found.whole));
  } else {
    ASSIGN_OR_RETURN(found.adapters, ReadAdapters(from, shape));
  }
  return found;
}

absl::Status WriteModel(const FoundWeights& from, const v1::DecoderShape& shape,
                        const Path& base, const Path& to, at::ScalarType type,
                        const std::function<void(int64_t, int64_t)>& progress) {
  const auto read = [&](const std::string& name) -> absl::StatusOr<at::Tensor> {
    ASSIGN_OR_RETURN(at::Tensor value, ReadTensor(from.whole.at(name)));
    value = value.to(type);
    if (const auto found = from.adapters.find(name);
        found != from.adapters.end()) {
      value = found->second.Delta().add_(value).to(type);
    }
    if (value.isfinite().all().item<bool>()) return value;
    return BadInput(name, " is not finite");
  };
  absl::Status status;
  std::vector<TensorToWrite> tensors;
  const std::vector<spec::WeightInfo> weights = spec::ListWeights(shape);
  tensors.reserve(weights.size());
  for (const spec::WeightInfo& weight : weights) {
    tensors.push_back(
        {weight.name, weight.shape, type, [&] {
           progress(&weight - weights.data(), std::ssize(weights));
           const auto value = status.ok() ? read(weight.name) : status;
           status = value.status();
           return value.value_or(at::zeros({0}));
         }});
  }
  RETURN_IF_ERROR(MakeFolder(to));
  RETURN_IF_ERROR(
      CopyCompanions(base, to, type == at::kFloat ? "float32" : "bfloat16"));
  RETURN_IF_ERROR(WriteTensors(to / kWeightsFile, tensors));
  return status;
}

}  // namespace

absl::Status ImportWeights(const Path& from, const Path& base, const Path& to,
                           at::ScalarType type, const ProgressFn& progress) {
  ASSIGN_OR_RETURN(const DecoderConfig config, ReadDecoderConfig(base));
  const absl::StatusOr<FoundWeights> found = FindWeights(from, config.shape);
  if (!found.ok()) {
    return BadInput(absl::StrReplaceAll(found.status().message(),
                                        {{(from / "").string(), ""}}));
  }
  if (!found->adapters.empty()) {
    RETURN_IF_ERROR(MakeFolder(to));
    return WriteAdapters(to, config.shape, found->adapters);
  }
  return WriteModel(
      *found, config.shape, base, to, type,
      [&](int64_t done, int64_t total) { progress({"import", done, total}); });
}

absl::Status MergeAdapter(const Path& from, const Path& base, const Path& to,
                          at::ScalarType type, const ProgressFn& progress) {
  ASSIGN_OR_RETURN(const DecoderConfig config, ReadDecoderConfig(base));
  FoundWeights both;
  ASSIGN_OR_RETURN(both.whole, IndexWeights(base));
  ASSIGN_OR_RETURN(both.adapters, ReadAdapters(from, config.shape));
  return WriteModel(
      both, config.shape, base, to, type,
      [&](int64_t done, int64_t total) { progress({"merge", done, total}); });
}

}  // namespace temper::model
