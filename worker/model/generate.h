// Sampling a model's replies.
#pragma once

#include <functional>
#include <vector>

#include "common/progress.h"
#include "worker/model/weights.h"
#include "worker/text/tokenizer.h"

namespace temper {

inline constexpr int32_t kNotFinite = -1;

struct Sampling {
  double temperature = 0.7;  // At 0, the likeliest token, or kNotFinite.
  double top_p = 0.9;
  int max_tokens = 0;
  uint64_t seed = 0;
  std::function<bool(int32_t)> ends_reply;
};

// Prompts are answered in groups, and a rank takes whole groups. In bf16 a
// group's make-up changes the rounding, so it must not depend on the ranks.
struct GroupShare {
  int rank = 0;
  int ranks = 1;
};

// Each prompt followed by its reply, which keeps the token that ended it. A
// reply depends on the seed and its prompt's index, and not on the others.
// Prompts of other ranks' groups come back as they were.
std::vector<Tokens> Generate(const Weights& weights,
                             std::vector<Tokens> prompts,
                             const Sampling& sampling,
                             const ProgressFn& progress, GroupShare share = {});

}  // namespace temper
