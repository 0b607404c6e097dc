// Reads users' text files, in any encoding that a browser does. It gives UTF-8
// with \n line ends and no byte-order mark, in bounded memory.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/files.h"
#include "common/formats/decoder/decoder.h"
#include "common/formats/unpacked_file.h"

namespace temper::formats {

// Not thread-safe.
class TextReader {
 public:
  // For a data file, which may be gzipped.
  static absl::StatusOr<TextReader> Open(const Path& path);

  // A small file's contents.
  explicit TextReader(std::string bytes) : bytes_(std::move(bytes)) {}

  // The next line with its '\n', or a megabyte or so of a longer one. Empty at
  // the end. INVALID_ARGUMENT for binary data, a bad byte, or mixed encodings.
  absl::StatusOr<std::string> Next();

  // From 1: the line that Next last read from.
  int64_t line() const { return line_; }

 private:
  absl::Status Fill();
  absl::Status Decode(std::string_view bytes);

  std::optional<UnpackedFile> file_;
  std::string bytes_;
  std::shared_ptr<TemperDecoder> decoder_;  // Null until a byte is not ASCII.
  std::string buffer_;
  size_t at_ = 0;
  bool ended_ = false;
  bool line_ended_ = true;
  int64_t line_ = 0;
};

// All that a TextReader gives for `bytes`.
absl::StatusOr<std::string> DecodeText(std::string_view bytes);

}  // namespace temper::formats
