// What a scorer may ask of a language model.
#pragma once

#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "common/progress.h"
#include "worker/ops/placement.h"
#include "worker/text/rows.h"

namespace temper {

class Collective;
class Weights;

struct LikelyToken {
  int32_t token = 0;
  double probability = 0;
};

// The ranks divide the work, and each gets every answer. Diverged if the model
// gives numbers that are not finite. INVALID_ARGUMENT if an input is too long.
class Readout {
 public:
  static absl::StatusOr<Readout> Load(const Path& folder, Placement placement,
                                      Collective& ranks, ProgressFn progress);
  Readout(std::shared_ptr<const Weights> weights, Collective& ranks,
          ProgressFn progress);

  // For each sequence, the sum of its targets' log-probabilities. `stage` names
  // the work in progress reports.
  absl::StatusOr<std::vector<double>> LogProbs(
      const std::vector<Sequence>& sequences, std::string_view stage) const;

  // For each prompt, the `count` likeliest next tokens.
  absl::StatusOr<std::vector<std::vector<LikelyToken>>> NextTokens(
      const std::vector<Tokens>& prompts, int count,
      std::string_view stage) const;

  // For each prompt, the greedy reply, up to a special token or `max_tokens`.
  absl::StatusOr<std::vector<std::string>> Replies(
      const std::vector<Tokens>& prompts, int max_tokens,
      const Tokenizer& tokenizer) const;

  // |weights - base| / |base|, over every tensor and with any adapters.
  absl::StatusOr<double> DriftFrom(const Path& base_folder) const;

 private:
  std::shared_ptr<const Weights> weights_;
  Collective& ranks_;
  ProgressFn progress_;
};

}  // namespace temper
