// The Model Context Protocol over standard input and output: JSON-RPC, a
// message to a line. It speaks version 2026-07-28, and the earlier versions
// that begin with `initialize`.
#pragma once

#include <vector>

#include "absl/status/status.h"
#include "client/agent/tools.h"

namespace temper::client {

// Serves until its input ends. Each tool call has its own thread and
// connection, so a wait blocks no other call. Calls have at most a
// submitter's rights. A cancelled call runs to its end, and gets no reply.
absl::Status ServeMcp(const std::vector<Tool>& tools);

}  // namespace temper::client
