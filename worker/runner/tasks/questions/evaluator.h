// The campaign's own evaluator. docs/your-data.md describes it for its author.
#pragma once

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "worker/runner/score/quiz/quiz_file.h"
#include "worker/runner/task/task.h"

namespace temper::tasks::questions {

struct Evaluation {
  const score::Quiz& quiz;
  const std::vector<std::string>& replies;
  Path weights;  // A model folder or an adapter.
  bool secret = false;
};

// Runs it in its sandbox, and adds its declared metrics and their per-item
// scores to `result`. If the evaluator itself fails, the outcome gets a reason
// and none of them. An error is the machine's.
absl::Status Evaluate(const task::TaskContext& context,
                      const Evaluation& evaluation, ranks::Collective& ranks,
                      v1::Result& result);

}  // namespace temper::tasks::questions
