// A table's records come in the order of its lines, and read back from JSON
// Lines as the same records.
#include "common/formats/records.h"

#include <cstdint>
#include <string>

#include "absl/log/absl_check.h"
#include "common/base/text.h"
#include "common/formats/chat_row.h"

namespace temper {
namespace {

absl::StatusOr<std::string> AsJsonLines(const std::string& bytes,
                                        const formats::Columns& columns) {
  std::string lines;
  int64_t previous = 1;
  const auto take = [&](const Json& record, int64_t line) {
    ABSL_CHECK(record.is_object() && line >= previous);
    previous = line;
    lines += DumpJson(record) + "\n";
    return absl::OkStatus();
  };
  absl::Status read =
      formats::ReadRecords(formats::TextReader(bytes), "rows", columns, take)
          .status();
  if (read.ok()) return lines;
  ABSL_CHECK(absl::IsInvalidArgument(read) &&
             read.message().starts_with("rows:"))
      << read;
  return read;
}

void Fuzz(const std::string& bytes) {
  if (const auto text = formats::DecodeText(bytes); text.ok()) {
    ABSL_CHECK(IsUtf8(*text));
  }
  AsJsonLines(bytes, {.only = {"id", "score"}, .by_position = true})
      .IgnoreError();
  const auto lines = AsJsonLines(bytes, formats::ChatColumns());
  // The decoder drops byte-order marks, even one that an escape gave.
  if (!lines.ok() || lines->find("\uFEFF") != std::string::npos) return;
  const auto again = AsJsonLines(*lines, formats::ChatColumns());
  ABSL_CHECK(again == lines) << again.status() << *lines;
}

}  // namespace
}  // namespace temper

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  temper::Fuzz({data, data + size});
  return 0;
}
