// The self-test's results, as JSON and as a table.
#pragma once

#include <string>
#include <string_view>

#include "common/base/json_file.h"
#include "worker/runner/selftest/check.h"

namespace temper::selftest {

// An object for each finding, with its `status`: "passed", "failed" or
// "skipped". An error makes one failed row.
Json RowsOf(std::string_view check, const Findings& findings);

std::string TableHeading();
std::string TableLine(const Json& row);

}  // namespace temper::selftest
