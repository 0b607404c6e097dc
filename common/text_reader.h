// A text file of any size, decoded as DecodeText would, in bounded memory.
#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/files.h"

namespace temper {

class TextReader {
 public:
  static absl::StatusOr<TextReader> Open(const Path& path);

  // The next line with its '\n', or a megabyte or so of a longer one. Empty at
  // the end. INVALID_ARGUMENT for binary data, or a mixture of encodings.
  absl::StatusOr<std::string> Next();

  // From 1: the line that Next last read from.
  int64_t line() const { return line_; }

 private:
  explicit TextReader(File file) : file_(std::move(file)) {}
  absl::Status Fill();
  absl::StatusOr<std::string> Decode(std::string piece);

  File file_;
  const char* wide_ = nullptr;  // The encoding, if it is a UTF-16.
  std::string unconverted_;
  std::string buffer_;
  size_t at_ = 0;
  bool begun_ = false;
  bool ended_ = false;
  bool line_ended_ = true;
  int64_t line_ = 0;
  // The latest line beyond ASCII in each encoding.
  int64_t utf8_line_ = 0;
  int64_t windows_line_ = 0;
};

}  // namespace temper
