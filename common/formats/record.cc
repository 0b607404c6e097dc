#include "common/formats/record.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "common/formats/records.h"

namespace temper::formats {

Record::~Record() {
  if (ignored_ == nullptr || !json_.is_object()) return;
  for (const auto& [key, value] : json_.get_ref<const Json::object_t&>()) {
    if (std::ranges::count(taken_, &value) == 0 && !IsEmpty(value)) {
      NoteIgnored(absl::StrCat(prefix_, key), ignored_);
    }
  }
}

const Json& Record::Take(std::initializer_list<std::string_view> keys) {
  const Json& value = FirstOf(json_, keys);
  if (!value.is_null()) taken_.push_back(&value);
  return value;
}

std::string Record::Describe() const {
  std::vector<std::string> keys;
  for (const auto& [key, value] : json_.items()) keys.push_back(key);
  return "its fields are " + QuotedList(keys);
}

bool IsEmpty(const Json& value) {
  if (!value.is_string()) return value.empty();
  const std::string_view text =
      absl::StripAsciiWhitespace(value.get_ref<const std::string&>());
  return text.empty() || text == "[]";
}

void NoteIgnored(std::string name, FieldNames* names) {
  constexpr size_t kMostNames = 200;
  if (names != nullptr && names->size() < kMostNames) {
    names->insert(std::move(name));
  }
}

}  // namespace temper::formats
