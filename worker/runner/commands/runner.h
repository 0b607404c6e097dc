// The runner as a program, apart from main so that tests can add a task.
#pragma once

#include <vector>

#include "worker/runner/task/task.h"

namespace temper::commands {

// Parses the command line, carries out one command on a run folder, writes its
// result there, and returns the exit code.
int RunnerMain(int argc, char** argv,
               const std::vector<task::KnownTask>& tasks);

}  // namespace temper::commands
