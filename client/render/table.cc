#include "client/render/table.h"

#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "client/render/live.h"
#include "common/base/text.h"

namespace temper::client {

Table::Table(const std::vector<std::string>& headings) {
  std::vector<std::string> cells;
  for (std::string_view heading : headings) {
    right_.push_back(absl::ConsumePrefix(&heading, ">"));
    cells.emplace_back(heading);
  }
  if (!std::ranges::all_of(cells, &std::string::empty)) Add(std::move(cells));
}

void Table::Add(std::vector<std::string> cells) {
  cells.resize(right_.size());
  for (std::string& cell : cells) cell = Printable(cell);
  rows_.push_back(std::move(cells));
}

std::string Table::Render(int indent) const {
  constexpr int kGap = 2;
  constexpr int kNarrowest = 16;
  std::vector<int> widths(right_.size());
  int total = indent - kGap;
  for (size_t column = 0; column < widths.size(); ++column) {
    for (const auto& row : rows_) {
      widths[column] = std::max(widths[column], DisplayWidth(row[column]));
    }
    if (widths[column] > 0) total += widths[column] + kGap;
  }
  for (const int room = TerminalSize(STDOUT_FILENO).columns; total > room;
       --total) {
    int& widest = *std::ranges::max_element(widths);
    if (widest <= kNarrowest) break;
    --widest;
  }
  std::string text;
  for (const auto& row : rows_) {
    std::string line(indent, ' ');
    for (size_t column = 0; column < widths.size(); ++column) {
      if (widths[column] == 0) continue;
      const std::string cell = Shorten(row[column], widths[column]);
      const std::string padding(widths[column] - DisplayWidth(cell), ' ');
      line += right_[column] ? padding + cell : cell + padding;
      line.append(kGap, ' ');
    }
    text.append(absl::StripTrailingAsciiWhitespace(line)).push_back('\n');
  }
  return text;
}

std::string FormatMetric(double value) {
  if (std::abs(value) >= 1e6) return absl::StrFormat("%.3g", value);
  if (std::abs(value) >= 1e3) return absl::StrFormat("%.0f", value);
  return absl::StrFormat("%.3f", std::abs(value) < 5e-4 ? 0 : value);
}

}  // namespace temper::client
