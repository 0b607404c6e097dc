// Temper's version, and which versions work together.
#pragma once

#include <string_view>

namespace temper {

// The gRPC metadata in which a coordinator gives its version.
inline constexpr const char* kVersionHeader = "temper-version";

// The version of this build.
std::string_view Version();

// Whether `other` differs from it in no more than the last number. A program
// that does not say is taken on trust.
bool IsSameRelease(std::string_view other);

}  // namespace temper
