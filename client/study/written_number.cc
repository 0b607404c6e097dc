#include "client/study/written_number.h"

#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"

namespace temper::client {

bool HasAmbiguousMark(std::string_view text, char mark) {
  text = absl::StripPrefix(text, "-");
  const size_t comma = text.find(mark);
  return comma >= 1 && comma <= 3 && text[0] != '0' &&
         text.size() == comma + 4 &&
         text.find_first_not_of("0123456789", comma + 1) == std::string::npos;
}

std::optional<double> ReadWrittenNumber(std::string_view written) {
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

}  // namespace temper::client
