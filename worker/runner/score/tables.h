// The tables that a public run shows.
#pragma once

#include <string>
#include <vector>

#include "temper/v1/run.pb.h"

namespace temper::score {

inline v1::Detail::Table& AddTable(v1::Detail& detail, const std::string& name,
                                   const std::string& title,
                                   const std::vector<std::string>& columns) {
  v1::Detail::Table& table = *detail.add_tables();
  table.set_name(name);
  table.set_title(title);
  table.mutable_columns()->Assign(columns.begin(), columns.end());
  return table;
}

// Rows beyond the first `most` are counted but not stored.
inline void AddRow(v1::Detail::Table& table,
                   const std::vector<std::string>& cells, int most = 1000) {
  table.set_total(table.total() + 1);
  if (table.rows_size() < most) {
    table.add_rows()->mutable_cells()->Assign(cells.begin(), cells.end());
  }
}

}  // namespace temper::score
