#include "common/formats/text_reader.h"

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
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace temper::formats {
namespace {

constexpr size_t kChunkBytes = 1 << 20;

// The encoding is told from this many bytes, since the detector tries every one
// on each.
constexpr size_t kSampleBytes = 1 << 16;

bool IsAscii(std::string_view text) {
  return std::ranges::all_of(text, absl::ascii_isascii);
}

absl::StatusOr<std::string> Cleaned(std::string_view piece) {
  if (absl::StrContains(piece, '\0')) {
    return BadInput("not a text file: it has NUL bytes; save it as UTF-8");
  }
  // Files that were joined end to end have a mark at the start of each.
  return absl::StrReplaceAll(piece, {{"\uFEFF", ""}});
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
  buffer_.erase(0, std::exchange(at_, 0));
  // ASCII is the same in every encoding that has no byte-order mark.
  if (decoder_ == nullptr && IsAscii(chunk)) {
    buffer_ += chunk;
    return absl::OkStatus();
  }
  return Decode(chunk);
}

absl::Status TextReader::Decode(std::string_view bytes) {
  if (decoder_ == nullptr) {
    const size_t first =
        std::ranges::find_if_not(bytes, absl::ascii_isascii) - bytes.begin();
    const std::string_view sample = bytes.substr(0, first + kSampleBytes);
    decoder_.reset(temper_decoder_open(sample.data(), sample.size(),
                                       ended_ && sample.size() == bytes.size()),
                   temper_decoder_close);
  }
  const size_t start = buffer_.size();
  buffer_.resize(start + 3 * bytes.size() + 16);
  const TemperDecoded decoded =
      temper_decode(decoder_.get(), bytes.data(), bytes.size(), ended_,
                    &buffer_[start], buffer_.size() - start);
  buffer_.resize(start + decoded.size);
  const auto refuse = [&](std::string_view before, const char* fault) {
    line_ += std::ranges::count(before, '\n');
    return BadInput("line ", line_, fault, "; save it all as UTF-8");
  };
  if (decoded.ok && decoded.unicode) return absl::OkStatus();
  // Next refuses binary data, at its line.
  if (absl::StrContains(buffer_, '\0')) return absl::OkStatus();
  if (!decoded.ok) {
    return refuse(buffer_, " is not in the encoding of the rest");
  }
  // One stray byte makes a file of UTF-8 pass for another encoding, which would
  // garble it. A short line of Chinese or Japanese may be valid UTF-8 by
  // chance.
  std::vector<std::string_view> lines = absl::StrSplit(
      bytes, '\n', [](std::string_view line) { return !IsAscii(line); });
  const size_t accented = lines.size();
  std::erase_if(lines, [](std::string_view line) { return !IsUtf8(line); });
  if (lines.empty() || (!decoded.single_byte && 2 * lines.size() < accented)) {
    return absl::OkStatus();
  }
  return refuse(bytes.substr(0, lines[0].begin() - bytes.begin()),
                " is in UTF-8 and another is not");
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
      return Cleaned(absl::StrCat(rest.substr(0, end), "\n"));
    }
    if (ended_) {
      at_ = buffer_.size();
      return Cleaned(absl::StripSuffix(rest, "\x1A"));
    }
    if (!line_ended_ && end > kChunkBytes) {
      // Do not split a UTF-8 character.
      for (--end; end + 4 > rest.size() && (rest[end] & 0xC0) == 0x80;) --end;
      at_ += end;
      return Cleaned(rest.substr(0, end));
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
