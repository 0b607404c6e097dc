// A campaign's options `columns` and `ignore`: which of a file's headings and
// nested fields are which of Temper's.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/base/json_file.h"
#include "common/formats/record.h"

namespace temper::data {

class ColumnMap {
 public:
  // For the files of `option`, such as "train". `columns` is {ours: theirs}, a
  // list that names the columns of a CSV without a header, or a map of either
  // by option. Theirs is a heading, a dotted path, a column's number from 1, or
  // a list of those.
  static absl::StatusOr<ColumnMap> For(const std::string& option,
                                       const Json& columns, const Json& ignore);

  // Renames the fields that `record` has. Those that a renamed one displaces go
  // in `ignored`, and the paths that were found in `found`.
  Json Apply(Json record, formats::FieldNames* ignored,
             std::set<std::string>* found) const;

  bool empty() const { return sources_.empty() && ignore_.empty(); }

  // Whether it can read a CSV that has no header.
  bool numbers_columns() const;

  // The paths that the user named, each of which should be in some file.
  std::vector<std::string> paths() const;

 private:
  absl::Status Add(const std::string& ours, const Json& theirs);
  void ApplyToTurns(Json& record, std::set<std::string>* found) const;

  std::map<std::string, std::vector<std::string>> sources_;  // By our name.
  bool listed_ = false;  // If so, the names are headings, and need not be ours.
  std::set<std::string> ignore_;
};

}  // namespace temper::data
