#include "tests/worker/training.h"

#include <thread>

#include "worker/ranks/process_group.h"

namespace temper {

LanguageObjective MakeObjective(const TinyModel& model,
                                const v1::Recipe& recipe, Placement placement) {
  std::vector<Sequence> rows;
  for (const int targets : {1, 3, 20, 50}) {
    Sequence& row = rows.emplace_back(Sequence{{3, 5, 4}, 3});
    for (int i = 0; i < targets; ++i) {
      row.tokens.push_back(5 + (targets + i * i) % 26);
    }
  }
  return {Weights::Load(model.path(), placement, IgnoreProgress).value(),
          model.path(),
          {{{1, rows}}, rows},
          recipe,
          1};
}

void OnRanks(int count, const std::function<void(Collective&)>& work) {
  const auto group = RankGroup::Make(count).value();
  std::vector<std::jthread> threads(count);
  for (int rank = 0; rank < count; ++rank) {
    threads[rank] = std::jthread([&, rank] { work(*JoinRanks(*group, rank)); });
  }
}

Tensors TrainedValues(Objective& objective) {
  Tensors values;
  for (const Parameter& parameter : objective.Parameters()) {
    for (const at::Tensor& value : parameter.values) {
      values.push_back(value.detach().clone());
    }
  }
  return values;
}

}  // namespace temper
