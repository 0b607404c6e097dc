#include "tests/worker/runner/training.h"

#include <thread>

#include "worker/runner/model/model_cache.h"
#include "worker/runner/ranks/process_group.h"

namespace temper {

train::LanguageObjective MakeObjective(
    const TinyModel& model, const v1::Recipe& recipe, ops::Placement placement,
    const std::vector<text::Sequence>& rows) {
  model::ModelCache models(model.path());
  const train::LanguageData data{{{1, rows}},
                                 [&](const v1::Anchor&) { return rows; }};
  return train::LanguageObjective::Make(models, placement, data, recipe, 1)
      .value();
}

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
  return MakeObjective(model, recipe, placement, rows);
}

void OnRanks(int count, const std::function<void(ranks::Collective&)>& work) {
  const auto group = ranks::RankGroup::Make(count).value();
  std::vector<std::jthread> threads(count);
  for (int rank = 0; rank < count; ++rank) {
    threads[rank] =
        std::jthread([&, rank] { work(*ranks::JoinRanks(*group, rank)); });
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
