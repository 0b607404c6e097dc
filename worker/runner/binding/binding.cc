#include "worker/runner/binding/binding.h"

#include <cstring>

#include "common/base/status.h"

namespace temper::binding {

absl::StatusOr<std::string> Take(TemperReply reply) {
  std::string bytes(reply.data, reply.size);
  temper_free(reply);
  if (!reply.ok) return BadInput(bytes);
  return bytes;
}

absl::StatusOr<std::vector<int32_t>> TakeWords(TemperReply reply) {
  ASSIGN_OR_RETURN(const std::string bytes, Take(reply));
  std::vector<int32_t> words(bytes.size() / sizeof(int32_t));
  if (!words.empty()) std::memcpy(words.data(), bytes.data(), bytes.size());
  return words;
}

}  // namespace temper::binding
