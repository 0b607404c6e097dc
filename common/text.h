// Users' text: reading it as they saved it, and showing it harmlessly.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace temper {

// Converts a file's bytes to UTF-8 with \n line ends and no byte-order mark.
// Takes UTF-8, UTF-16 and Windows-1252. INVALID_ARGUMENT for binary data.
absl::StatusOr<std::string> DecodeText(std::string_view bytes);

// The parts of DecodeText, for text that is read in pieces. WideEncoding names
// the UTF-16 that a file starts in, or is null.
bool IsUtf8(std::string_view text);
const char* WideEncoding(std::string_view start);
absl::StatusOr<std::string> ConvertText(std::string bytes,
                                        const char* encoding);

// `text` as valid UTF-8 on one line, with nothing that a terminal would obey.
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

// The shortest text that reads back as `value`.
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
