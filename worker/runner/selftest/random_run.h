// A whole run for the self-test to time, on a random model in a folder.
#pragma once

#include "absl/status/statusor.h"
#include "common/base/files.h"
#include "temper/v1/job.pb.h"
#include "worker/runner/model/config.h"
#include "worker/runner/ops/placement.h"

namespace temper::selftest {

// Writes a Qwen2 model of `config`'s shape and some data in `folder`. Returns a
// job of ten LoRA steps, 200 questions and the damage suite, for the base model
// and the tuned one. The weights are drawn as `placement` says; on the meta
// device their files are holes, which take no disk.
absl::StatusOr<v1::Job> WriteRandomRun(const model::DecoderConfig& config,
                                       const ops::Placement& placement,
                                       const Path& folder);

}  // namespace temper::selftest
