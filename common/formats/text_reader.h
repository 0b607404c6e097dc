// The one decoder of users' text files. It reads UTF-8, UTF-16 and
// Windows-1252, and gives UTF-8 with \n line ends and no byte-order mark, in
// bounded memory.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/files.h"
#include "common/formats/unpacked_file.h"

namespace temper::formats {

// Not thread-safe.
class TextReader {
 public:
  // For a data file, which may be gzipped and which nobody proofreads. Mixed
  // encodings are an error, since a few bad bytes more likely mean corruption
  // than an old editor.
  static absl::StatusOr<TextReader> Open(const Path& path);

  // A small file's contents. Each line is decoded on its own.
  explicit TextReader(std::string bytes) : bytes_(std::move(bytes)) {}

  // The next line with its '\n', or a megabyte or so of a longer one. Empty at
  // the end. INVALID_ARGUMENT for binary data.
  absl::StatusOr<std::string> Next();

  // From 1: the line that Next last read from.
  int64_t line() const { return line_; }

 private:
  absl::Status Fill();
  absl::StatusOr<std::string> Decode(std::string piece);

  std::optional<UnpackedFile> file_;
  std::string bytes_;            // Read, and not yet converted.
  const char* utf16_ = nullptr;  // Its byte order, if that is the encoding.
  std::string buffer_;
  size_t at_ = 0;
  bool begun_ = false;
  bool ended_ = false;
  bool line_ended_ = true;
  int64_t line_ = 0;
  // The latest non-ASCII line seen in each encoding.
  int64_t utf8_line_ = 0;
  int64_t windows_line_ = 0;
};

// All that a TextReader gives for `bytes`.
absl::StatusOr<std::string> DecodeText(std::string_view bytes);

}  // namespace temper::formats
