#include "common/api/names.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace temper::api {
namespace {

std::string Word(std::string_view name, std::string_view prefix) {
  return absl::AsciiStrToLower(absl::StripPrefix(name, prefix));
}

template <typename Enum>
absl::StatusOr<Enum> Parse(std::string_view name, const char* what, Enum last) {
  const auto bare = [](std::string_view word) {
    return absl::StrReplaceAll(absl::AsciiStrToLower(word),
                               {{"-", ""}, {"_", ""}, {" ", ""}});
  };
  std::vector<std::string> known;
  for (int number = 1; number <= last; ++number) {
    const auto value = static_cast<Enum>(number);
    if (bare(known.emplace_back(Name(value))) == bare(name)) return value;
  }
  return BadInput("unknown ", what, " '", name, "'; ", Suggest(name, known));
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

std::string Name(v1::Origin origin) {
  return origin == v1::ORIGIN_UNSPECIFIED
             ? "submitted"
             : Word(v1::Origin_Name(origin), "ORIGIN_");
}
std::string Name(v1::Role role) {
  return absl::StrReplaceAll(Word(v1::Role_Name(role), "ROLE_"), {{"_", "-"}});
}

absl::StatusOr<v1::Split> ParseSplit(std::string_view name) {
  return Parse(name, "split", v1::Split_MAX);
}
absl::StatusOr<v1::Role> ParseRole(std::string_view name) {
  return Parse(name, "role", v1::Role_MAX);
}

std::optional<double> CountedScore(const v1::TaskSpec& task,
                                   const v1::Outcome& outcome) {
  if (outcome.has_score()) return outcome.score();
  if (IsRecipeFault(outcome.failure()) && task.has_failure_score()) {
    return task.failure_score();
  }
  return std::nullopt;
}

std::optional<double> CountedMetric(const v1::TaskSpec& task,
                                    const v1::Outcome& outcome,
                                    const std::string& metric) {
  if (outcome.metrics().contains(metric) && outcome.has_score()) {
    return outcome.metrics().at(metric);
  }
  const bool plotted = !task.lower_is_better() &&
                       (metric == task.plot_x() || metric == task.plot_y());
  const auto score = CountedScore(task, outcome);
  if (metric == "score") return score;
  if (plotted && score && !outcome.has_score()) return 0;
  return std::nullopt;
}

std::string_view Explain(v1::Failure failure) {
  switch (failure) {
    case v1::FAILURE_DIVERGED:
      return "training diverged";
    case v1::FAILURE_REFUSED:
      return "the recipe does not suit this model or data";
    case v1::FAILURE_TIME_LIMIT:
      return "it outlasted the campaign's time limit";
    case v1::FAILURE_TRAINER:
      return "its own trainer failed, broke a limit, or left unusable weights";
    case v1::FAILURE_FORFEITED:
      return "an admin gave up on a run that could not be done";
    case v1::FAILURE_STALLED:
      return "in every attempt, a training step took too long";
    case v1::FAILURE_OVER_QUOTA:
      return "its author's quota of compute was used up";
    case v1::FAILURE_DEADLINE:
      return "it would have made the final miss the deadline";
    case v1::FAILURE_PRUNED:
      return "early signs left it no real chance; `temper retry` runs it in "
             "full";
    case v1::FAILURE_OUTDATED:
      return "an older Temper scored its campaign; `temper campaign clone` "
             "rescores that";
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
  if (code == kPlainOperations) {
    return "a fast GPU operation was left out, so the run was slower; run "
           "`temper doctor` on its worker";
  }
  const auto found = task.notes().find(code);
  return found == task.notes().end() ? code : found->second;
}

}  // namespace temper::api
