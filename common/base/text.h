// Sanitizing users' text for display, and small pieces of messages.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace temper {

bool IsUtf8(std::string_view text);

// `text` as valid UTF-8 on one line, with no terminal control characters.
std::string Printable(std::string_view text);

// The same, keeping line breaks.
std::string PrintableLines(std::string_view text);

// How many terminal columns printable `text` takes.
int DisplayWidth(std::string_view text);

// Printable `text` in at most `width` columns, with an ellipsis if it was cut.
std::string Shorten(std::string_view text, int width);

// The end of a message about an unknown `word`: "did you mean 'x'?" if one of
// `known` is close, or else a list of them all.
std::string Suggest(std::string_view word,
                    const std::vector<std::string>& known);

// The shortest text that parses back to `value`.
std::string FormatNumber(double value);

// Roughly, in one unit: "40 s", "12 min", "3.5 h".
std::string FormatSeconds(double seconds);

// "1 run", "3 runs".
std::string Count(int64_t count, std::string_view noun);

// Whether `name` is letters, digits, dots, dashes and underscores, and starts
// with a letter or digit.
bool IsPlainName(std::string_view name);

// The same, up to 64 long. INVALID_ARGUMENT says that it cannot name `what`.
absl::Status CheckName(std::string_view name, std::string_view what);

}  // namespace temper
