// A user's table in any format, as flat records under Temper's field names.
#pragma once

#include <functional>
#include <set>
#include <string>

#include "absl/status/status.h"
#include "common/base/files.h"
#include "common/formats/record.h"
#include "common/formats/records.h"
#include "worker/runner/data/column_map.h"

namespace temper::data {

// What reading some tables came across.
struct Findings {
  formats::FieldNames ignored;
  std::set<std::string> mapped;  // The paths of `columns` that were there.
};

// `line` is the row's number in a Parquet file.
using TakeRow =
    std::function<absl::Status(formats::Record& record, int64_t line)>;

// Streams JSON Lines, JSON, CSV or Parquet. SQuAD's nested lists give a record
// for each question. INVALID_ARGUMENT starts with the file's name and the line.
absl::Status ReadTable(const Path& path, const formats::Columns& columns,
                       const ColumnMap& map, Findings& findings,
                       const TakeRow& take);

}  // namespace temper::data
