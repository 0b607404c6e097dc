// Dividing one file's questions among several splits.
#pragma once

#include <vector>

#include "absl/status/status.h"
#include "worker/runner/splits/quizzes.h"

namespace temper::splits {

// Divides the questions of parts[0] among `parts` by hash, so that the file's
// order does not matter, and a question seldom changes split when the file
// grows. Copies stay together. A question keeps the place that it had in the
// first of `relatives`, and otherwise joins any copy of it that they have.
absl::Status DivideFile(const std::vector<std::string>& parts,
                        const std::vector<Relative>& relatives,
                        Quizzes& quizzes);

}  // namespace temper::splits
