// Runs a program in its sandbox, and holds it to its limits.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "common/base/files.h"
#include "common/base/progress.h"
#include "worker/runner/sandbox/view.h"

namespace temper::sandbox {

// An error that is the program's fault, and not the machine's. The message
// continues a sentence: "exited with code 1".
absl::Status ProgramError(std::string_view message);
bool IsProgramError(const absl::Status& status);

struct Supervision {
  absl::Duration time_limit;
  Path folder;        // Made, and removed at the end.
  std::string stage;  // In progress reports.
  ProgressFn progress;
};

// Copies what the program prints to our log, and then calls `take` on its
// output folder, which has only plain files. By then none of its processes
// remains.
absl::Status RunInSandbox(const Order& order, const Supervision& supervision,
                          const std::function<absl::Status(const Path&)>& take);

}  // namespace temper::sandbox
