// A comparison of two PRs or two files, for a terminal.
#pragma once

#include <string>

#include "temper/v1/board.pb.h"

namespace temper::client {

// `a` and `b` name the two sides.
std::string ComparisonText(const v1::Comparison& c, const std::string& a,
                           const std::string& b);

}  // namespace temper::client
