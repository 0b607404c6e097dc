// The bubblewrap command that isolates a sandbox, whatever runs in it.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/base/files.h"

namespace temper::run {

// The start of a command that runs a program as user nobody, with no network,
// no environment, and no host files but the system's programs and libraries.
// The caller appends more binds, "--" and the program. Start it with an empty
// environment, since the sandbox's first process inherits bubblewrap's.
// FAILED_PRECONDITION, with the cause, if no bubblewrap works here.
absl::StatusOr<std::vector<std::string>> SandboxCommand();

// The host folders that are visible inside the sandbox.
const std::vector<Path>& SystemFolders();

}  // namespace temper::run
