#include "worker/runner/data/documents.h"

#include <algorithm>
#include <vector>

#include "absl/strings/ascii.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/formats/text_reader.h"
#include "worker/runner/binding/binding.h"
#include "worker/runner/data/sources.h"

namespace temper::data {
namespace {

// The text that is parsed at once. A longer block is cut like plain text.
constexpr size_t kWindowBytes = 1 << 18;
// Room for a start token, and for a piece that is spelled otherwise on its own.
constexpr int kSpareTokens = 4;
// A shorter piece would have next to nothing to predict.
constexpr int kFewestTokens = 4;

// Where blocks start, in bytes.
struct Outline {
  std::vector<size_t> blocks;
  std::vector<size_t> sections;  // Headings that follow other text.
};

absl::StatusOr<Outline> OutlineOf(std::string_view text, bool markdown) {
  Outline outline;
  if (!markdown) {
    for (size_t at = text.find("\n\n"); at != text.npos;
         at = text.find("\n\n", at + 1)) {
      outline.blocks.push_back(at + 2);
    }
    return outline;
  }
  ASSIGN_OR_RETURN(
      const std::vector<int32_t> words,
      binding::TakeWords(temper_markdown_blocks(binding::Lend(text))));
  for (size_t i = 2; i < words.size(); i += 2) {
    // A heading stays with what follows it.
    if (words[i - 1] != 0) continue;
    const size_t line_start = text.rfind('\n', words[i]) + 1;
    outline.blocks.push_back(line_start);
    if (words[i + 1] != 0) outline.sections.push_back(line_start);
  }
  return outline;
}

class Cutter {
 public:
  Cutter(const text::Tokenizer& tokenizer, int max_tokens, bool markdown,
         const TakeDocument& take)
      : tokenizer_(tokenizer),
        room_(max_tokens - kSpareTokens),
        markdown_(markdown),
        take_(take) {}

  // Takes documents from the start of `text`, and returns how many bytes they
  // had. Unless it is the `last`, its end is left, since more may follow.
  absl::StatusOr<size_t> Cut(std::string_view text, bool last) {
    text_ = text;
    done_ = 0;
    ASSIGN_OR_RETURN(outline_, OutlineOf(text, markdown_));
    for (const size_t end : outline_.sections) {
      RETURN_IF_ERROR(CutSection(end));
      RETURN_IF_ERROR(Give(end));
    }
    RETURN_IF_ERROR(CutSection(text.size()));
    if (last) RETURN_IF_ERROR(Give(text.size()));
    return done_;
  }

  int64_t line() const { return line_; }

 private:
  // Gives pieces until what is left before `end` fits.
  absl::Status CutSection(size_t end) {
    const size_t start = done_;
    if (std::cmp_less_equal(end - start, room_)) return absl::OkStatus();
    ASSIGN_OR_RETURN(const std::vector<int32_t> ends,
                     tokenizer_.Ends(text_.substr(start, end - start), false));
    for (auto next = ends.begin(); ends.end() - next > room_;) {
      const int64_t most =
          std::min<int64_t>(room_, ends.end() - next - kFewestTokens);
      RETURN_IF_ERROR(Give(
          BestCut(start + next[kFewestTokens - 1], start + next[most - 1])));
      next = std::upper_bound(next, ends.end(),
                              static_cast<int32_t>(done_ - start));
    }
    return absl::OkStatus();
  }

  // The best place to cut, from `least` to `most`.
  size_t BestCut(size_t least, size_t most) const {
    const auto block = std::ranges::upper_bound(outline_.blocks, most);
    if (block != outline_.blocks.begin() && block[-1] >= least) {
      return block[-1];
    }
    // Within a paragraph, a piece is at least half full.
    const size_t from = (least + most) / 2;
    const std::string_view range = text_.substr(from, most - from);
    for (const std::string_view mark :
         {".\n", ". ", "? ", "! ", "。", "\n", " "}) {
      if (const size_t at = range.rfind(mark); at != range.npos) {
        return from + at + mark.size();
      }
    }
    while (most < text_.size() && (text_[most] & 0xC0) == 0x80) ++most;
    return most;
  }

  absl::Status Give(size_t end) {
    std::string_view piece = text_.substr(done_, end - done_);
    done_ = end;
    while (piece.starts_with('\n')) {
      piece.remove_prefix(1);
      ++line_;
    }
    const std::string_view kept = absl::StripTrailingAsciiWhitespace(piece);
    if (!kept.empty()) RETURN_IF_ERROR(take_(std::string(kept), line_));
    line_ += std::ranges::count(piece, '\n');
    return absl::OkStatus();
  }

  const text::Tokenizer& tokenizer_;
  const int room_;
  const bool markdown_;
  const TakeDocument& take_;
  std::string_view text_;
  Outline outline_;
  size_t done_ = 0;
  int64_t line_ = 1;
};

}  // namespace

absl::Status ReadDocuments(const Path& path, const text::Tokenizer& tokenizer,
                           int max_tokens, const TakeDocument& take) {
  ASSIGN_OR_RETURN(formats::TextReader reader, formats::TextReader::Open(path));
  const std::string name = Printable(path.filename().string());
  Cutter cutter(tokenizer, max_tokens, KindOf(path) == FileKind::kMarkdown,
                take);
  bool blank = true;
  std::string text;
  for (size_t left = 0;;) {
    const absl::StatusOr<std::string> next = reader.Next();
    if (!next.ok()) {
      return Annotate(next.status(), absl::StrCat(name, ":", reader.line()));
    }
    const std::string& piece = *next;
    blank = blank && absl::StripAsciiWhitespace(piece).empty();
    text += piece;
    if (!piece.empty() && text.size() < left + kWindowBytes) continue;
    const absl::StatusOr<size_t> done = cutter.Cut(text, piece.empty());
    RETURN_IF_ERROR(
        Annotate(done.status(), absl::StrCat(name, ":", cutter.line())));
    if (piece.empty()) break;
    left = text.erase(0, *done).size();
  }
  return blank ? BadInput(name, ":1: the file has no text") : absl::OkStatus();
}

}  // namespace temper::data
