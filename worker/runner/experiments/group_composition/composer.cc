#include "worker/runner/experiments/group_composition/composer.h"

#include <cmath>
#include <cstdint>
#include <map>
#include <vector>

#include "ATen/ops/gelu.h"
#include "worker/runner/experiments/group_composition/group.h"
#include "worker/runner/model/delta_rule.h"
#include "worker/runner/ops/tensors.h"

namespace temper::experiments::group_composition {
namespace {

using at::Tensor;

constexpr int64_t kWidth = 32;
constexpr int64_t kMlpWidth = 530;
constexpr int64_t kHeads = 4;

}  // namespace

void Composer::Initialize() {
  const int side = group.dimension() + 2;
  tensors.AddNormal("embedding", {std::ssize(group.tokens), kWidth}, 1);
  tensors.AddLinear("up", kMlpWidth, kWidth);
  tensors.AddLinear("down", kWidth, kMlpWidth);
  for (const char* name : {"keys", "values"}) {
    tensors.AddNormal(name, {factors * kWidth, kWidth},
                      1 / std::sqrt(3 * kWidth), true);
  }
  tensors.AddLinear("beta", factors, kWidth);
  tensors.AddNormal("readers", {side, kWidth}, 1);
  tensors.AddLinear("read.query", kWidth, kWidth);
  for (const char* name : {"read.key", "read.value"}) {
    tensors.AddNormal(name, {kWidth, kWidth}, 1 / std::sqrt(2 * kWidth), true);
  }
  tensors.AddLinear("read.out", kWidth, kWidth);
  tensors.AddNorm("norm", kWidth);
  tensors.AddLinear("rows", side, kWidth);
}

Tensor Composer::Outputs(const std::vector<GroupWord>& words) const {
  const int64_t count = words.size();
  std::vector<int64_t> flat;
  for (const GroupWord& word : words) {
    flat.insert(flat.end(), word.begin(), word.end());
  }
  const Tensor tokens = ops::ToTensor(flat, tensors.device());
  // A step's inputs depend only on its token, so compute them once per token.
  // [tokens, hidden size]
  const Tensor e = tensors["embedding"].add(tensors.Apply(
      "down", at::gelu(tensors.Apply("up", tensors["embedding"]))));
  const auto steps = [&](const Tensor& by_token) {
    return by_token.index_select(0, tokens).view({count, -1, by_token.size(2)});
  };
  const auto project = [&](const char* name) {
    return e.mm(tensors[name].t()).view({-1, factors, kWidth});
  };
  const Tensor beta =
      tensors.Apply("beta", e).sigmoid().mul(beta_max).unsqueeze(2);
  // A column for each row of S. [words, hidden size, rows]
  const Tensor state =
      model::DeltaRule({steps(model::L2Normalize(project("keys"))),
                        steps(project("values")), steps(beta).squeeze(2)})
          .state;

  // Attention over those rows. There are few queries (the readers), so the key
  // and value projections are applied on their side.
  const Tensor& readers = tensors["readers"];
  const int64_t side = readers.size(0);
  const auto by_head = [&](const char* name) {
    return tensors[name].view({kHeads, -1, kWidth});
  };
  const Tensor queries = tensors.Apply("read.query", readers)
                             .view({side, kHeads, -1})
                             .transpose(0, 1)
                             .bmm(by_head("read.key"))
                             .div(std::sqrt(kWidth / double{kHeads}));
  const Tensor attention = queries.view({1, -1, kWidth})
                               .expand({count, -1, -1})
                               .bmm(state)
                               .softmax(2);  // [words, heads x side, rows]
  const Tensor mixed = attention.bmm(state.mT())
                           .view({count, kHeads, side, kWidth})
                           .transpose(0, 1)
                           .reshape({kHeads, -1, kWidth});
  const Tensor read = mixed.bmm(by_head("read.value").mT())
                          .transpose(0, 1)
                          .reshape({count, side, kWidth});
  return tensors.Apply(
      "rows",
      tensors.Normalize("norm", tensors.Apply("read.out", read).add(readers)));
}

Tensor Composer::Loss(const std::vector<GroupWord>& words) const {
  const int d = group.dimension();
  // There are few short words, so most of a batch are repeats.
  std::map<GroupWord, int> counts;
  for (const GroupWord& word : words) ++counts[word];
  std::vector<GroupWord> distinct;
  // Each word's L2-normalized target, times its count.
  std::vector<float> cells;
  for (const auto& [word, count] : counts) {
    distinct.push_back(word);
    const double scale = count / std::sqrt(d + 2);
    const Matrix product = group.Product(word);
    for (int row = 0; row < d + 2; ++row) {
      for (int column = 0; column < d + 2; ++column) {
        cells.push_back(scale * (row < d && column < d
                                     ? product(row, column)
                                     : static_cast<double>(row == column)));
      }
    }
  }
  const Tensor targets =
      ops::ToTensor(cells, tensors.device()).view({std::ssize(distinct), -1});
  return model::L2Normalize(Outputs(distinct).flatten(1))
      .mul(targets)
      .sum()
      .neg()
      .add(std::ssize(words));
}

}  // namespace temper::experiments::group_composition
