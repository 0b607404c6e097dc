// Reading and writing LoRA adapters in PEFT's format.
#pragma once

#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "common/base/files.h"
#include "temper/v1/resources.pb.h"
#include "worker/runner/model/config.h"
#include "worker/runner/model/lora.h"

namespace temper::model {

class Weights;

// By the name of the weight that each adapts. They share one rank and scale.
using Adapters = std::map<std::string, Adapter>;

// In fp32 on the CPU. INVALID_ARGUMENT names a factor that is misshapen or not
// finite, or a setting that makes the adapter more than a plain LoRA.
absl::StatusOr<Adapters> ReadAdapters(const Path& folder,
                                      const v1::DecoderShape& shape);

// Reads them, and puts them on `model`.
absl::Status AttachAdapters(const Path& folder, Weights& model);

// Writes the two files that PEFT loads, in fp32.
absl::Status WriteAdapters(const Path& folder, const DecoderConfig& model,
                           const Adapters& adapters);

}  // namespace temper::model
