#include "worker/runner/model/generate.h"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <span>

#include "ATen/core/grad_mode.h"
#include "common/base/random.h"
#include "common/spec/batch_sizes.h"
#include "worker/runner/model/decoder.h"
#include "worker/runner/model/streams.h"
#include "worker/runner/ops/tensors.h"

namespace temper::model {
namespace {

struct Reply {
  text::Tokens& tokens;
  Random random;
  int64_t node = -1;  // Its latest token's index in the KV cache.
  int64_t read = 0;   // Its row of the latest logits.
};

// The next token of each of the `open` replies. This is the one place where a
// pass makes the host wait for a GPU.
at::Tensor NextTokens(at::Tensor logits, std::vector<Reply>& group,
                      const std::vector<int64_t>& open,
                      const Sampling& sampling) {
  std::vector<int64_t> reads;
  std::vector<double> draws;
  for (const int64_t index : open) {
    reads.push_back(group[index].read);
    draws.push_back(group[index].random.Uniform());
  }
  // Only the prompts' pass has its rows in another order.
  if (!std::ranges::equal(reads,
                          std::views::iota(int64_t{0}, logits.size(0)))) {
    logits = logits.index_select(0, ops::ToTensor(reads, logits.device()));
  }
  return (sampling.temperature == 0
              ? GreedyTokens(logits)
              : SampledTokens(logits, sampling.temperature, sampling.top_p,
                              draws))
      .cpu();
}

void GenerateGroup(const Weights& weights, std::vector<Reply> group,
                   const Sampling& sampling,
                   const std::function<void()>& note_token) {
  std::vector<text::Sequence> prompts;
  prompts.reserve(group.size());
  for (const Reply& reply : group) {
    prompts.push_back(text::WithDummyTarget(reply.tokens));
  }
  PrefixTree tree = PackTrees(prompts, std::numeric_limits<int32_t>::max())[0];
  std::vector<int64_t> ends(group.size());
  for (const PrefixTree::Target& target : tree.targets) {
    group[target.sequence].read = target.read;
    ends[target.sequence] = group[target.sequence].node =
        tree.reads[target.read];
  }
  KeyValueCache cache(weights, {tree.parents, ends, sampling.max_tokens});
  std::vector<int64_t> open(group.size());
  std::iota(open.begin(), open.end(), 0);
  for (int made = 0; made < sampling.max_tokens && !open.empty(); ++made) {
    if (made > 0) cache.store->Continue(open);
    const at::Tensor chosen = NextTokens(
        Logits(weights, tree,
               {.cache = &cache, .exact_head = sampling.temperature == 0}),
        group, open, sampling);
    const int64_t* next = chosen.const_data_ptr<int64_t>();
    tree = {};
    for (const int64_t index : std::exchange(open, {})) {
      Reply& reply = group[index];
      text::Tokens& tokens = reply.tokens;
      tokens.push_back(*next++);
      if (tokens.back() == kNotFinite || sampling.ends_reply(tokens.back()) ||
          std::ssize(tokens) >= weights.config().max_tokens) {
        continue;
      }
      open.push_back(index);
      reply.read = tree.size();
      tree.reads.push_back(reply.read);
      tree.parents.push_back(
          std::exchange(reply.node, cache.parents.size() + reply.read));
      tree.positions.push_back(tokens.size() - 1);
      tree.tokens.push_back(tokens.back());
    }
    note_token();
  }
}

// How many of `prompts`, from the first, are answered together.
int64_t GroupSize(const Weights& weights, std::span<const text::Tokens> prompts,
                  const Sampling& sampling) {
  const v1::DecoderShape& shape = weights.config().shape;
  int64_t size = 0;
  if (int64_t room = weights.placement().Uses(ops::kFastAttention)
                         ? spec::FlashGenerationBytes(shape)
                         : 0;
      room > 0) {
    for (; size < std::ssize(prompts); ++size) {
      room -=
          spec::FlashReplyBytes(shape, std::ssize(prompts[size]),
                                sampling.max_tokens, sampling.temperature > 0);
      if (room < 0) break;
    }
    return std::max<int64_t>(size, 1);
  }
  const int64_t scale = weights.placement().ops().tree_scale();
  for (int64_t tokens = 0;
       size < std::ssize(prompts) && size < scale * spec::kRepliesAtOnce &&
       tokens < scale * spec::kPromptTokensAtOnce;
       ++size) {
    tokens += std::ssize(prompts[size]);
  }
  return size;
}

}  // namespace

std::vector<text::Tokens> Generate(const Weights& weights,
                                   std::vector<text::Tokens> prompts,
                                   Sampling sampling,
                                   const ProgressFn& progress,
                                   GroupShare share) {
  const at::NoGradGuard no_grad;
  const int64_t count = prompts.size();
  sampling.max_tokens =
      std::min(sampling.max_tokens, weights.config().max_tokens);
  for (int64_t i = 0, number = 0; i < count; ++number) {
    const Progress reached{"generate", i, count};
    progress(reached);
    std::vector<Reply> group;
    for (const int64_t end =
             i + GroupSize(weights, std::span(prompts).subspan(i), sampling);
         i < end; ++i) {
      group.push_back({prompts[i], Random(sampling.seed, kSamplingStream, i)});
    }
    if (number % share.ranks != share.rank) continue;
    GenerateGroup(weights, std::move(group), sampling,
                  [&] { progress(reached); });
  }
  return prompts;
}

}  // namespace temper::model
