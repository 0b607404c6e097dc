// Temper's version, and which versions work together.
#pragma once

#include <string_view>

namespace temper::api {

// The gRPC metadata in which a coordinator gives its version.
inline constexpr const char* kVersionHeader = "temper-version";

// The version of this build.
std::string_view Version();

// Whether `other` differs from this version only in the patch number. An empty
// version is accepted.
bool IsSameRelease(std::string_view other);

}  // namespace temper::api
