#include "worker/train/collective.h"

#include "ATen/ops/full.h"

// Only the C interface is wanted.
#define MPICH_SKIP_MPICXX
#include <mpi.h>

namespace temper {
namespace {

class Single final : public Collective {
 public:
  int rank() const override { return 0; }
  int size() const override { return 1; }
  void Reduce(at::Tensor /*tensor*/, int /*owner*/) override {}
  void Broadcast(at::Tensor /*tensor*/, int /*owner*/) override {}
};

// MPI's default error handler ends every rank, so results go unchecked.
class Mpi final : public Collective {
 public:
  Mpi() {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &size_);
  }
  ~Mpi() override { MPI_Finalize(); }

  int rank() const override { return rank_; }
  int size() const override { return size_; }

  void Reduce(at::Tensor tensor, int owner) override {
    const bool wide = tensor.scalar_type() == at::kDouble;
    TORCH_CHECK(wide || tensor.scalar_type() == at::kFloat);
    void* data = tensor.data_ptr();
    MPI_Reduce_c(rank_ == owner ? MPI_IN_PLACE : data,
                 rank_ == owner ? data : nullptr, tensor.numel(),
                 wide ? MPI_DOUBLE : MPI_FLOAT, MPI_SUM, owner, MPI_COMM_WORLD);
  }

  void Broadcast(at::Tensor tensor, int owner) override {
    MPI_Bcast_c(tensor.data_ptr(), tensor.nbytes(), MPI_BYTE, owner,
                MPI_COMM_WORLD);
  }

 private:
  int rank_ = 0;
  int size_ = 1;
};

}  // namespace

double Collective::Sum(double value) {
  const at::Tensor sum = at::full({1}, value, at::kDouble);
  AllReduce(sum);
  return sum.item<double>();
}

absl::Status Collective::OnFirst(const std::function<absl::Status()>& work) {
  absl::Status status = rank() == 0 ? work() : absl::OkStatus();
  if (status.ok()) Sum(0);
  return status;
}

std::unique_ptr<Collective> SingleRank() { return std::make_unique<Single>(); }

std::unique_ptr<Collective> JoinMpiRanks() { return std::make_unique<Mpi>(); }

}  // namespace temper
