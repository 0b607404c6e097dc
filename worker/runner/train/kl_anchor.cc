#include "worker/runner/train/kl_anchor.h"

#include "ATen/core/grad_mode.h"
#include "ATen/ops/cat.h"
#include "common/base/progress.h"
#include "worker/runner/model/decoder.h"
#include "worker/runner/model/prefix_tree.h"
#include "worker/runner/model/weights.h"
#include "worker/runner/ops/tensors.h"
#include "worker/runner/text/rows.h"

namespace temper::train {

KlAnchor::KlAnchor(model::Weights base, std::vector<text::Sequence> transcripts,
                   int64_t draws, const ProgressFn& progress)
    : base_(std::move(base)), transcripts_(std::move(transcripts)) {
  constexpr int64_t kMostKeptBytes = 256 << 20;
  int64_t tokens = 0;
  for (const text::Sequence& transcript : transcripts_) {
    tokens += transcript.tokens.size();
  }
  if (base_.placement().plain || draws <= std::ssize(transcripts_) ||
      tokens * base_.head().size(1) * base_.head().element_size() >
          kMostKeptBytes) {
    return;
  }
  const at::NoGradGuard no_grad;
  const std::vector<model::PrefixTree> trees =
      model::PackTrees(transcripts_, base_.scoring_budget());
  std::vector<at::Tensor> pieces;
  rows_.resize(transcripts_.size());
  int64_t first = 0;
  for (const model::PrefixTree& tree : trees) {
    progress({"anchor", std::ssize(pieces), std::ssize(trees)});
    pieces.push_back(model::HiddenStates(base_, tree));
    for (const model::PrefixTree::Target& target : tree.targets) {
      std::vector<int64_t>& rows = rows_[target.sequence];
      rows.resize(transcripts_[target.sequence].tokens.size());
      rows[tree.positions[tree.reads[target.read]]] = first + target.read;
    }
    first += tree.reads.size();
  }
  kept_ = at::cat(pieces);
}

at::Tensor KlAnchor::HiddenStatesAt(const model::PrefixTree& tree,
                                    const std::vector<int>& drawn) const {
  const at::NoGradGuard no_grad;
  if (!kept_.defined()) return model::HiddenStates(base_, tree);
  std::vector<int64_t> rows(tree.reads.size());
  for (const model::PrefixTree::Target& target : tree.targets) {
    rows[target.read] =
        rows_[drawn[target.sequence]][tree.positions[tree.reads[target.read]]];
  }
  return kept_.index_select(0, ops::ToTensor(rows, kept_.device()));
}

}  // namespace temper::train
