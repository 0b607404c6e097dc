#include "common/text_reader.h"

#include <fcntl.h>

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "common/files.h"
#include "common/status.h"
#include "common/text.h"

namespace temper {
namespace {

constexpr size_t kChunkBytes = 1 << 20;

}  // namespace

absl::StatusOr<TextReader> TextReader::Open(const Path& path) {
  if (Exists(path) && !std::filesystem::is_regular_file(path)) {
    return BadInput(path.string(), " is not a file");
  }
  ASSIGN_OR_RETURN(File file, File::Open(path, O_RDONLY));
  return TextReader(std::move(file));
}

absl::Status TextReader::Fill() {
  ASSIGN_OR_RETURN(std::string chunk, file_.Read(kChunkBytes));
  ended_ = chunk.size() < kChunkBytes;
  if (!std::exchange(begun_, true)) wide_ = WideEncoding(chunk);
  if (wide_ != nullptr) {
    chunk.insert(0, std::exchange(unconverted_, ""));
    // The first half of a surrogate pair waits for the second.
    if (!ended_ && (chunk[chunk.size() -
                          (std::string_view(wide_).ends_with("LE") ? 1 : 2)] &
                    0xFC) == 0xD8) {
      unconverted_ = chunk.substr(chunk.size() - 2);
      chunk.resize(chunk.size() - 2);
    }
    ASSIGN_OR_RETURN(chunk, ConvertText(chunk, wide_));
  }
  buffer_.erase(0, std::exchange(at_, 0));
  buffer_ += chunk;
  return absl::OkStatus();
}

absl::StatusOr<std::string> TextReader::Decode(std::string piece) {
  if (absl::StrContains(piece, '\0')) {
    return BadInput("not a text file: it has NUL bytes");
  }
  if (std::ranges::all_of(piece, absl::ascii_isascii)) return piece;
  const bool utf8 = IsUtf8(piece);
  (utf8 ? utf8_line_ : windows_line_) = line_;
  if (utf8_line_ != 0 && windows_line_ != 0) {
    return BadInput("line ", utf8_line_, " is in UTF-8 and line ",
                    windows_line_, " is not; save it all as UTF-8");
  }
  if (!utf8) return ConvertText(piece, "WINDOWS-1252");
  return absl::StrReplaceAll(piece, {{"\uFEFF", ""}});
}

absl::StatusOr<std::string> TextReader::Next() {
  if (line_ended_) ++line_;
  while (true) {
    std::string_view rest = std::string_view(buffer_).substr(at_);
    size_t end = std::ranges::find_if(
                     rest, [](char c) { return c == '\n' || c == '\r'; }) -
                 rest.begin();
    line_ended_ = end < rest.size();
    if (line_ended_ && (ended_ || end + 3 <= rest.size())) {
      const std::string_view mark = rest.substr(end);
      at_ += end + (mark.starts_with("\r\r\n") ? 3
                    : mark.starts_with("\r\n") ? 2
                                               : 1);
      return Decode(absl::StrCat(rest.substr(0, end), "\n"));
    }
    if (ended_) {
      at_ = buffer_.size();
      return Decode(std::string(absl::StripSuffix(rest, "\x1A")));
    }
    if (!line_ended_ && end > kChunkBytes) {
      // Not within a character.
      for (--end; end + 4 > rest.size() && (rest[end] & 0xC0) == 0x80;) --end;
      at_ += end;
      return Decode(std::string(rest.substr(0, end)));
    }
    RETURN_IF_ERROR(Fill());
  }
}

}  // namespace temper
