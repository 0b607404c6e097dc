// Every tensor of a header that is accepted must lie within the file.
#include "worker/runner/model/io/safetensors.h"

#include <sys/mman.h>
#include <unistd.h>

#include "absl/log/absl_check.h"
#include "absl/strings/str_cat.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const int file = memfd_create("tensors", 0);
  const int64_t length = size;
  ABSL_CHECK(ftruncate(file, 0) == 0 && pwrite(file, data, size, 0) == length);
  const auto tensors = temper::model::ReadSafetensorsHeader(
      absl::StrCat("/proc/self/fd/", file));
  if (!tensors.ok()) return 0;
  for (const auto& [name, tensor] : *tensors) {
    ABSL_CHECK(tensor.offset >= 0 && tensor.bytes() >= 0 &&
               tensor.bytes() <= length - tensor.offset);
  }
  return 0;
}
