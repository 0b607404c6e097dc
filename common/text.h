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

}  // namespace temper
