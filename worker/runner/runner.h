// The runner as a program, apart from main so that tests can add a task.
#pragma once

#include <vector>

#include "worker/tasks/task.h"

namespace temper {

// Parses the command line, carries out one command on a run folder, writes its
// result there, and returns the exit code.
int RunnerMain(int argc, char** argv, const std::vector<KnownTask>& tasks);

}  // namespace temper
