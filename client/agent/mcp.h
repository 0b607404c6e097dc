// The Model Context Protocol over standard input and output: JSON-RPC, a
// message to a line.
#pragma once

#include <vector>

#include "absl/status/status.h"
#include "client/agent/tools.h"

namespace temper {

// Answers until its input ends. Each tool call has a thread and a connection of
// its own, with no more than a submitter's rights, so a wait holds up nothing.
absl::Status ServeMcp(const std::vector<Tool>& tools);

}  // namespace temper
