// A campaign's report, from the facts that facts.h gathers.
#pragma once

#include <string>

#include "common/base/json_file.h"

namespace temper::client {

std::string ReportHtml(const Json& facts);
std::string ReportMarkdown(const Json& facts);

// A line for every PR, ranked or not.
std::string ReportCsv(const Json& facts);

}  // namespace temper::client
