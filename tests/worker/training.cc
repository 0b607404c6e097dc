#include "tests/worker/training.h"

#include <barrier>
#include <thread>

namespace temper {
namespace {

struct Meeting {
  std::barrier<> barrier;
  Tensors tensors;
};

class ThreadRank final : public Collective {
 public:
  ThreadRank(Meeting& meeting, int rank) : meeting_(meeting), rank_(rank) {}

  int rank() const override { return rank_; }
  int size() const override { return meeting_.tensors.size(); }

  void Reduce(at::Tensor tensor, int owner) override {
    Meet(tensor, [&] {
      for (int other = 0; rank_ == owner && other < size(); ++other) {
        if (other != owner) tensor.add_(meeting_.tensors[other]);
      }
    });
  }

  void Broadcast(at::Tensor tensor, int owner) override {
    Meet(tensor, [&] {
      if (rank_ != owner) tensor.copy_(meeting_.tensors[owner]);
    });
  }

 private:
  void Meet(const at::Tensor& tensor, const std::function<void()>& exchange) {
    meeting_.tensors[rank_] = tensor;
    meeting_.barrier.arrive_and_wait();
    exchange();
    meeting_.barrier.arrive_and_wait();
  }

  Meeting& meeting_;
  int rank_;
};

}  // namespace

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
  Meeting meeting{std::barrier(count), Tensors(count)};
  std::vector<std::jthread> threads(count);
  for (int rank = 0; rank < count; ++rank) {
    threads[rank] = std::jthread([&, rank] {
      ThreadRank ranks(meeting, rank);
      work(ranks);
    });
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
