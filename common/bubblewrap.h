// The walls of the sandbox, which are the same whatever runs in it.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/files.h"

namespace temper {

// The start of a command that runs a program as nobody, with no network, no
// environment, and nothing of this machine in view but the system's programs
// and libraries. More binds, "--" and the program follow. Start it with a bare
// environment, since the sandbox's first process keeps bubblewrap's.
// FAILED_PRECONDITION, with the cause, if no bubblewrap works here.
absl::StatusOr<std::vector<std::string>> SandboxWalls();

// The folders of this machine that those walls show.
const std::vector<Path>& SystemFolders();

}  // namespace temper
