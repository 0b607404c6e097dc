// One record of a user's table, which remembers the fields that were read.
#pragma once

#include <initializer_list>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/json_file.h"

namespace temper::formats {

using FieldNames = std::set<std::string>;

class Record {
 public:
  // `json` and `ignored` must outlive this. On destruction, the fields that
  // hold something and were never taken are added to `ignored`, after `prefix`.
  explicit Record(const Json& json, FieldNames* ignored = nullptr,
                  std::string_view prefix = "")
      : json_(json), ignored_(ignored), prefix_(prefix) {}
  Record(const Record&) = delete;
  ~Record();

  // The value under the first of `keys` that it has, or null.
  const Json& Take(std::initializer_list<std::string_view> keys);

  const Json& json() const { return json_; }
  FieldNames* ignored() const { return ignored_; }

  // "its fields are 'a', 'b'", for a message.
  std::string Describe() const;

 private:
  const Json& json_;
  FieldNames* ignored_;
  std::string_view prefix_;
  std::vector<const Json*> taken_;
};

// Whether `value` is null, blank text, or an empty list or map, in a cell too.
bool IsEmpty(const Json& value);

// Adds `name`, unless `names` is null or already has more than anyone reads.
void NoteIgnored(std::string name, FieldNames* names);

}  // namespace temper::formats
