// The general text of replay and the KL anchor.
#pragma once

#include <vector>

#include "temper/v1/job.pb.h"
#include "worker/model/weights.h"
#include "worker/text/rows.h"

namespace temper {

struct TranscriptSource {
  const v1::Anchor& anchor;
  const google::protobuf::Map<std::string, std::string>& attachments;
  Path model_folder;
  std::string model_hash;
};

// The model's own, or else the built-in ones.
absl::StatusOr<std::vector<std::string>> GeneralPrompts(
    const Path& model_folder);

// The anchor's file, or else the replies of `base`, which must be untrained, to
// its prompts. Those are sampled with one fixed seed and kept in TEMPER_CACHE,
// so a machine writes them once for all runs. Every token but the first is a
// target.
absl::StatusOr<std::vector<Sequence>> LoadTranscripts(
    const TranscriptSource& source, const Weights& base,
    const ProgressFn& progress);

}  // namespace temper
