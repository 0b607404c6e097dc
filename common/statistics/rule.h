// A registered hypothesis, held against its evidence.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "temper/v1/run.pb.h"
#include "temper/v1/study.pb.h"
#include "temper/v1/task.pb.h"

namespace temper {

// (name, condition), with "confirm" and "falsify" last.
std::vector<std::pair<std::string, std::string>> AllTests(
    const v1::Hypothesis& h);

// INVALID_ARGUMENT unless every condition parses and names only earlier tests,
// the arms, and the task's metrics or `score`.
absl::Status CheckRule(const v1::Hypothesis& h, const v1::TaskSpec& task);

// By arm, each seed's outcome. One that has yet to count is left empty.
using Evidence = std::map<std::string, std::vector<v1::Outcome>>;

struct Reading {
  struct Arm {
    int counted = 0;
    int converged = 0;
  };
  // One comparison.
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
  // Whether every bar that kept it from CONFIRM is met by some seeds and missed
  // by others.
  bool trainability_limited = false;
  // Whether a seed lacks a metric that a bar needs. Leaving that seed out would
  // choose the evidence, so nothing is decided.
  bool unmeasured = false;
  std::map<std::string, Arm> arms;
  // Empty while it is incomplete: a look at some seeds would invite stopping.
  std::vector<Bar> bars;
  std::map<std::string, bool> tests;  // With "confirm" and "falsify".
};

// The rule must have passed CheckRule. A seed that failed by its recipe's fault
// counts as CountedMetric says.
Reading ReadRule(const v1::Hypothesis& h, const v1::TaskSpec& task,
                 const Evidence& evidence);

}  // namespace temper
