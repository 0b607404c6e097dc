// CSV: RFC 4180, plus the deviations that spreadsheets make.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace temper::formats {

struct CsvRow {
  int line = 0;  // Where it starts, from 1.
  // Without surrounding space, and without the empty ones at its end.
  std::vector<std::string> cells;
  size_t width = 0;  // The cell count, including trailing empty cells.
};

// `text` is as DecodeText gives it. Blank rows are left out. INVALID_ARGUMENT,
// starting with the line's number, for a quote that never closes.
absl::StatusOr<std::vector<CsvRow>> ParseCsv(std::string_view text,
                                             char delimiter);

// A CSV line, escaped so that no spreadsheet runs a cell as a formula.
std::string CsvLine(const std::vector<std::string>& cells);

}  // namespace temper::formats
