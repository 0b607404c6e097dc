// Numbers as people and spreadsheets write them.
#pragma once

#include <optional>
#include <string_view>

namespace temper::client {

// Takes either decimal mark, a percentage, and TRUE or FALSE. Nothing unless it
// is finite.
std::optional<double> ReadWrittenNumber(std::string_view written);

// Whether `mark` in `text` could be either a thousands or a decimal separator.
bool HasAmbiguousMark(std::string_view text, char mark = ',');

}  // namespace temper::client
