#include "common/base/text.h"

#include <utf8proc.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "common/base/status.h"

namespace temper {
namespace {

// Removes the first character of `text` and returns it, or -1 for a bad byte.
int32_t TakeCharacter(std::string_view& text) {
  int32_t code = -1;
  const auto size = utf8proc_iterate(
      reinterpret_cast<const uint8_t*>(text.data()), text.size(), &code);
  text.remove_prefix(size > 0 ? size : 1);
  return size > 0 ? code : -1;
}

void AppendCharacter(int32_t code, std::string& text) {
  uint8_t bytes[4];
  text.append(bytes, bytes + utf8proc_encode_char(code, bytes));
}

// The edit distance, where swapping adjacent letters counts as one edit.
size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector cost(a.size() + 1, std::vector<size_t>(b.size() + 1));
  std::iota(cost[0].begin(), cost[0].end(), 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    cost[i][0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      cost[i][j] = std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1,
                             cost[i - 1][j - 1] + (a[i - 1] != b[j - 1])});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
      }
    }
  }
  return cost.back().back();
}

}  // namespace

bool IsUtf8(std::string_view text) {
  while (!text.empty()) {
    if (TakeCharacter(text) < 0) return false;
  }
  return true;
}

std::string PrintableLines(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    int32_t code = TakeCharacter(text);
    const bool reorders = (code >= 0x202A && code <= 0x202E) ||
                          (code >= 0x2066 && code <= 0x2069);
    if (code == '\t' || code == '\r') code = ' ';
    if (code < 0 || reorders ||
        (code != '\n' && utf8proc_category(code) == UTF8PROC_CATEGORY_CC)) {
      code = 0xFFFD;
    }
    AppendCharacter(code, result);
  }
  return result;
}

std::string Printable(std::string_view text) {
  return absl::StrReplaceAll(PrintableLines(text), {{"\n", " "}});
}

int DisplayWidth(std::string_view text) {
  int width = 0;
  while (!text.empty()) width += utf8proc_charwidth(TakeCharacter(text));
  return width;
}

std::string Shorten(std::string_view text, int width) {
  if (DisplayWidth(text) <= width) return std::string(text);
  std::string result;
  while (!text.empty()) {
    const int32_t code = TakeCharacter(text);
    width -= utf8proc_charwidth(code);
    if (width < 1) break;
    AppendCharacter(code, result);
  }
  return result + "…";
}

std::string Suggest(std::string_view word,
                    const std::vector<std::string>& known) {
  if (known.empty()) return "there are none to choose from";
  word = word.substr(0, 64);
  const std::string& best = *std::ranges::min_element(
      known, {}, [&](const auto& name) { return EditDistance(word, name); });
  if (EditDistance(word, best) <= 1 + word.size() / 5) {
    return absl::StrCat("did you mean '", best, "'?");
  }
  return absl::StrCat("expected one of ", absl::StrJoin(known, ", "));
}

std::string FormatNumber(double value) {
  if (std::abs(value) < 1e15 && value == std::trunc(value)) {
    return absl::StrCat(static_cast<int64_t>(value));
  }
  char text[32];
  return {text, std::to_chars(text, text + sizeof(text), value,
                              std::chars_format::general)
                    .ptr};
}

std::string FormatSeconds(double seconds) {
  if (seconds < 90) return absl::StrFormat("%.0f s", seconds);
  if (seconds < 90 * 60) return absl::StrFormat("%.0f min", seconds / 60);
  return absl::StrFormat("%.1f h", seconds / 3600);
}

std::string Count(int64_t count, std::string_view noun) {
  return absl::StrCat(count, " ", noun, count == 1 ? "" : "s");
}

bool IsPlainName(std::string_view name) {
  return !name.empty() && absl::ascii_isalnum(name[0]) &&
         std::ranges::all_of(name, [](char c) {
           return absl::ascii_isalnum(c) || c == '-' || c == '_' || c == '.';
         });
}

absl::Status CheckName(std::string_view name, std::string_view what) {
  if (name.size() <= 64 && IsPlainName(name)) return absl::OkStatus();
  return BadInput(
      "'", Shorten(Printable(name.substr(0, 300)), 70), "' cannot name ", what,
      "; use up to 64 letters, digits, dots, dashes and underscores");
}

}  // namespace temper
