#include "common/formats/csv.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace temper::formats {
namespace {

// Takes one cell off `text`, up to its delimiter or the end of its line.
std::optional<std::string> TakeCell(std::string_view& text, char delimiter) {
  std::string cell;
  while (absl::ConsumePrefix(&text, " ")) {
  }
  const std::string_view written = text;
  // Two quotes in a row close the cell and open it again, and stand for one.
  for (bool first = true; absl::ConsumePrefix(&text, "\""); first = false) {
    const size_t close = text.find('"');
    if (close == std::string_view::npos) return std::nullopt;
    absl::StrAppend(&cell, first ? "" : "\"", text.substr(0, close));
    text.remove_prefix(close + 1);
  }
  const size_t end =
      std::min(text.find_first_of(std::string{delimiter, '\n'}), text.size());
  // If text follows the closing quote, the quotes are part of the cell, as in:
  // "Dune" is a novel. If they span lines, a stray quote has swallowed rows.
  if (!absl::StripAsciiWhitespace(text.substr(0, end)).empty()) {
    if (cell.find('\n') != std::string::npos) return std::nullopt;
    cell = written.substr(0, written.size() - text.size());
  }
  cell += text.substr(0, end);
  text.remove_prefix(end);
  return std::string(
      absl::StripAsciiWhitespace(absl::StrReplaceAll(cell, {{"\u00a0", " "}})));
}

}  // namespace

absl::StatusOr<std::vector<CsvRow>> ParseCsv(std::string_view text,
                                             char delimiter) {
  std::vector<CsvRow> rows;
  for (int line = 1; !text.empty();) {
    const std::string_view before = text;
    CsvRow row{.line = line};
    do {
      auto cell = TakeCell(text, delimiter);
      if (!cell) return BadInput(line, ": a quote opens here and never closes");
      row.cells.push_back(*std::move(cell));
    } while (absl::ConsumePrefix(&text, {&delimiter, 1}));
    absl::ConsumePrefix(&text, "\n");
    line +=
        std::ranges::count(before.substr(0, before.size() - text.size()), '\n');
    row.width = row.cells.size();
    while (!row.cells.empty() && row.cells.back().empty()) row.cells.pop_back();
    if (!row.cells.empty()) rows.push_back(std::move(row));
  }
  return rows;
}

std::string CsvLine(const std::vector<std::string>& cells) {
  return absl::StrJoin(cells, ",",
                       [](std::string* out, const std::string& written) {
                         std::string cell = Printable(written);
                         const size_t first = cell.find_first_not_of(' ');
                         double number = 0;
                         if (first != std::string::npos &&
                             std::string_view("=+-@").find(cell[first]) !=
                                 std::string_view::npos &&
                             !absl::SimpleAtod(cell, &number)) {
                           cell.insert(0, "'");
                         }
                         // Some spreadsheets split at semicolons.
                         *out += cell.find_first_of(",;\"") == std::string::npos
                                     ? cell
                                     : absl::StrCat("\"",
                                                    absl::StrReplaceAll(
                                                        cell, {{"\"", "\"\""}}),
                                                    "\"");
                       }) +
         "\r\n";
}

}  // namespace temper::formats
