#include "worker/runner/score/readout.h"

#include <cmath>
#include <span>

#include "ATen/core/grad_mode.h"
#include "ATen/ops/cat.h"
#include "ATen/ops/zeros.h"
#include "absl/strings/ascii.h"
#include "common/base/status.h"
#include "worker/runner/model/decoder.h"
#include "worker/runner/model/generate.h"
#include "worker/runner/model/io/tensor_file.h"
#include "worker/runner/ops/ranks/collective.h"
#include "worker/runner/ops/tensors.h"
#include "worker/runner/train/objective.h"

namespace temper::score {
namespace {

// Gives numbers for each of a tree's targets. [targets, columns]
using Measure = std::function<at::Tensor(const at::Tensor& logits,
                                         const model::PrefixTree& tree)>;

at::Tensor TargetField(const model::PrefixTree& tree,
                       int64_t model::PrefixTree::Target::* field) {
  std::vector<int64_t> values(tree.targets.size());
  std::ranges::transform(tree.targets, values.begin(), field);
  return ops::ToTensor(values);
}

absl::Status NotFinite() {
  return train::DivergedError(
      "the model's outputs are not finite; try a lower lr");
}

// Sums `measure` over each sequence's targets. [sequences, columns], double.
absl::StatusOr<at::Tensor> SumBySequence(
    const model::Weights& weights, const std::vector<text::Sequence>& sequences,
    int columns, const Measure& measure, ops::Collective& ranks,
    const ProgressFn& progress, std::string_view stage) {
  RETURN_IF_ERROR(
      text::CheckLengths(sequences, weights.config().max_tokens, "questions"));
  const at::NoGradGuard no_grad;
  const auto trees = model::PackTrees(sequences, weights.tree_budget());
  at::Tensor sums = at::zeros({std::ssize(sequences), columns}, at::kDouble);
  for (int64_t i = ranks.rank(); i < std::ssize(trees); i += ranks.size()) {
    sums.index_add_(
        0, TargetField(trees[i], &model::PrefixTree::Target::sequence),
        measure(model::Logits(weights, trees[i], {.exact_head = true}),
                trees[i])
            .to(at::kCPU, at::kDouble));
    progress({stage, i + 1, std::ssize(trees)});
  }
  ranks.AllReduce(sums);
  if (sums.isfinite().all().item<bool>()) return sums;
  return NotFinite();
}

}  // namespace

absl::StatusOr<Readout> Readout::Load(const Path& folder,
                                      ops::Placement placement,
                                      ops::Collective& ranks,
                                      ProgressFn progress) {
  ASSIGN_OR_RETURN(model::Weights weights,
                   model::Weights::Load(folder, placement, progress));
  return Readout(std::make_shared<model::Weights>(std::move(weights)), ranks,
                 std::move(progress));
}

Readout::Readout(std::shared_ptr<const model::Weights> weights,
                 ops::Collective& ranks, ProgressFn progress)
    : weights_(std::move(weights)),
      ranks_(ranks),
      progress_(std::move(progress)) {}

absl::StatusOr<std::vector<double>> Readout::LogProbs(
    const std::vector<text::Sequence>& sequences,
    std::string_view stage) const {
  const Measure measure = [](const at::Tensor& logits,
                             const model::PrefixTree& tree) {
    return model::TargetLogProbs(logits, tree).unsqueeze(1);
  };
  ASSIGN_OR_RETURN(const at::Tensor sums,
                   SumBySequence(*weights_, sequences, 1, measure, ranks_,
                                 progress_, stage));
  const double* first = sums.const_data_ptr<double>();
  return std::vector(first, first + sums.numel());
}

absl::StatusOr<std::vector<std::vector<LikelyToken>>> Readout::NextTokens(
    const std::vector<text::Tokens>& prompts, int count,
    std::string_view stage) const {
  count = std::min<int64_t>(count, weights_->config().shape.vocabulary());
  std::vector<text::Sequence> sequences(prompts.size());
  std::ranges::transform(prompts, sequences.begin(), text::WithDummyTarget);
  const Measure measure = [&](const at::Tensor& logits,
                              const model::PrefixTree& tree) {
    const auto [chances, tokens] = logits.softmax(1).topk(count, 1);
    return at::cat({tokens.to(at::kDouble), chances.to(at::kDouble)}, 1)
        .cpu()
        .index_select(0, TargetField(tree, &model::PrefixTree::Target::read));
  };
  ASSIGN_OR_RETURN(const at::Tensor sums,
                   SumBySequence(*weights_, sequences, 2 * count, measure,
                                 ranks_, progress_, stage));
  const auto cell = sums.accessor<double, 2>();
  std::vector<std::vector<LikelyToken>> likely(prompts.size());
  for (size_t row = 0; row < likely.size(); ++row) {
    for (int i = 0; i < count; ++i) {
      likely[row].push_back(
          {static_cast<int32_t>(cell[row][i]), cell[row][count + i]});
    }
  }
  return likely;
}

absl::StatusOr<std::vector<Reply>> Readout::Replies(
    const std::vector<text::Tokens>& prompts, int max_tokens,
    const text::Tokenizer& tokenizer) const {
  const auto ends = [&](int32_t token) { return tokenizer.EndsReply(token); };
  const std::vector<text::Tokens> mine = model::Generate(
      *weights_, prompts,
      {.temperature = 0, .max_tokens = max_tokens, .ends_reply = ends},
      progress_, {ranks_.rank(), ranks_.size()});
  // Each reply's length, then its tokens. [prompts, 1 + max_tokens]
  const at::Tensor all =
      at::zeros({std::ssize(prompts), 1 + max_tokens}, at::kDouble);
  auto cell = all.accessor<double, 2>();
  for (size_t row = 0; row < mine.size(); ++row) {
    int length = 0;
    for (const int32_t token :
         std::span(mine[row]).subspan(prompts[row].size())) {
      cell[row][++length] = token;
    }
    cell[row][0] = length;
  }
  if (!prompts.empty()) ranks_.AllReduce(all);
  std::vector<Reply> replies;
  for (size_t row = 0; row < prompts.size(); ++row) {
    text::Tokens tokens(static_cast<size_t>(cell[row][0]));
    std::copy_n(&cell[row][1], tokens.size(), tokens.begin());
    if (!tokens.empty() && tokens.back() == model::kNotFinite) {
      return NotFinite();
    }
    Reply& reply = replies.emplace_back(Reply{
        .tokens = tokens, .ended = !tokens.empty() && ends(tokens.back())});
    if (reply.ended) tokens.pop_back();
    reply.text = absl::StripAsciiWhitespace(tokenizer.DecodeAll(tokens));
  }
  return replies;
}

absl::StatusOr<double> Readout::DriftFrom(const Path& base_folder) const {
  // Work in slices: fp32 copies of a whole tensor would set the run's peak
  // memory.
  constexpr int64_t kSlice = 1 << 20;
  ASSIGN_OR_RETURN(const model::StoredTensors stored,
                   model::IndexWeights(base_folder));
  const std::vector<model::Weight>& weights = weights_->all();
  // The squared norms of the change, and of the base.
  const at::Tensor sums = weights[0].value.new_zeros({2}, at::kDouble);
  // Under adapters, the weights in memory are the base model's.
  const bool adapted = weights_->has_adapters();
  for (size_t i = ranks_.rank(); i < weights.size(); i += ranks_.size()) {
    const model::Weight& weight = weights[i];
    const at::Tensor now = weight.value.detach().reshape(-1);
    at::Tensor before = now;
    if (!adapted) {
      ASSIGN_OR_RETURN(before, model::ReadTensor(stored.at(weight.info.name)));
      // Round as on loading, so that rounding does not count as drift.
      before = before.view(-1).to(now.options());
    }
    for (int64_t first = 0; first < now.numel(); first += kSlice) {
      const at::Tensor base =
          before.slice(0, first, first + kSlice).to(at::kFloat);
      sums[1].add_(base.square().sum(at::kDouble));
      if (adapted) continue;
      sums[0].add_(base.sub(now.slice(0, first, first + kSlice))
                       .square()
                       .sum(at::kDouble));
    }
    if (weight.adapter) sums[0].add_(weight.adapter->SquaredNorm());
    ranks_.NoteProgress();
  }
  ranks_.AllReduce(sums);
  return sums[0].div(sums[1]).sqrt().item<double>();
}

}  // namespace temper::score
