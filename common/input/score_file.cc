#include "common/input/score_file.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/input/csv.h"
#include "common/input/fence.h"
#include "common/json_file.h"
#include "common/status.h"
#include "common/text.h"

namespace temper {
namespace {

constexpr size_t kNone = std::string::npos;
constexpr size_t kMostTitleRows = 20;

struct Row {
  int line;
  std::string id;
  std::string score;
};

struct Rows {
  std::vector<Row> rows;
  bool decimal_comma = false;  // Whether "1,234" is known to be under 2.
};

std::string Quoted(std::string_view text) {
  return absl::StrCat("'", Shorten(Printable(text.substr(0, 200)), 40), "'");
}

// Whether the mark in it could mark either thousands or decimals.
bool IsAmbiguous(std::string_view text, char mark = ',') {
  text = absl::StripPrefix(text, "-");
  const size_t comma = text.find(mark);
  return comma >= 1 && comma <= 3 && text[0] != '0' &&
         text.size() == comma + 4 &&
         text.find_first_not_of("0123456789", comma + 1) == kNone;
}

std::optional<double> ReadScore(std::string_view written) {
  std::string text =
      absl::StrReplaceAll(absl::AsciiStrToLower(written),
                          {{"−", "-"}, {" %", "%"}, {"\u202f", ""}});
  if (text == "true" || text == "false") return text == "true" ? 1 : 0;
  const bool percent = text.ends_with('%');
  if (percent) text.pop_back();
  // With both marks, the later one is the decimal mark.
  const bool comma_last = text.rfind(',') + 1 > text.rfind('.') + 1;
  text = comma_last ? absl::StrReplaceAll(text, {{".", ""}, {",", "."}})
                    : absl::StrReplaceAll(text, {{",", ""}});
  double value = 0;
  if (absl::StrContains(text, 'x') || !absl::SimpleAtod(text, &value) ||
      !(std::abs(value) < 1e100)) {
    return std::nullopt;
  }
  return percent ? value / 100 : value;
}

size_t Column(const CsvRow& row, std::string_view heading) {
  const auto found =
      std::ranges::find_if(row.cells, [&](const std::string& cell) {
        return absl::EqualsIgnoreCase(cell, heading);
      });
  return found == row.cells.end() ? kNone : found - row.cells.begin();
}

// The rows after `first` that have no more than `width` cells.
absl::StatusOr<Rows> Pick(const std::vector<CsvRow>& table, size_t first,
                          size_t id, size_t score, size_t width,
                          char delimiter) {
  Rows picked{.decimal_comma = delimiter == ';'};
  for (size_t i = first; i < table.size(); ++i) {
    std::vector<std::string> cells = table[i].cells;
    if (cells.size() > width) {
      return BadInput(table[i].line, ": has ", cells.size(),
                      " cells, and the header ", width,
                      "; quote a value that has a '", std::string(1, delimiter),
                      "'");
    }
    cells.resize(width);
    picked.rows.push_back({table[i].line, cells[id], cells[score]});
  }
  return picked;
}

absl::StatusOr<Rows> FromCsv(std::string_view text) {
  std::optional<absl::StatusOr<Rows>> unnamed;
  for (const char delimiter : {'\t', ';', ',', '|'}) {
    const auto table = ParseCsv(text, delimiter);
    if (!table.ok()) {
      if (!unnamed && absl::StrContains(text.substr(0, 2000), delimiter)) {
        unnamed = table.status();
      }
      continue;
    }
    for (size_t i = 0; i < std::min(table->size(), kMostTitleRows); ++i) {
      const CsvRow& header = (*table)[i];
      const size_t id = Column(header, "id");
      const size_t score = Column(header, "score");
      if (id == kNone || score == kNone) continue;
      if (std::ranges::count_if(header.cells, [](const auto& cell) {
            return absl::EqualsIgnoreCase(cell, "score");
          }) > 1) {
        return BadInput(header.line, ": two columns are headed score");
      }
      return Pick(*table, i + 1, id, score, header.cells.size(), delimiter);
    }
    // Two columns can only be these two, with other headings or none.
    if (!unnamed && table->size() > 1 && table->front().cells.size() == 2 &&
        table->back().cells.size() == 2) {
      unnamed = Pick(*table, ReadScore(table->front().cells[1]) ? 0 : 1, 0, 1,
                     2, delimiter);
    }
  }
  return unnamed.value_or(
      BadInput("1: expected a header with the columns id and score"));
}

std::string Cell(const Json& object, std::string_view key) {
  for (const auto& [name, value] : object.items()) {
    if (!absl::EqualsIgnoreCase(absl::StripAsciiWhitespace(name), key) ||
        value.is_null()) {
      continue;
    }
    if (value.is_structured()) return "";
    if (value.is_number_float()) return FormatNumber(value.get<double>());
    return value.is_string() ? std::string(absl::StripAsciiWhitespace(
                                   value.get<std::string>()))
                             : DumpJson(value);
  }
  return "";
}

bool IsRemark(std::string_view line) {
  line = absl::StripAsciiWhitespace(line);
  return line.empty() || line.starts_with('#') || line.starts_with("//");
}

// Its rows are numbered by their places in the list.
absl::StatusOr<Rows> FromJsonList(std::string_view text) {
  const Json list = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (!list.is_array()) return BadInput("1: not a valid JSON list");
  Rows read;
  for (const Json& object : list) {
    read.rows.push_back({static_cast<int>(read.rows.size()) + 1,
                         Cell(object, "id"), Cell(object, "score")});
  }
  return read;
}

absl::StatusOr<Rows> FromJsonLines(std::string_view text) {
  Rows read;
  int number = 0;
  for (const std::string_view line : absl::StrSplit(text, '\n')) {
    ++number;
    if (IsRemark(line)) continue;
    ASSIGN_OR_RETURN(const Json object,
                     ParseJsonObject(line, absl::StrCat(number)));
    read.rows.push_back({number, Cell(object, "id"), Cell(object, "score")});
  }
  return read;
}

absl::StatusOr<std::map<std::string, double>> Parse(std::string_view text) {
  char start = 0;
  for (const std::string_view line : absl::StrSplit(text, '\n')) {
    if (IsRemark(line)) continue;
    start = absl::StripAsciiWhitespace(line)[0];
    break;
  }
  if (start == 0) return BadInput("1: the file is empty");
  ASSIGN_OR_RETURN(Rows read, start == '{'   ? FromJsonLines(text)
                              : start == '[' ? FromJsonList(text)
                                             : FromCsv(text));
  const bool has_commas = std::ranges::any_of(read.rows, [](const Row& row) {
    return absl::StrContains(row.score, ',') &&
           !absl::StrContains(row.score, '.') && !IsAmbiguous(row.score);
  });
  std::map<std::string, double> scores;
  for (const auto& [line, id, written] : read.rows) {
    if (id.empty()) return BadInput(line, ": there is no id");
    if (written.empty()) {
      return BadInput(line, ": ", Quoted(id), " has no score");
    }
    if (has_commas ? IsAmbiguous(written, '.')
                   : IsAmbiguous(written) && !read.decimal_comma) {
      return BadInput(
          line, ": the mark in ", Quoted(written),
          " could be for thousands or decimals; write every score alike");
    }
    const auto score = ReadScore(written);
    if (!score) {
      return BadInput(line, ": the score ", Quoted(written),
                      " is not a finite number");
    }
    if (!scores.emplace(id, *score).second) {
      return BadInput(line, ": the id ", Quoted(id), " is also on line ",
                      std::ranges::find(read.rows, id, &Row::id)->line);
    }
  }
  if (scores.empty()) return BadInput("1: there are no rows");
  return scores;
}

}  // namespace

absl::StatusOr<std::map<std::string, double>> ParseScoreFile(
    std::string_view name, std::string_view bytes) {
  if (bytes.starts_with("PK\3\4")) {
    return BadInput(name, " is a workbook; save it as CSV");
  }
  ASSIGN_OR_RETURN(const std::string text, Annotate(DecodeText(bytes), name));
  auto scores = Parse(WithoutFence(text));
  if (scores.ok()) return scores;
  return BadInput(name, ":", scores.status().message());
}

}  // namespace temper
