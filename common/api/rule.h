// Evaluates a registered hypothesis on its runs.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "temper/v1/run.pb.h"
#include "temper/v1/study.pb.h"
#include "temper/v1/task.pb.h"

namespace temper::api {

// (name, condition), with "confirm" and "falsify" last.
std::vector<std::pair<std::string, std::string>> AllTests(
    const v1::Hypothesis& h);

// INVALID_ARGUMENT unless every condition parses and names only earlier tests,
// the arms, and the task's metrics or `score`.
absl::Status CheckRule(const v1::Hypothesis& h, const v1::TaskSpec& task);

// Each seed's outcome, by arm. Empty for a seed that has no result yet.
using Evidence = std::map<std::string, std::vector<v1::Outcome>>;

struct RuleResult {
  struct Arm {
    int counted = 0;
    int converged = 0;
  };
  // One comparison in a condition, such as `tuned.score > 0.5`.
  struct Bar {
    std::string test;  // Whose condition it is in.
    std::string text;
    double left = 0;
    std::string relation;
    double right = 0;
    bool met = false;
    int seeds_met = 0;  // How many seeds would meet it alone.
    std::vector<std::string> arms;
  };

  // CONFIRM, FALSIFY, INCONCLUSIVE, or INCOMPLETE until every seed counts.
  std::string verdict;
  // Whether every comparison that prevented CONFIRM is met by some seeds and
  // missed by others.
  bool trainability_limited = false;
  // Whether a seed lacks a metric that a comparison needs. Dropping that seed
  // would bias the result, so the verdict is INCONCLUSIVE.
  bool unmeasured = false;
  std::map<std::string, Arm> arms;
  // Empty until every seed has a result, to discourage optional stopping.
  std::vector<Bar> bars;
  std::map<std::string, bool> tests;  // With "confirm" and "falsify".
};

// The rule must have passed CheckRule. A seed that failed by its recipe's fault
// counts as CountedMetric says.
RuleResult EvaluateRule(const v1::Hypothesis& h, const v1::TaskSpec& task,
                        const Evidence& evidence);

}  // namespace temper::api
