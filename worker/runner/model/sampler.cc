#include "worker/runner/model/sampler.h"

#include "ATen/ops/searchsorted.h"
#include "ATen/ops/where.h"
#include "worker/runner/ops/tensors.h"

namespace temper::model {
namespace {

at::Tensor IfFinite(const at::Tensor& logits, const at::Tensor& tokens) {
  return at::where(logits.sum(1).isfinite(), tokens, kNotFinite);
}

}  // namespace

at::Tensor GreedyTokens(const at::Tensor& logits) {
  return IfFinite(logits, logits.argmax(1));
}

at::Tensor SampledTokens(const at::Tensor& logits, double temperature,
                         double top_p, const std::vector<double>& draws) {
  const auto [sorted, tokens] =
      logits.sort(/*stable=*/true, 1, /*descending=*/true);
  const at::Tensor sums =
      sorted.to(at::kDouble).div_(temperature).softmax(1).cumsum_(1);
  // The place of the nucleus's last token. [rows, 1]
  const at::Tensor last =
      at::searchsorted(sums, sums.new_full({sums.size(0), 1}, top_p))
          .clamp_max_(sums.size(1) - 1);
  const at::Tensor draw = sums.gather(1, last).mul_(
      ops::ToTensor(draws, sums.device()).unsqueeze(1));
  const at::Tensor place =
      at::searchsorted(sums, draw, /*out_int32=*/false, /*right=*/true)
          .minimum(last);
  return IfFinite(logits, tokens.gather(1, place).squeeze(1));
}

}  // namespace temper::model
