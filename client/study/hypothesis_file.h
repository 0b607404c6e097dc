// Reading a hypothesis. docs/results.md is the reference.
#pragma once

#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "temper/v1/study.pb.h"
#include "temper/v1/task.pb.h"

namespace temper::client {

struct HypothesisFile {
  v1::Hypothesis hypothesis;
  // The recipe file of each arm that is given as one. Such an arm has neither a
  // PR nor a hash yet.
  std::map<std::string, std::string> recipes;
};

// INVALID_ARGUMENT unless it is a whole rule about the metrics of `task`.
absl::StatusOr<HypothesisFile> ParseHypothesis(const v1::InputFile& file,
                                               const v1::TaskSpec& task);

}  // namespace temper::client
