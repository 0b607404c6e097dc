#include "common/names.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "common/status.h"
#include "common/text.h"

namespace temper {
namespace {

std::string Word(std::string_view name, std::string_view prefix) {
  return absl::AsciiStrToLower(absl::StripPrefix(name, prefix));
}

}  // namespace

std::string Name(v1::Split split) {
  return Word(v1::Split_Name(split), "SPLIT_");
}
std::string Name(v1::RunState state) {
  return Word(v1::RunState_Name(state), "RUN_STATE_");
}
std::string Name(v1::PrState state) {
  return Word(v1::PrState_Name(state), "PR_STATE_");
}
std::string Name(v1::Failure failure) {
  return Word(v1::Failure_Name(failure), "FAILURE_");
}
std::string Name(v1::EventKind kind) {
  return Word(v1::EventKind_Name(kind), "EVENT_KIND_");
}

absl::StatusOr<v1::Split> ParseSplit(std::string_view name) {
  const std::string word =
      absl::StrReplaceAll(absl::AsciiStrToLower(name), {{"-", ""}, {"_", ""}});
  std::vector<std::string> known;
  for (const auto split :
       {v1::SPLIT_PUBLIC, v1::SPLIT_HELDOUT, v1::SPLIT_SEALED}) {
    if (known.emplace_back(Name(split)) == word) return split;
  }
  return BadInput("unknown split '", name, "'; ", Suggest(word, known));
}

std::string_view Explain(v1::Failure failure) {
  switch (failure) {
    case v1::FAILURE_DIVERGED:
      return "training diverged";
    case v1::FAILURE_REFUSED:
      return "the recipe does not suit this model or data";
    case v1::FAILURE_SCORER:
      return "the scorer gave no usable number";
    case v1::FAILURE_WORKER_LOST:
      return "its worker was lost";
    case v1::FAILURE_NO_BASELINE:
      return "the base model could not be measured";
    default:
      return "the runner or its machine failed";
  }
}

std::string ExplainNote(const v1::TaskSpec& task, const std::string& code) {
  const auto found = task.notes().find(code);
  return found == task.notes().end() ? code : found->second;
}

}  // namespace temper
