#include "tests/worker/runner/training.h"

#include <thread>

#include "worker/runner/model/base_weights.h"
#include "worker/runner/ops/ranks/process_group.h"

namespace temper {

train::LanguageObjective MakeObjective(const TinyModel& model,
                                       const v1::Recipe& recipe,
                                       ops::Placement placement) {
  std::vector<text::Sequence> rows;
  for (const int targets : {1, 3, 20, 50}) {
    text::Sequence& row = rows.emplace_back(text::Sequence{{3, 5, 4}, 3});
    for (int i = 0; i < targets; ++i) {
      row.tokens.push_back(5 + (targets + i * i) % 26);
    }
  }
  return {model::LoadWeights(model.path(), placement).value(),
          model.path(),
          {{{1, rows}}, rows},
          recipe,
          1};
}

void OnRanks(int count, const std::function<void(ops::Collective&)>& work) {
  const auto group = ops::RankGroup::Make(count).value();
  std::vector<std::jthread> threads(count);
  for (int rank = 0; rank < count; ++rank) {
    threads[rank] =
        std::jthread([&, rank] { work(*ops::JoinRanks(*group, rank)); });
  }
}

ops::Tensors TrainedValues(train::Objective& objective) {
  ops::Tensors values;
  for (const model::Parameter& parameter : objective.Parameters()) {
    for (const at::Tensor& value : parameter.values) {
      values.push_back(value.detach().clone());
    }
  }
  return values;
}

}  // namespace temper
