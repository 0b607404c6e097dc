#include "worker/runner/ops/gpu/stand_ins.h"

#include <cmath>

#include "ATen/core/Tensor.h"
#include "ATen/core/dispatch/Dispatcher.h"
#include "ATen/ops/arange.h"
#include "torch/library.h"

namespace temper::ops {
namespace {

using at::Tensor;

// A boxed call's arguments by name, since releases of libtorch add some.
class BoxedCall {
 public:
  BoxedCall(const c10::OperatorHandle& op, torch::jit::Stack& stack)
      : schema_(op.schema()),
        values_(torch::jit::pop(stack, schema_.arguments().size())) {}

  const c10::IValue& operator[](const char* name) const {
    return values_[schema_.argumentIndexWithName(name).value()];
  }

 private:
  const c10::FunctionSchema& schema_;
  std::vector<c10::IValue> values_;
};

const int32_t* CheckedCounts(const Tensor& counts, int64_t size) {
  TORCH_CHECK(counts.scalar_type() == at::kInt && counts.is_contiguous() &&
                  counts.dim() == 1 && counts.numel() == size,
              "flash attention needs ", size, " contiguous int32 counts");
  return counts.const_data_ptr<int32_t>();
}

// One of a flash attention call's packed sequences.
struct PackedSequence {
  // [tokens, its heads, head size] to [heads, this sequence's, head size].
  Tensor Queries(const Tensor& x) const {
    return x.narrow(0, first_query, queries).transpose(0, 1);
  }
  Tensor Keys(const Tensor& x) const {
    return x.narrow(0, first_key, keys).transpose(0, 1);
  }

  int64_t first_query, queries, first_key, keys;
};

// What both passes of flash attention take.
class FlashCall {
 public:
  FlashCall(const BoxedCall& call, const std::optional<Tensor>& used_keys)
      : query(call["query"].toTensor()),
        key(call["key"].toTensor()),
        value(call["value"].toTensor()),
        left_(call["window_size_left"].toOptional<int64_t>().value_or(-1)) {
    for (const Tensor& x : {query, key, value}) {
      TORCH_CHECK(x.scalar_type() == at::kBFloat16 && x.dim() == 3 &&
                      x.stride(2) == 1 && x.size(2) == query.size(2),
                  "flash attention needs [tokens, heads, head size] in bf16");
    }
    TORCH_CHECK(query.size(2) % 8 == 0 && query.size(2) <= 256,
                "flash attention's head size is a multiple of 8, up to 256");
    TORCH_CHECK(key.sizes() == value.sizes() &&
                query.size(1) % key.size(1) == 0);
    TORCH_CHECK(call["is_causal"].toBool() && call["scale"].isNone() &&
                    call["dropout_p"].toDouble() == 0,
                "the stand-in has only plain causal attention");
    const int64_t count = call["cum_seq_q"].toTensor().numel() - 1;
    TORCH_CHECK(count > 0 && count < 1 << 16);  // It is a grid's y dimension.
    const int32_t* q = CheckedCounts(call["cum_seq_q"].toTensor(), count + 1);
    const int32_t* k = CheckedCounts(call["cum_seq_k"].toTensor(), count + 1);
    TORCH_CHECK(q[0] == 0 && q[count] == query.size(0) &&
                k[count] <= key.size(0));
    for (int64_t i = 0; i < count; ++i) {
      const PackedSequence& own = sequences.emplace_back(PackedSequence{
          q[i], q[i + 1] - q[i], k[i],
          used_keys ? CheckedCounts(*used_keys, count)[i] : k[i + 1] - k[i]});
      TORCH_CHECK(own.queries <= call["max_q"].toInt() &&
                  own.keys <= call["max_k"].toInt() &&
                  own.keys <= k[i + 1] - k[i]);
    }
  }

  // The sequence's keys or values, for each query head and in fp32.
  Tensor Repeated(const PackedSequence& own, const Tensor& x) const {
    return own.Keys(x).to(at::kFloat).repeat_interleave(copies(), 0);
  }

  // [heads, queries, keys]. The causal mask is aligned at the last key.
  Tensor Scores(const PackedSequence& own) const {
    const Tensor behind = at::arange(own.keys - own.queries, own.keys)
                              .unsqueeze(1)
                              .sub(at::arange(own.keys));
    const Tensor hidden =
        behind.lt(0).logical_or_(behind.gt(left_ < 0 ? own.keys : left_));
    return own.Queries(query)
        .to(at::kFloat)
        .bmm(Repeated(own, key).mT())
        .mul_(scale())
        .masked_fill_(hidden, -INFINITY);
  }

  int64_t copies() const { return query.size(1) / key.size(1); }
  double scale() const { return 1 / std::sqrt(query.size(2)); }

  Tensor query, key, value;
  std::vector<PackedSequence> sequences;

 private:
  int64_t left_;
};

void FlashForward(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const BoxedCall call(op, *stack);
  const FlashCall flash(call, call["seqused_k"].toOptional<Tensor>());
  const Tensor& query = flash.query;
  const Tensor y = query.new_empty(query.sizes());
  const Tensor log_sums =
      query.new_empty({query.size(1), query.size(0)}, at::kFloat);
  for (const PackedSequence& own : flash.sequences) {
    const Tensor scores = flash.Scores(own);
    log_sums.narrow(1, own.first_query, own.queries).copy_(scores.logsumexp(2));
    own.Queries(y).copy_(
        scores.softmax(2).bmm(flash.Repeated(own, flash.value)));
  }
  torch::jit::push(*stack, y, log_sums, query.new_empty({2}, at::kUInt64),
                   query.new_empty({}, at::kUInt64), query.new_empty({0}));
}

void FlashBackward(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const BoxedCall call(op, *stack);
  const FlashCall flash(call, std::nullopt);
  const Tensor dq = flash.query.new_empty(flash.query.sizes());
  const Tensor dk = flash.key.new_empty(flash.key.sizes());
  const Tensor dv = flash.key.new_empty(flash.key.sizes());
  for (const PackedSequence& own : flash.sequences) {
    const auto wide = [&](const char* name) {
      return own.Queries(call[name].toTensor()).to(at::kFloat);
    };
    const auto by_key_head = [&](const Tensor& d) {
      return d.unflatten(0, {-1, flash.copies()}).sum(1);
    };
    const Tensor log_sums =
        call["logsumexp"].toTensor().narrow(1, own.first_query, own.queries);
    const Tensor p = flash.Scores(own).sub_(log_sums.unsqueeze(2)).exp_();
    const Tensor dy = wide("grad_out");
    const Tensor dscores = dy.bmm(flash.Repeated(own, flash.value).mT())
                               .sub_(dy.mul(wide("out")).sum(2, true))
                               .mul_(p)
                               .mul_(flash.scale());
    own.Queries(dq).copy_(dscores.bmm(flash.Repeated(own, flash.key)));
    own.Keys(dk).copy_(by_key_head(dscores.mT().bmm(wide("query"))));
    own.Keys(dv).copy_(by_key_head(p.mT().bmm(dy)));
  }
  torch::jit::push(*stack, dq, dk, dv);
}

Tensor WideProduct(const Tensor& left, const Tensor& right,
                   at::ScalarType type) {
  TORCH_CHECK(left.scalar_type() == at::kBFloat16 &&
                  right.scalar_type() == at::kBFloat16 && type == at::kFloat,
              "mm with out_dtype gives fp32 from two bf16 matrices");
  return left.to(type).mm(right.to(type));
}

}  // namespace

void RegisterStandIns() {
  [[maybe_unused]] static const torch::Library* const kept = [] {
    auto* library =
        new torch::Library(torch::Library::IMPL, "aten", c10::DispatchKey::CPU,
                           __FILE__, __LINE__);
    library->impl("_flash_attention_forward",
                  torch::CppFunction::makeFromBoxedFunction<&FlashForward>());
    library->impl("_flash_attention_backward",
                  torch::CppFunction::makeFromBoxedFunction<&FlashBackward>());
    library->impl("mm.dtype", WideProduct);
    return library;
  }();
}

}  // namespace temper::ops
