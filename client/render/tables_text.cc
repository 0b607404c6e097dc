#include "client/render/tables_text.h"

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "client/render/table.h"
#include "common/base/text.h"

namespace temper::client {
namespace {

constexpr int kRowsOfText = 6;
constexpr int kWidestCell = 20;

bool IsCompact(const v1::Detail::Table& table) {
  return std::ranges::all_of(table.rows(), [](const v1::Detail::Texts& row) {
    return std::ranges::all_of(row.cells(), [](const std::string& cell) {
      return DisplayWidth(cell) <= kWidestCell;
    });
  });
}

// A model's empty reply is a result, and must not look like a missing one.
std::vector<std::string> CellsOf(const v1::Detail::Texts& row) {
  std::vector<std::string> cells(row.cells().begin(), row.cells().end());
  for (std::string& cell : cells) {
    if (absl::StripAsciiWhitespace(cell).empty()) cell = "(empty)";
  }
  return cells;
}

}  // namespace

std::string TablesText(const v1::Detail& detail) {
  std::string text;
  for (const v1::Detail::Table& table : detail.tables()) {
    const bool compact = IsCompact(table);
    const int shown =
        compact ? table.rows_size() : std::min(table.rows_size(), kRowsOfText);
    absl::StrAppend(
        &text, "\n", Printable(table.title()),
        table.total() == 0 ? ": none"
        : shown < table.total()
            ? absl::StrCat(": ", table.total(), ", of which the first ", shown)
            : ": " + temper::Count(table.total(), "row"),
        "\n");
    if (shown == 0) continue;
    Table lines(
        compact ? std::vector(table.columns().begin(), table.columns().end())
                : std::vector<std::string>(2));
    for (int i = 0; i < shown; ++i) {
      const std::vector<std::string> cells = CellsOf(table.rows(i));
      if (compact) lines.Add(cells);
      for (int j = 0;
           !compact && j < std::min<int>(cells.size(), table.columns_size());
           ++j) {
        lines.Add({(j == 0 ? "" : "  ") + table.columns(j), cells[j]});
      }
    }
    text += lines.Render(2);
  }
  return text;
}

}  // namespace temper::client
