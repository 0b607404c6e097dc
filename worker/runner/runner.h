// The runner as a program, apart from main so that tests can add a task.
#pragma once

#include <vector>

#include "worker/runner/tasks/shared/task.h"

namespace temper::runner {

// Parses the command line, carries out one command on a run folder, writes its
// result there, and returns the exit code.
int RunnerMain(int argc, char** argv,
               const std::vector<tasks::KnownTask>& tasks);

}  // namespace temper::runner
