#include "worker/train/anchor.h"

#include "ATen/core/grad_mode.h"
#include "ATen/ops/cat.h"
#include "common/progress.h"
#include "worker/model/decoder.h"
#include "worker/model/prefix_tree.h"
#include "worker/model/weights.h"
#include "worker/ops/tensors.h"
#include "worker/text/rows.h"

namespace temper {

Anchor::Anchor(Weights base, std::vector<Sequence> transcripts, int64_t draws,
               const ProgressFn& progress)
    : base_(std::move(base)), transcripts_(std::move(transcripts)) {
  constexpr int64_t kMostKeptBytes = 256 << 20;
  int64_t tokens = 0;
  for (const Sequence& transcript : transcripts_) {
    tokens += transcript.tokens.size();
  }
  if (base_.placement().plain || draws <= std::ssize(transcripts_) ||
      tokens * base_.head().size(1) * base_.head().element_size() >
          kMostKeptBytes) {
    return;
  }
  const at::NoGradGuard no_grad;
  const std::vector<PrefixTree> trees =
      PackTrees(transcripts_, base_.tree_budget());
  std::vector<at::Tensor> pieces;
  rows_.resize(transcripts_.size());
  int64_t first = 0;
  for (const PrefixTree& tree : trees) {
    progress({"anchor", std::ssize(pieces), std::ssize(trees)});
    pieces.push_back(Features(base_, tree));
    for (const PrefixTree::Target& target : tree.targets) {
      std::vector<int64_t>& rows = rows_[target.sequence];
      rows.resize(transcripts_[target.sequence].tokens.size());
      rows[tree.positions[tree.reads[target.read]]] = first + target.read;
    }
    first += tree.reads.size();
  }
  kept_ = at::cat(pieces);
}

at::Tensor Anchor::FeaturesAt(const PrefixTree& tree,
                              const std::vector<int>& drawn) const {
  const at::NoGradGuard no_grad;
  if (!kept_.defined()) return Features(base_, tree);
  std::vector<int64_t> rows(tree.reads.size());
  for (const PrefixTree::Target& target : tree.targets) {
    rows[target.read] =
        rows_[drawn[target.sequence]][tree.positions[tree.reads[target.read]]];
  }
  return kept_.index_select(0, ToTensor(rows, kept_.device()));
}

}  // namespace temper
