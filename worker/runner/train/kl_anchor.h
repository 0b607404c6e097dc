// The KL anchor's reference: the frozen base model and its hidden states.
#pragma once

#include <vector>

#include "ATen/core/Tensor.h"
#include "common/base/progress.h"
#include "worker/runner/model/prefix_tree.h"
#include "worker/runner/model/weights.h"
#include "worker/runner/text/rows.h"

namespace temper::train {

class KlAnchor {
 public:
  // `base` shares its frozen tensors with the tuned model. `draws` is how many
  // transcripts training will sample. If that exceeds their number and the
  // hidden states fit in 256 MiB, they are computed once, now.
  KlAnchor(model::Weights base, std::vector<text::Sequence> transcripts,
           int64_t draws, const ProgressFn& progress);

  // The base model's final hidden states at the reads of `tree`, whose
  // sequences are the transcripts `drawn`. [reads, hidden size]
  at::Tensor HiddenStatesAt(const model::PrefixTree& tree,
                            const std::vector<int>& drawn) const;

  const model::Weights& base() const { return base_; }
  const std::vector<text::Sequence>& transcripts() const {
    return transcripts_;
  }

 private:
  model::Weights base_;
  std::vector<text::Sequence> transcripts_;
  at::Tensor kept_;  // Cached hidden states. [rows, hidden size]
  std::vector<std::vector<int64_t>>
      rows_;  // Of `kept_`, by transcript and position.
};

}  // namespace temper::train
