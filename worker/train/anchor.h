// The base model's side of the KL term.
#pragma once

#include <vector>

#include "ATen/core/Tensor.h"
#include "common/progress.h"
#include "worker/model/prefix_tree.h"
#include "worker/model/weights.h"
#include "worker/text/rows.h"

namespace temper {

class Anchor {
 public:
  // `base` shares the tensors that do not train. If `draws` of `transcripts`
  // would repeat them, and there is room, their features are computed now,
  // once.
  Anchor(Weights base, std::vector<Sequence> transcripts, int64_t draws,
         const ProgressFn& progress);

  // At the reads of `tree`, whose sequences are the transcripts `drawn`.
  // [reads, width]
  at::Tensor FeaturesAt(const PrefixTree& tree,
                        const std::vector<int>& drawn) const;

  const Weights& base() const { return base_; }
  const std::vector<Sequence>& transcripts() const { return transcripts_; }

 private:
  Weights base_;
  std::vector<Sequence> transcripts_;
  at::Tensor kept_;  // [rows, width]
  std::vector<std::vector<int64_t>>
      rows_;  // Of `kept_`, by transcript and position.
};

}  // namespace temper
