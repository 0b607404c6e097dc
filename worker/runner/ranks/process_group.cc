#include "worker/runner/ranks/process_group.h"

#include <utility>
#include <vector>

#include "ATen/ops/ones.h"
#include "torch/csrc/distributed/c10d/Backend.hpp"
#include "worker/runner/ranks/socket_backend.h"

namespace temper::ranks {
namespace {

class ProcessGroup final : public Collective {
 public:
  ProcessGroup(const RankGroup& group, int rank,
               std::shared_ptr<c10d::Backend> gpu_backend)
      : activity_(group.activity(rank)),
        cpu_(MakeSocketBackend(group, rank)),
        gpu_(std::move(gpu_backend)) {}

  int rank() const override { return cpu_->getRank(); }
  int size() const override { return cpu_->getSize(); }

  Finish StartReduce(at::Tensor tensor, int owner) override {
    std::vector<at::Tensor> tensors = {std::move(tensor)};
    c10d::ReduceOptions options;
    options.rootRank = owner;
    return FinishOf(BeginCall(tensors[0]).reduce(tensors, options));
  }

  Finish StartBroadcast(at::Tensor tensor, int owner) override {
    std::vector<at::Tensor> tensors = {std::move(tensor)};
    c10d::BroadcastOptions options;
    options.rootRank = owner;
    return FinishOf(BeginCall(tensors[0]).broadcast(tensors, options));
  }

  void NoteProgress() override { ++activity_.progress; }

 private:
  void SetWorkingAlone(bool alone) override { activity_.alone = alone; }

  c10d::Backend& BeginCall(const at::Tensor& tensor) {
    ++activity_.calls;
    return tensor.is_cpu() ? *cpu_ : *gpu_;
  }

  Finish FinishOf(c10::intrusive_ptr<c10d::Work> work) {
    return [this, work = std::move(work)] {
      work->wait();
      NoteProgress();
    };
  }

  RankActivity& activity_;
  std::shared_ptr<c10d::Backend> cpu_;
  std::shared_ptr<c10d::Backend> gpu_;
};

}  // namespace

std::unique_ptr<Collective> JoinRanks(
    const RankGroup& group, int rank,
    std::shared_ptr<c10d::Backend> gpu_backend) {
  return std::make_unique<ProcessGroup>(group, rank, std::move(gpu_backend));
}

void WarmUp(Collective& ranks, c10::Device device) {
  // NCCL picks its protocol by a message's size, and initializes each
  // separately.
  for (const int64_t size : {1, 1 << 16, 1 << 21}) {
    const at::Tensor ones = at::ones({size}, device);
    ranks.AllReduce(ones);
    TORCH_CHECK(ones.eq(ranks.size()).all().item<bool>(),
                "a trial sum over the ranks came out wrong");
  }
}

}  // namespace temper::ranks
