#include "worker/train/gradients.h"

#include <map>

#include "ATen/core/grad_mode.h"
#include "ATen/ops/cat.h"
#include "torch/csrc/autograd/function_hook.h"
#include "torch/csrc/autograd/variable.h"

namespace temper {
namespace {

// Small tensors travel together, since each call has a fixed cost.
constexpr int64_t kBucketSize = 1 << 20;

class Hook final : public torch::autograd::PostAccumulateGradHook {
 public:
  explicit Hook(std::function<void()> call) : call_(std::move(call)) {}
  void operator()(const at::Tensor& /*value*/) override { call_(); }

 private:
  std::function<void()> call_;
};

}  // namespace

Gradients::Gradients(std::vector<at::Tensor> values,
                     const std::vector<int>& owners, Collective& ranks)
    : values_(std::move(values)),
      ranks_(ranks),
      bucket_of_(values_.size()),
      offset_of_(values_.size()) {
  // Gradients arrive last tensor first. A bucket takes its place when it fills.
  std::map<int, Bucket> filling;
  for (int i = static_cast<int>(values_.size()) - 1; i >= 0; --i) {
    Bucket& bucket = filling[owners[i]];
    bucket.owner = owners[i];
    bucket.tensors.push_back(i);
    offset_of_[i] = bucket.size;
    bucket.size += values_[i].numel();
    if (bucket.size >= kBucketSize || ranks.size() == 1) {
      buckets_.push_back(filling.extract(owners[i]).mapped());
    }
  }
  for (const auto& [owner, bucket] : filling) buckets_.push_back(bucket);
  for (size_t index = 0; index < buckets_.size(); ++index) {
    for (const int i : buckets_[index].tensors) {
      bucket_of_[i] = index;
      torch::autograd::impl::set_post_acc_grad_hooks(
          values_[i], std::make_unique<Hook>([this, index] {
            ++buckets_[index].ready;
            Send(/*all=*/false);
          }));
    }
  }
}

Gradients::~Gradients() {
  for (const at::Tensor& value : values_) {
    torch::autograd::impl::set_post_acc_grad_hooks(value, nullptr);
  }
}

void Gradients::Backward(const at::Tensor& loss) {
  if (loss.defined()) loss.backward();
  Send(/*all=*/true);
  sent_ = 0;
}

void Gradients::Send(bool all) {
  const at::NoGradGuard no_grad;
  for (; sent_ < buckets_.size(); ++sent_) {
    Bucket& bucket = buckets_[sent_];
    if (!all && bucket.ready < bucket.tensors.size()) return;
    bucket.ready = 0;
    std::vector<at::Tensor> pieces;
    for (const int i : bucket.tensors) {
      const at::Tensor gradient = std::exchange(values_[i].mutable_grad(), {});
      pieces.push_back(
          gradient.defined()
              ? gradient.to(at::kFloat).reshape(-1)
              : values_[i].new_zeros({values_[i].numel()}, at::kFloat));
    }
    const at::Tensor flat = pieces.size() == 1 ? pieces[0] : at::cat(pieces);
    ranks_.Reduce(flat, bucket.owner);
    if (bucket.owner != ranks_.rank()) continue;
    bucket.sum = bucket.sum.defined() ? bucket.sum.add_(flat) : flat;
  }
}

at::Tensor Gradients::Of(int tensor) const {
  return buckets_[bucket_of_[tensor]]
      .sum.narrow(0, offset_of_[tensor], values_[tensor].numel())
      .view(values_[tensor].sizes());
}

void Gradients::Clear() {
  for (Bucket& bucket : buckets_) bucket.sum.reset();
}

}  // namespace temper
