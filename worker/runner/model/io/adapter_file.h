// Reading and writing LoRA adapters in PEFT's format.
#pragma once

#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "common/base/files.h"
#include "temper/v1/resources.pb.h"
#include "worker/runner/model/tuning.h"

namespace temper::model {

// In fp32. INVALID_ARGUMENT names a factor that is misshapen or not
// finite, or a setting that makes the adapter more than a plain LoRA.
absl::StatusOr<Adapters> ReadAdapters(const Path& folder,
                                      const v1::DecoderShape& shape,
                                      c10::Device device = c10::kCPU);

// Writes the two files that PEFT loads, in fp32.
absl::Status WriteAdapters(const Path& folder, const DecoderConfig& model,
                           const Adapters& adapters);

}  // namespace temper::model
