#include "worker/runner/ops/gpu/flash_attention.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <ranges>

#include "ATen/core/grad_mode.h"
#include "ATen/ops/_flash_attention_backward.h"
#include "ATen/ops/_flash_attention_forward.h"
#include "ATen/ops/cat.h"
#include "worker/runner/ops/attention.h"
#include "worker/runner/ops/device/launch.h"
#include "worker/runner/ops/held_plan.h"

namespace temper::ops {
namespace {

using at::Tensor;
using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

// Many chains below a long prefix each gather all of it. One call takes about
// this many rows of keys, which bounds its temporary memory.
constexpr int64_t kMostKeysInACall = 1 << 16;
// The backward pass pads each chain's queries by this many rows.
constexpr int64_t kChainPadding = 128;

// The arguments of one call, apart from its queries, keys and values. Where a
// sequence has fewer queries than keys, they are its last.
struct PackedSequences {
  // The output, the log of each softmax's sum, and a random state.
  Tensors Attend(const Tensor& query, const Tensor& key,
                 const Tensor& value) const {
    auto [y, log_sums, random, unused, debug] = at::_flash_attention_forward(
        query, key, value, query_starts, key_starts, most_queries, most_keys,
        /*dropout_p=*/0, /*is_causal=*/true, /*return_debug_mask=*/false,
        /*scale=*/std::nullopt, left(), right(), used_keys);
    return {y, log_sums, random, unused};
  }

  std::optional<int64_t> left() const {
    return window > 0 ? std::optional(window - 1) : std::nullopt;
  }
  std::optional<int64_t> right() const {
    return window > 0 ? std::optional(0) : std::nullopt;
  }

  Tensor query_starts;  // [sequences + 1], in int32 like the next two.
  Tensor key_starts;
  std::optional<Tensor> used_keys;  // [sequences]. By default, all.
  int64_t most_queries = 0;
  int64_t most_keys = 0;
  int64_t window = 0;
};

// Rows of keys and values, copied as CopyRowsKernel says.
void CopyRows(const Tensors& in, const Tensor& from, const Tensors& out,
              const Tensor& to) {
  Launch(in[0].device(), CopyRowsKernel{(from.defined() ? from : to).numel(),
                                        in[0].size(1) * in[0].size(2),
                                        IndicesOf(from),
                                        IndicesOf(to),
                                        {ArrayOf(in[0]), ArrayOf(in[1])},
                                        {ArrayOf(out[0]), ArrayOf(out[1])}});
}

Tensors EmptyRows(const Tensor& like, int64_t rows) {
  return {like.new_empty({rows, like.size(1), like.size(2)}),
          like.new_empty({rows, like.size(1), like.size(2)})};
}

// Chains on the host, as they are collected for one call.
struct ChainList {
  std::vector<int32_t> query_starts = {0};
  std::vector<int32_t> key_starts = {0};
  std::vector<int64_t> key_nodes;
};

// The same on the device.
class Chains {
 public:
  Chains(const ChainList& list, const AttentionLayout& layout,
         c10::Device device)
      : queries_(list.query_starts.back()) {
    packed_ = {.query_starts = ToTensor(list.query_starts, device),
               .key_starts = ToTensor(list.key_starts, device),
               // With 1, flash attention takes a path meant for decoding.
               .most_queries = 2,
               .window = layout.window};
    for (size_t i = 1; i < list.key_starts.size(); ++i) {
      packed_.most_queries =
          std::max<int64_t>(packed_.most_queries,
                            list.query_starts[i] - list.query_starts[i - 1]);
      packed_.most_keys = std::max<int64_t>(
          packed_.most_keys, list.key_starts[i] - list.key_starts[i - 1]);
    }
    const std::vector<int64_t>& nodes = list.key_nodes;
    const int64_t count = layout.parents.size();
    if (std::ranges::equal(nodes, std::views::iota(int64_t{0}, count))) return;
    key_nodes_ = ToTensor(nodes, device);
    std::vector<int64_t> starts(count + 1);
    for (const int64_t node : nodes) ++starts[node];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    std::vector<int64_t> copies(nodes.size());
    for (int64_t row = std::ssize(nodes) - 1; row >= 0; --row) {
      copies[--starts[nodes[row]]] = row;
    }
    copy_starts_ = ToTensor(starts, device);
    copies_ = ToTensor(copies, device);
  }

  int64_t queries() const { return queries_; }
  const PackedSequences& packed() const { return packed_; }

  // The chains' keys and values, from the nodes'.
  Tensors Gather(const Tensors& by_node) const {
    if (!key_nodes_.defined()) return by_node;
    Tensors gathered = EmptyRows(by_node[0], key_nodes_.numel());
    CopyRows(by_node, key_nodes_, gathered, {});
    return gathered;
  }

  // The gradient of Gather.
  Tensors SumByNode(const Tensors& d) const {
    if (!key_nodes_.defined()) return d;
    Tensors sums = EmptyRows(d[0], copy_starts_.numel() - 1);
    Launch(d[0].device(), SumRowsKernel{sums[0].size(0),
                                        d[0].size(1) * d[0].size(2),
                                        IndicesOf(copy_starts_),
                                        IndicesOf(copies_),
                                        {ArrayOf(d[0]), ArrayOf(d[1])},
                                        {ArrayOf(sums[0]), ArrayOf(sums[1])}});
    return sums;
  }

 private:
  int64_t queries_;
  PackedSequences packed_;
  Tensor key_nodes_;    // Undefined if the chains' keys are the nodes' as is.
  Tensor copy_starts_;  // These two are SumRowsKernel's.
  Tensor copies_;
};

struct AttendingInChains : torch::autograd::Function<AttendingInChains> {
  static Tensor forward(AutogradContext* context, const Tensor& query,
                        const Tensor& key, const Tensor& value,
                        std::shared_ptr<const Chains> chains) {
    const Tensors gathered = chains->Gather({key, value});
    Tensors saved = chains->packed().Attend(query, gathered[0], gathered[1]);
    // The gathered keys may be many times the nodes', so they are not kept.
    saved.insert(saved.end(), {query, key, value});
    context->save_for_backward(saved);
    HeldPlan<Chains>::Save(context, std::move(chains));
    return saved[0];
  }

  static variable_list backward(AutogradContext* context,
                                const variable_list& gradients) {
    const variable_list t = context->get_saved_variables();
    const Chains& chains = HeldPlan<Chains>::In(context);
    const PackedSequences& packed = chains.packed();
    const Tensors gathered = chains.Gather({t[5], t[6]});
    const auto [dq, dk, dv] = at::_flash_attention_backward(
        gradients[0].contiguous(), t[4], gathered[0], gathered[1], t[0], t[1],
        packed.query_starts, packed.key_starts, packed.most_queries,
        packed.most_keys, /*dropout_p=*/0, /*is_causal=*/true, t[2], t[3],
        /*scale=*/std::nullopt, packed.left(), packed.right());
    const Tensors by_node =
        chains.SumByNode({dk.contiguous(), dv.contiguous()});
    return {dq, by_node[0], by_node[1], Tensor()};
  }
};

// Appends the last `count` nodes of the path to `end`, from the root's side.
void AppendPath(const std::vector<int64_t>& parents, int64_t end, int64_t count,
                std::vector<int64_t>& nodes) {
  nodes.resize(nodes.size() + count);
  for (auto at = nodes.rbegin(); at != nodes.rbegin() + count; ++at) {
    *at = std::exchange(end, parents[end]);
  }
}

std::vector<ChainList> CutIntoChains(const AttentionLayout& layout) {
  const std::vector<int64_t> depths = Depths(layout.parents);
  const std::vector<int64_t>& queries = layout.queries;
  const int64_t padding = at::GradMode::is_enabled() ? kChainPadding : 1;
  std::vector<ChainList> calls(1);
  for (size_t first = 0, end = 1; first < queries.size(); first = end++) {
    while (end < queries.size() &&
           layout.parents[queries[end]] == queries[end - 1]) {
      ++end;
    }
    if (std::ssize(calls.back().key_nodes) +
            padding * std::ssize(calls.back().key_starts) >
        kMostKeysInACall) {
      calls.emplace_back();
    }
    ChainList& list = calls.back();
    const int64_t own = end - first;
    const int64_t seen = depths[queries[end - 1]] + 1;
    AppendPath(
        layout.parents, queries[end - 1],
        layout.window > 0 ? std::min(seen, own + layout.window - 1) : seen,
        list.key_nodes);
    list.query_starts.push_back(list.query_starts.back() + own);
    list.key_starts.push_back(list.key_nodes.size());
  }
  return calls;
}

class SlotStore final : public KeyValueStore {
 public:
  SlotStore(const ReplyLayout& layout, c10::Device device) : device_(device) {
    const std::vector<int64_t> depths = Depths(layout.parents);
    std::vector<int64_t> nodes;
    std::vector<int64_t> rows;
    for (const int64_t end : layout.prompt_ends) {
      const Slot slot{rows_, depths[end] + 1};
      slots_.push_back(slot);
      AppendPath(layout.parents, end, slot.used, nodes);
      for (int64_t i = 0; i < slot.used; ++i) rows.push_back(slot.start + i);
      rows_ += slot.used + layout.most_tokens;
    }
    from_ = ToTensor(nodes, device);
    to_ = ToTensor(rows, device);
  }

  void Continue(const std::vector<int64_t>& replies) override {
    std::vector<int32_t> query_starts(replies.size() + 1);
    std::iota(query_starts.begin(), query_starts.end(), 0);
    // A reply's sequence runs on over the slots of those that have ended.
    std::vector<int32_t> starts;
    std::vector<int32_t> used;
    std::vector<int64_t> rows;
    for (const int64_t reply : replies) {
      Slot& slot = slots_[reply];
      rows.push_back(slot.start + slot.used++);
      starts.push_back(slot.start);
      used.push_back(slot.used);
    }
    starts.push_back(rows_);
    from_.reset();
    to_ = ToTensor(rows, device_);
    step_ = {ToTensor(query_starts, device_), ToTensor(starts, device_),
             ToTensor(used, device_), /*most_queries=*/1,
             std::ranges::max(used)};
  }

  TreeAttention PlanAttention(const AttentionLayout& layout) const override {
    if (!step_) return PlanFlashAttention(layout, device_);
    PackedSequences packed = *step_;
    packed.window = layout.window;
    return
        [packed](const Tensor& query, const Tensor& key, const Tensor& value) {
          return packed.Attend(query.contiguous(), key, value)[0].flatten(1);
        };
  }

  Tensors Append(int layer, const Tensor& key, const Tensor& value) override {
    Tensors& kept = layers_[layer];
    if (kept.empty()) kept = EmptyRows(key, rows_);
    Tensors fresh = {key.contiguous(), value.contiguous()};
    CopyRows(fresh, from_, kept, to_);
    // The prompts attend as a tree, in which a shared prefix is there once.
    return step_ ? kept : fresh;
  }

 private:
  struct Slot {
    int64_t start;
    int64_t used;
  };

  c10::Device device_;
  std::vector<Slot> slots_;  // By reply.
  int64_t rows_ = 0;
  std::map<int, Tensors> layers_;
  // For this pass: which of its nodes go to which rows, and how it attends.
  Tensor from_;
  Tensor to_;
  std::optional<PackedSequences> step_;
};

}  // namespace

TreeAttention PlanFlashAttention(const AttentionLayout& layout,
                                 c10::Device device) {
  std::vector<std::shared_ptr<const Chains>> calls;
  std::vector<int64_t> sizes;
  for (const ChainList& list : CutIntoChains(layout)) {
    calls.push_back(std::make_shared<Chains>(list, layout, device));
    sizes.push_back(calls.back()->queries());
  }
  return [calls = std::move(calls), sizes = std::move(sizes)](
             const Tensor& query, const Tensor& key, const Tensor& value) {
    const Tensors keys = {key.contiguous(), value.contiguous()};
    const bool one = calls.size() == 1;
    Tensors parts = one ? Tensors{query} : query.split_with_sizes(sizes);
    for (size_t i = 0; i < calls.size(); ++i) {
      parts[i] = AttendingInChains::apply(parts[i].contiguous(), keys[0],
                                          keys[1], calls[i]);
    }
    return (one ? parts[0] : at::cat(parts)).flatten(1);
  };
}

std::unique_ptr<KeyValueStore> MakeSlotStore(const ReplyLayout& layout,
                                             c10::Device device) {
  return std::make_unique<SlotStore>(layout, device);
}

}  // namespace temper::ops
