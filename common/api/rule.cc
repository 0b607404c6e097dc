#include "common/api/rule.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>

#include "common/api/names.h"
#include "common/base/limits.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/stats/condition.h"
#include "common/stats/sample.h"

namespace temper::api {
namespace {

using Kind = stats::Condition::Kind;
using Names = std::vector<std::string>;

constexpr int kMaxArms = 32;
constexpr int kMaxTests = 200;

absl::Status Require(const std::string& name, const Names& known,
                     const char* what) {
  if (std::ranges::count(known, name) > 0) return absl::OkStatus();
  return BadInput("there is no ", what, " '", name, "'",
                  known.empty() ? "" : "; " + Suggest(name, known));
}

struct Scope {
  Names arms;  // If empty, metrics stand alone.
  Names metrics;
  Names tests;
};

absl::Status Check(const stats::Condition& condition, const Scope& scope) {
  if (condition.kind == Kind::kTest) {
    return Require(condition.text, scope.tests, "earlier test");
  }
  for (const stats::Condition& part : condition.parts) {
    RETURN_IF_ERROR(Check(part, scope));
  }
  for (const auto* side : {&condition.left, &condition.right}) {
    for (const stats::Term& term : *side) {
      if (term.metric.empty()) continue;
      if (term.arm.empty() && !scope.arms.empty()) {
        return BadInput("say whose ", term.metric, ", as in ", scope.arms[0],
                        ".", term.metric);
      }
      if (!term.arm.empty()) {
        RETURN_IF_ERROR(Require(term.arm, scope.arms, "arm"));
      }
      RETURN_IF_ERROR(Require(term.metric, scope.metrics, "metric"));
    }
  }
  return absl::OkStatus();
}

absl::Status Check(const std::string& name, const std::string& text,
                   const Scope& scope) {
  ASSIGN_OR_RETURN(const stats::Condition condition,
                   Annotate(stats::ParseCondition(text), name));
  return Annotate(Check(condition, scope), name);
}

absl::Status AddName(const std::string& name, Names& names) {
  if (!stats::IsConditionName(name)) {
    return BadInput(
        "'", Shorten(Printable(name), 70),
        "' cannot name an arm or a test; use letters, digits and underscores");
  }
  if (std::ranges::count(names, name) > 0) {
    return BadInput("the name '", name, "' is taken");
  }
  names.push_back(name);
  return absl::OkStatus();
}

using Lookup = std::function<double(const stats::Term&)>;

double Total(const std::vector<stats::Term>& terms, const Lookup& value) {
  double total = 0;
  for (const stats::Term& term : terms) {
    total += term.factor * (term.metric.empty() ? 1 : value(term));
  }
  return total;
}

bool Meets(const stats::Condition& bar, const Lookup& value) {
  const double gap = (Total(bar.left, value) - Total(bar.right, value)) *
                     (bar.relation[0] == '<' ? -1 : 1);
  // A tolerance for rounding, so that 0.9 x 0.3 equals 0.27.
  constexpr double kTolerance = 1e-9;
  return bar.relation.ends_with('=') ? gap >= -kTolerance : gap > kTolerance;
}

// A condition's value, and whether it rests only on comparisons that some seeds
// meet and others miss.
struct Truth {
  bool holds = false;
  bool narrowly = false;
};

Truth Evaluate(const stats::Condition& c,
               const std::function<Truth(const stats::Condition&)>& leaf) {
  if (c.parts.empty()) return leaf(c);
  std::vector<Truth> parts;
  parts.reserve(c.parts.size());
  for (const stats::Condition& part : c.parts) {
    parts.push_back(Evaluate(part, leaf));
  }
  if (c.kind == Kind::kNot) return {!parts[0].holds, parts[0].narrowly};
  const bool holds = c.kind == Kind::kAnd
                         ? std::ranges::all_of(parts, &Truth::holds)
                         : std::ranges::any_of(parts, &Truth::holds);
  return {holds, std::ranges::all_of(parts, [&](Truth t) {
            return t.holds != holds || t.narrowly;
          })};
}

// NaN if it was not measured.
double ValueOf(const v1::TaskSpec& task, const v1::Outcome& outcome,
               const std::string& metric) {
  return CountedMetric(task, outcome, metric).value_or(NAN);
}

double Aggregate(const std::string& how, const std::vector<double>& values) {
  if (std::isnan(stats::MeanOf(values).value)) return NAN;
  return how == "median" ? stats::Median(values)
         : how == "min"  ? std::ranges::min(values)
         : how == "max"  ? std::ranges::max(values)
                         : stats::MeanOf(values).value;
}

RuleResult::Arm ReadArm(const v1::Hypothesis& h, const v1::TaskSpec& task,
                        const std::vector<v1::Outcome>& seeds) {
  RuleResult::Arm arm;
  for (const v1::Outcome& outcome : seeds) {
    if (outcome.has_score() || IsRecipeFault(outcome.failure())) ++arm.counted;
    const auto leaf = [&](const stats::Condition& bar) {
      return Truth{Meets(bar, [&](const stats::Term& t) {
        return ValueOf(task, outcome, t.metric);
      })};
    };
    if (outcome.has_score() &&
        (h.converged().empty() ||
         Evaluate(*stats::ParseCondition(h.converged()), leaf).holds)) {
      ++arm.converged;
    }
  }
  return arm;
}

RuleResult::Bar ReadBar(const stats::Condition& bar, const v1::Hypothesis& h,
                        const v1::TaskSpec& task, const Evidence& evidence) {
  std::set<std::string> arms;
  const Lookup overall = [&](const stats::Term& term) {
    arms.insert(term.arm);
    std::vector<double> values;
    for (const auto& outcome : evidence.at(term.arm)) {
      values.push_back(ValueOf(task, outcome, term.metric));
    }
    return Aggregate(h.aggregate(), values);
  };
  RuleResult::Bar read{.text = bar.text,
                       .left = Total(bar.left, overall),
                       .relation = bar.relation,
                       .right = Total(bar.right, overall),
                       .met = Meets(bar, overall)};
  read.arms.assign(arms.begin(), arms.end());
  for (int seed = 0; seed < h.seeds(); ++seed) {
    if (Meets(bar, [&](const stats::Term& t) {
          return ValueOf(task, evidence.at(t.arm)[seed], t.metric);
        })) {
      ++read.seeds_met;
    }
  }
  return read;
}

}  // namespace

std::vector<std::pair<std::string, std::string>> AllTests(
    const v1::Hypothesis& h) {
  std::vector<std::pair<std::string, std::string>> tests;
  for (const auto& test : h.tests()) {
    tests.emplace_back(test.name(), test.condition());
  }
  tests.emplace_back("confirm", h.confirm());
  if (!h.falsify().empty()) tests.emplace_back("falsify", h.falsify());
  return tests;
}

absl::Status CheckRule(const v1::Hypothesis& h, const v1::TaskSpec& task) {
  if (h.arms().empty() || h.arms_size() > kMaxArms ||
      h.tests_size() > kMaxTests || h.statement().size() > 4096) {
    return BadInput("a hypothesis has from 1 to ", kMaxArms, " arms, at most ",
                    kMaxTests, " tests, and a statement of at most 4096 bytes");
  }
  if (h.seeds() < 1 || h.seeds() >= kMaxHeldOutRuns) {
    return BadInput("seeds must be from 1 to ", kMaxHeldOutRuns - 1);
  }
  RETURN_IF_ERROR(
      Require(h.aggregate(), {"mean", "median", "min", "max"}, "aggregate"));
  Scope scope{.metrics = {"score"}};
  for (const v1::MetricSpec& metric : task.metrics()) {
    scope.metrics.push_back(metric.name());
  }
  if (!h.converged().empty()) {
    RETURN_IF_ERROR(Check("converged", h.converged(), scope));
  }
  for (const auto& arm : h.arms()) {
    RETURN_IF_ERROR(AddName(arm.name(), scope.arms));
  }
  for (const auto& [name, text] : AllTests(h)) {
    RETURN_IF_ERROR(Check(name, text, scope));
    RETURN_IF_ERROR(AddName(name, scope.tests));
  }
  return absl::OkStatus();
}

RuleResult EvaluateRule(const v1::Hypothesis& h, const v1::TaskSpec& task,
                        const Evidence& evidence) {
  RuleResult reading;
  for (const auto& arm : h.arms()) {
    reading.arms[arm.name()] = ReadArm(h, task, evidence.at(arm.name()));
    if (reading.arms[arm.name()].counted < h.seeds()) {
      reading.verdict = "INCOMPLETE";
    }
  }
  if (!reading.verdict.empty()) return reading;
  std::map<std::string, Truth> truths;
  for (const auto& [name, text] : AllTests(h)) {
    const Truth truth = Evaluate(
        *stats::ParseCondition(text), [&](const stats::Condition& leaf) {
          if (leaf.kind == Kind::kTest) return truths.at(leaf.text);
          RuleResult::Bar& bar =
              reading.bars.emplace_back(ReadBar(leaf, h, task, evidence));
          bar.test = name;
          reading.unmeasured =
              reading.unmeasured || std::isnan(bar.left - bar.right);
          return Truth{bar.met, bar.seeds_met > 0 && bar.seeds_met < h.seeds()};
        });
    truths[name] = truth;
    reading.tests[name] = truth.holds;
  }
  const bool confirmed = truths["confirm"].holds;
  const bool falsified = !h.falsify().empty() && truths["falsify"].holds;
  // A rule that says both has decided nothing.
  reading.verdict = confirmed == falsified || reading.unmeasured
                        ? "INCONCLUSIVE"
                    : confirmed ? "CONFIRM"
                                : "FALSIFY";
  reading.trainability_limited = !confirmed && !falsified &&
                                 !reading.unmeasured &&
                                 truths["confirm"].narrowly;
  return reading;
}

}  // namespace temper::api
