#include "coordinator/web/abridge.h"

#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"

namespace temper::coordinator {
namespace {

constexpr size_t kMostValueBytes = 4 << 10;
// An object with more members than any record has is a map of a user's keys.
constexpr size_t kMostFields = 64;

// Roughly, and without counting far beyond the limit.
size_t BytesOf(const Json& value) {
  if (value.is_string()) return value.get_ref<const std::string&>().size() + 3;
  if (!value.is_structured()) return 4;
  size_t bytes = 0;
  for (auto at = value.begin(); at != value.end() && bytes <= kMostValueBytes;
       ++at) {
    bytes += (value.is_object() ? at.key().size() : 0) + BytesOf(*at);
  }
  return bytes;
}

void CutText(std::string& text) {
  size_t end = kMostValueBytes / 4;
  while (end > 0 && (text[end] & 0xC0) == 0x80) --end;  // Within a character.
  text.resize(end);
  text += "…";
}

void Abridge(Json& value, const std::string& path,
             std::vector<std::string>& abridged) {
  if (BytesOf(value) <= kMostValueBytes) return;
  if ((value.is_object() && value.size() <= kMostFields) ||
      (value.is_array() && value.front().is_object())) {
    for (const auto& member : value.items()) {
      Abridge(member.value(),
              absl::StrCat(path, path.empty() ? "" : ".", member.key()),
              abridged);
    }
    return;
  }
  abridged.push_back(path);
  if (value.is_string()) {
    CutText(value.get_ref<std::string&>());
  } else {
    value.clear();
  }
}

}  // namespace

Json Abridged(Json record) {
  std::vector<std::string> abridged;
  Abridge(record, "", abridged);
  if (!abridged.empty()) record["abridged"] = abridged;
  return record;
}

Json AbridgedList(Json list) {
  for (Json& record : list) record = Abridged(std::move(record));
  return list;
}

}  // namespace temper::coordinator
