// The self-test's results, as JSON and as a table.
#pragma once

#include <string>
#include <string_view>

#include "common/json_file.h"
#include "worker/selftest/check.h"

namespace temper {

// An object for each finding, with its `status`: "passed", "failed" or
// "skipped". An error makes one failed row.
Json RowsOf(std::string_view check, const Findings& findings);

std::string TableHeading();
std::string TableLine(const Json& row);

}  // namespace temper
