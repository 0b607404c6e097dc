#include "worker/runner/ops/cpu/cpu_memory_limit.h"

#include <atomic>

#include "c10/core/CPUAllocator.h"
#include "c10/core/alignment.h"
#include "c10/core/impl/alloc_cpu.h"

namespace temper::ops {
namespace {

// Each block's size is kept in front of it. oneDNN frees by address alone.
class LimitedAllocator final : public c10::Allocator {
 public:
  explicit LimitedAllocator(int64_t limit) { bytes_left = limit; }

  c10::DataPtr allocate(size_t size) override {
    const int64_t bytes = size;
    TORCH_CHECK_WITH(OutOfMemoryError, bytes <= bytes_left, "a tensor of ",
                     bytes, " bytes is over the memory limit");
    auto* block = static_cast<int64_t*>(c10::alloc_cpu(size + c10::gAlignment));
    bytes_left -= * block = bytes;
    void* data = block + kHeaderWords;
    return {data, data, Free, c10::kCPU};
  }

  c10::DeleterFnPtr raw_deleter() const override { return Free; }

  void copy_data(void* to, const void* from, size_t size) const override {
    default_copy_data(to, from, size);
  }

 private:
  static constexpr size_t kHeaderWords = c10::gAlignment / sizeof(int64_t);

  static void Free(void* data) {
    if (data == nullptr) return;
    int64_t* block = static_cast<int64_t*>(data) - kHeaderWords;
    bytes_left += *block;
    c10::free_cpu(block);
  }

  static inline std::atomic<int64_t> bytes_left;
};

}  // namespace

void LimitCpuMemory(int64_t bytes) {
  c10::SetCPUAllocator(new LimitedAllocator(bytes), /*priority=*/1);
}

}  // namespace temper::ops
