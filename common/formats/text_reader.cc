#include "common/formats/text_reader.h"

#include <iconv.h>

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
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace temper::formats {
namespace {

constexpr size_t kChunkBytes = 1 << 20;

absl::StatusOr<std::string> ToUtf8(std::string bytes, const char* encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<intptr_t>(converter) == -1) {
    return BadInput("this system cannot read ", encoding, "; save it as UTF-8");
  }
  std::string text(3 * bytes.size(), '\0');
  char* in = bytes.data();
  char* out = text.data();
  size_t in_left = bytes.size();
  size_t out_left = text.size();
  iconv(converter, &in, &in_left, &out, &out_left);
  iconv_close(converter);
  if (in_left > 0) {
    return BadInput("not text in a known encoding; save it as UTF-8");
  }
  text.resize(text.size() - out_left);
  return text;
}

// Charset detectors guess from letter frequencies, and so misread short files.
// The three encodings that we read can be told apart exactly.
const char* Utf16Of(std::string_view start) {
  if (start.size() < 2) return nullptr;
  if (start.starts_with("\xFF\xFE") || start[1] == '\0') return "UTF-16LE";
  if (start.starts_with("\xFE\xFF") || start[0] == '\0') return "UTF-16BE";
  return nullptr;
}

}  // namespace

absl::StatusOr<TextReader> TextReader::Open(const Path& path) {
  TextReader reader("");
  ASSIGN_OR_RETURN(reader.file_, UnpackedFile::Open(path));
  return reader;
}

absl::Status TextReader::Fill() {
  ASSIGN_OR_RETURN(std::string chunk,
                   file_ ? file_->Read(kChunkBytes) : std::string());
  ended_ = chunk.size() < kChunkBytes;
  chunk.insert(0, std::exchange(bytes_, ""));
  if (!std::exchange(begun_, true)) utf16_ = Utf16Of(chunk);
  if (utf16_ != nullptr) {
    // The first half of a surrogate pair waits for the second.
    const size_t high_byte = std::string_view(utf16_).ends_with("LE") ? 1 : 2;
    if (!ended_ && (chunk[chunk.size() - high_byte] & 0xFC) == 0xD8) {
      bytes_ = chunk.substr(chunk.size() - 2);
      chunk.resize(chunk.size() - 2);
    }
    ASSIGN_OR_RETURN(chunk, ToUtf8(chunk, utf16_));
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
  if (file_ && utf8_line_ != 0 && windows_line_ != 0) {
    return BadInput("line ", utf8_line_, " is in UTF-8 and line ",
                    windows_line_, " is not; save it all as UTF-8");
  }
  if (!utf8) return ToUtf8(piece, "WINDOWS-1252");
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
      // Do not split a UTF-8 character.
      for (--end; end + 4 > rest.size() && (rest[end] & 0xC0) == 0x80;) --end;
      at_ += end;
      return Decode(std::string(rest.substr(0, end)));
    }
    RETURN_IF_ERROR(Fill());
  }
}

absl::StatusOr<std::string> DecodeText(std::string_view bytes) {
  TextReader reader{std::string(bytes)};
  for (std::string text;;) {
    ASSIGN_OR_RETURN(const std::string piece, reader.Next());
    if (piece.empty()) return text;
    text += piece;
  }
}

}  // namespace temper::formats
