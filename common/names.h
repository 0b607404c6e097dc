// The protos' enums in the words that users see.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "temper/v1/resources.pb.h"

namespace temper {

// Lower case, without the enum's prefix: "heldout", "worker_lost".
std::string Name(v1::Split split);
std::string Name(v1::RunState state);
std::string Name(v1::PrState state);
std::string Name(v1::Failure failure);
std::string Name(v1::EventKind kind);

absl::StatusOr<v1::Split> ParseSplit(std::string_view name);

// What a failure code means, in words that tell nothing else about the run.
std::string_view Explain(v1::Failure failure);

// A note's text, or its code if the task does not list it.
std::string ExplainNote(const v1::TaskSpec& task, const std::string& code);

inline bool IsActive(const v1::Run& run) {
  return run.state() == v1::RUN_STATE_QUEUED ||
         run.state() == v1::RUN_STATE_RUNNING;
}

inline bool IsActive(const v1::Pr& pr) {
  return pr.state() == v1::PR_STATE_QUEUED ||
         pr.state() == v1::PR_STATE_RUNNING;
}

}  // namespace temper
