#include "worker/runner/ops/cpu/bf16_linear.h"

#include "ATen/ops/empty.h"
#include "worker/runner/ops/kernels/bf16_product.h"

namespace temper::ops {

at::Tensor MultiplyBf16(const ProductSum& sum) {
  Tensors factors;
  const auto matrix = [&](const at::Tensor& given) {
    const at::Tensor& x = factors.emplace_back(
        given.stride(0) == 1 || given.stride(1) == 1 ? given
                                                     : given.contiguous());
    return Bf16Matrix{CellsOf<Bf16>(x), x.size(0), x.size(1), x.stride(0),
                      x.stride(1)};
  };
  std::vector<Bf16Term> terms;
  terms.reserve(sum.terms.size());
  for (const auto& [left, right] : sum.terms) {
    terms.push_back({matrix(left), matrix(right)});
  }
  const bool wide = sum.type == at::kFloat;
  // The kernel is faster on long rows than on an adapter's short ones.
  const bool transpose = wide && terms[0].left.rows > terms[0].right.columns &&
                         terms[0].left.down == 1;
  if (transpose) {
    terms[0] = {terms[0].right.Transposed(), terms[0].left.Transposed()};
  }
  const at::Tensor out =
      at::empty({terms[0].left.rows, terms[0].right.columns}, sum.type);
  const at::Tensor bias =
      sum.bias.defined() ? sum.bias.to(at::kFloat) : sum.bias;
  SumProducts(terms, {.wide = wide ? CellsOf<float>(out) : nullptr,
                      .narrow = wide ? nullptr : CellsOf<Bf16>(out),
                      .bias = bias.defined() ? CellsOf<float>(bias) : nullptr,
                      .scale = static_cast<float>(sum.scale)});
  return transpose ? out.t() : out;
}

}  // namespace temper::ops
