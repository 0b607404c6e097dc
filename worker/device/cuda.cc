#include <cuda_runtime_api.h>
#include <nccl.h>

#include "ATen/Context.h"
#include "ATen/ops/from_blob.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "c10/cuda/CUDACachingAllocator.h"
#include "c10/cuda/CUDAFunctions.h"
#include "c10/cuda/CUDAStream.h"
#include "worker/device/gpu.h"

namespace temper {
namespace {

void Check(ncclResult_t result) {
  TORCH_CHECK(result == ncclSuccess,
              "NCCL failed: ", ncclGetErrorString(result));
}

// Calls go on the stream that computes, so they are ordered with the kernels
// around them and with the allocator's reuse of memory.
class Nccl final : public Collective {
 public:
  explicit Nccl(Collective& host) : host_(host) {
    if (size() == 1) return;
    ncclUniqueId id{};
    if (rank() == 0) Check(ncclGetUniqueId(&id));
    host_.Broadcast(at::from_blob(&id, {sizeof(id)}, at::kByte), 0);
    Check(ncclCommInitRank(&communicator_, size(), id, rank()));
  }

  ~Nccl() override {
    if (communicator_ != nullptr) ncclCommDestroy(communicator_);
  }

  int rank() const override { return host_.rank(); }
  int size() const override { return host_.size(); }

  void Reduce(at::Tensor tensor, int owner) override {
    if (OnHost(tensor)) {
      host_.Reduce(tensor, owner);
      return;
    }
    TORCH_CHECK(tensor.scalar_type() == at::kFloat);
    Check(ncclReduce(tensor.data_ptr(), tensor.data_ptr(), tensor.numel(),
                     ncclFloat32, ncclSum, owner, communicator_,
                     StreamOf(tensor)));
  }

  void Broadcast(at::Tensor tensor, int owner) override {
    if (OnHost(tensor)) {
      host_.Broadcast(tensor, owner);
      return;
    }
    Check(ncclBroadcast(tensor.data_ptr(), tensor.data_ptr(), tensor.nbytes(),
                        ncclUint8, owner, communicator_, StreamOf(tensor)));
  }

 private:
  bool OnHost(const at::Tensor& tensor) const {
    return size() == 1 || tensor.is_cpu();
  }

  static cudaStream_t StreamOf(const at::Tensor& tensor) {
    return c10::cuda::getCurrentCUDAStream(tensor.device().index()).stream();
  }

  Collective& host_;
  ncclComm_t communicator_ = nullptr;
};

}  // namespace

v1::Machine ListGpus() {
  v1::Machine machine;
  int count = 0;
  if (cudaGetDeviceCount(&count) != cudaSuccess) return machine;
  for (int index = 0; index < count; ++index) {
    cudaDeviceProp card{};
    if (cudaGetDeviceProperties(&card, index) != cudaSuccess) break;
    v1::Machine::Gpu& gpu = *machine.add_gpus();
    gpu.set_name(card.name);
    std::string uuid =
        absl::BytesToHexString({card.uuid.bytes, sizeof(card.uuid.bytes)});
    for (const int dash : {20, 16, 12, 8}) uuid.insert(dash, "-");
    gpu.set_uuid("GPU-" + uuid);
    gpu.set_memory_bytes(card.totalGlobalMem);
  }
  return machine;
}

absl::StatusOr<std::unique_ptr<Collective>> JoinGpus(Collective& ranks) {
  if (const int count = ListGpus().gpus_size(); count < ranks.size()) {
    return absl::FailedPreconditionError(absl::StrCat(
        "the run needs ", ranks.size(), " GPUs, and CUDA finds ", count));
  }
  at::globalContext().lazyInitDevice(at::kCUDA);
  c10::cuda::set_device(ranks.rank());
  return std::make_unique<Nccl>(ranks);
}

int64_t PeakGpuBytes(int gpu) {
  // The first entry is the total over the allocator's pools.
  return c10::cuda::CUDACachingAllocator::getDeviceStats(gpu)
      .reserved_bytes[0]
      .peak;
}

}  // namespace temper
