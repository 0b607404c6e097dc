// When two texts say the same.
#pragma once

#include <string>
#include <string_view>

namespace temper {

// Without case, forms of Unicode, spare space, or the stop at its end.
std::string Folded(std::string_view text);

// Whether `reply` has the words of `answer` in a row or, if `alone`, no others.
// Case and punctuation do not count, but for that within a number.
bool Says(std::string_view reply, std::string_view answer, bool alone);

}  // namespace temper
