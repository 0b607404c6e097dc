#include "worker/runner/model/generate.h"

#include <algorithm>
#include <span>

#include "ATen/core/grad_mode.h"
#include "ATen/ops/where.h"
#include "common/base/random.h"
#include "worker/runner/model/decoder.h"
#include "worker/runner/model/streams.h"

namespace temper::model {
namespace {

// Nucleus (top-p) sampling.
int32_t Draw(const at::Tensor& logits, const Sampling& sampling,
             Random& random) {
  const auto [chances, tokens] = logits.to(at::kDouble)
                                     .div(sampling.temperature)
                                     .softmax(0)
                                     .sort(true, 0, true);
  const at::Tensor running = chances.cumsum(0);
  const std::span sums(running.const_data_ptr<double>(), running.numel() - 1);
  const int64_t last =
      std::ranges::lower_bound(sums, sampling.top_p) - sums.begin();
  const double draw = random.Uniform() * running[last].item<double>();
  return tokens[std::ranges::upper_bound(sums.first(last), draw) - sums.begin()]
      .item<int32_t>();
}

struct Reply {
  text::Tokens& tokens;
  Random random;
  int64_t node = -1;  // Its latest token's index in the KV cache.
  int64_t read = 0;   // Its row of the latest logits.
};

void GenerateGroup(const Weights& weights, std::vector<Reply> group,
                   const Sampling& sampling) {
  std::vector<Reply*> open;
  std::vector<text::Sequence> prompts;
  for (Reply& reply : group) {
    open.push_back(&reply);
    prompts.push_back(text::WithDummyTarget(reply.tokens));
  }
  PrefixTree tree = PackTrees(prompts, std::numeric_limits<int32_t>::max())[0];
  for (const PrefixTree::Target& target : tree.targets) {
    group[target.sequence].read = target.read;
    group[target.sequence].node = tree.reads[target.read];
  }
  KeyValueCache cache;
  for (int made = 0; made < sampling.max_tokens && !open.empty(); ++made) {
    const bool greedy = sampling.temperature == 0;
    const at::Tensor logits =
        Logits(weights, tree, {.cache = &cache, .exact_head = greedy});
    // One device-to-host copy for the group: each row's argmax, or its logits.
    const at::Tensor read = (greedy ? at::where(logits.sum(1).isfinite(),
                                                logits.argmax(1), kNotFinite)
                                    : logits)
                                .cpu();
    tree = {};
    for (Reply* reply : std::exchange(open, {})) {
      text::Tokens& tokens = reply->tokens;
      tokens.push_back(greedy
                           ? read.const_data_ptr<int64_t>()[reply->read]
                           : Draw(read[reply->read], sampling, reply->random));
      if (tokens.back() == kNotFinite || sampling.ends_reply(tokens.back()) ||
          std::ssize(tokens) >= weights.config().max_tokens) {
        continue;
      }
      open.push_back(reply);
      reply->read = tree.size();
      tree.reads.push_back(reply->read);
      tree.parents.push_back(
          std::exchange(reply->node, cache.parents.size() + reply->read));
      tree.positions.push_back(tokens.size() - 1);
      tree.tokens.push_back(tokens.back());
    }
  }
}

}  // namespace

std::vector<text::Tokens> Generate(const Weights& weights,
                                   std::vector<text::Tokens> prompts,
                                   const Sampling& sampling,
                                   const ProgressFn& progress,
                                   GroupShare share) {
  const at::NoGradGuard no_grad;
  const int64_t count = prompts.size();
  const int64_t scale = weights.placement().ops().tree_scale();
  for (int64_t i = 0, number = 0; i < count; ++number) {
    progress({"generate", i, count});
    std::vector<Reply> group;
    for (int64_t tokens = 0;
         i < count && std::ssize(group) < scale * spec::kRepliesAtOnce &&
         tokens < scale * spec::kPromptTokensAtOnce;
         ++i) {
      tokens += std::ssize(prompts[i]);
      group.push_back({prompts[i], Random(sampling.seed, kSamplingStream, i)});
    }
    if (number % share.ranks != share.rank) continue;
    GenerateGroup(weights, std::move(group), sampling);
  }
  return prompts;
}

}  // namespace temper::model
