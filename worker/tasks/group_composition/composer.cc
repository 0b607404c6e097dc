#include "worker/tasks/group_composition/composer.h"

#include <cmath>
#include <cstdint>
#include <map>
#include <vector>

#include "ATen/ops/gelu.h"
#include "worker/model/delta_rule.h"
#include "worker/ops/tensors.h"
#include "worker/tasks/group_composition/group.h"

namespace temper {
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
  const Tensor tokens = ToTensor(flat, tensors.device());
  // A step depends on its token alone, so each is computed once. [tokens,
  // width]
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
  // A column for each row of S. [words, width, rows]
  const Tensor state =
      DeltaRule({steps(UnitLength(project("keys"))), steps(project("values")),
                 steps(beta).squeeze(2)})
          .state;

  // Attention over those rows. The readers are few, so the projections are
  // moved to their side.
  const Tensor& readers = tensors["readers"];
  const int64_t side = readers.size(0);
  const auto by_head = [&](const char* name) {
    return tensors[name].view({kHeads, -1, kWidth});
  };
  const Tensor asking = tensors.Apply("read.query", readers)
                            .view({side, kHeads, -1})
                            .transpose(0, 1)
                            .bmm(by_head("read.key"))
                            .div(std::sqrt(kWidth / double{kHeads}));
  const Tensor shares = asking.view({1, -1, kWidth})
                            .expand({count, -1, -1})
                            .bmm(state)
                            .softmax(2);  // [words, heads x side, rows]
  const Tensor mixed = shares.bmm(state.mT())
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
  std::vector<float> cells;  // Each word's target at length 1, times its count.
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
      ToTensor(cells, tensors.device()).view({std::ssize(distinct), -1});
  return UnitLength(Outputs(distinct).flatten(1))
      .mul(targets)
      .sum()
      .neg()
      .add(std::ssize(words));
}

}  // namespace temper
