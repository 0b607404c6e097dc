#include "client/study/analysis.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "client/study/effects.h"
#include "common/api/names.h"
#include "common/api/records_json.h"
#include "common/base/status.h"

namespace temper::client {
namespace {

using Factor = v1::Study::Factor;

// By topology.
std::map<int, double> ResultsOf(const v1::Pr& pr, const v1::TaskSpec& task,
                                const std::string& metric) {
  std::map<int, double> results;
  for (const v1::Run& run : pr.runs()) {
    if (run.split() == v1::SPLIT_HELDOUT &&
        api::CountedScore(task, run.outcome())) {
      results[run.replicate()] =
          api::CountedMetric(task, run.outcome(), metric).value_or(NAN);
    }
  }
  return results;
}

// A level's index or, for a range, a position from 0 to 1.
double Setting(const Factor& factor, const std::string& value) {
  if (!factor.range()) {
    return std::ranges::find(factor.levels(), value) - factor.levels().begin();
  }
  const auto scaled = [&](const std::string& text) {
    double number = NAN;
    return absl::SimpleAtod(text, &number) && factor.logarithmic()
               ? std::log(number)
               : number;
  };
  return (scaled(value) - scaled(factor.levels(0))) /
         (scaled(factor.levels(1)) - scaled(factor.levels(0)));
}

absl::StatusOr<std::vector<Effect>> Effects(
    const v1::Study& study, const std::vector<std::vector<double>>& by_seed) {
  std::vector<int> sizes;
  double combinations = 1;
  for (const Factor& factor : study.factors()) {
    if (factor.levels_size() < 2) {
      return BadInput("the study's factor ", factor.key(), " does not vary");
    }
    combinations *=
        sizes.emplace_back(factor.range() ? 0 : factor.levels_size());
  }
  if (study.design() != "random" && combinations == study.conditions_size()) {
    return GridEffects(sizes, by_seed);
  }
  std::vector<std::vector<double>> settings(study.conditions_size());
  std::vector<double> means(settings.size());
  for (int c = 0; c < study.conditions_size(); ++c) {
    for (int f = 0; f < study.factors_size(); ++f) {
      settings[c].push_back(
          Setting(study.factors(f), study.conditions(c).values(f)));
    }
    for (const std::vector<double>& seed : by_seed) {
      means[c] += seed[c] / by_seed.size();
    }
  }
  return SampleEffects(sizes, settings, means);
}

Json EffectJson(const v1::Study& study, const Effect& effect) {
  Json factors = Json::array();
  for (int f = 0; f < study.factors_size(); ++f) {
    const Factor& factor = study.factors(f);
    if (effect.levels[f] == 0) continue;
    factors.push_back({{"key", factor.key()},
                       {"from", factor.levels(0)},
                       {"to", factor.levels(effect.levels[f])}});
  }
  const double value = effect.statistic.value;
  const bool known = effect.p.has_value();
  return {{"factors", factors},
          {"effect", value},
          {"low", If(known, value - effect.half_width.value_or(0))},
          {"high", If(known, value + effect.half_width.value_or(0))},
          {"p", If(known, effect.p.value_or(1))},
          {"significant", effect.p.value_or(1) < 0.05}};
}

}  // namespace

absl::StatusOr<Json> Analyze(const v1::Study& study,
                             const std::vector<v1::Pr>& prs,
                             const v1::TaskSpec& task,
                             const std::string& metric) {
  std::vector<std::map<int, double>> results;
  std::map<int, size_t> having;  // By topology.
  std::vector<int> failed;
  std::vector<int> unscored;
  for (const v1::Pr& pr : prs) {
    for (const auto& [topology, value] :
         results.emplace_back(ResultsOf(pr, task, metric))) {
      ++having[topology];
    }
    if (!results.back().empty()) continue;
    // Its public run failed, so it has no held-out run. That is a result too.
    (api::IsRecipeFault(pr.runs(0).outcome().failure()) &&
             task.has_failure_score()
         ? failed
         : unscored)
        .push_back(pr.number());
  }
  std::vector<std::vector<double>> by_seed;
  for (const auto& [topology, count] : having) {
    if (count + failed.size() < prs.size()) continue;
    std::vector<double>& seed = by_seed.emplace_back();
    for (size_t c = 0; c < prs.size(); ++c) {
      seed.push_back(
          results[c].empty()
              ? api::CountedMetric(task, prs[c].runs(0).outcome(), metric)
                    .value_or(NAN)
              : results[c].at(topology));
      if (!std::isnan(seed.back())) continue;
      return absl::FailedPreconditionError(absl::StrCat(
          "a run of PR ", prs[c].number(), " has no ", metric,
          ", and leaving it out would bias the effects; analyze the score"));
    }
  }
  if (by_seed.empty()) {
    return absl::FailedPreconditionError(
        unscored.empty()
            ? "the study's PRs have no held-out topology in common yet"
            : absl::StrCat("PR ", absl::StrJoin(unscored, ", "),
                           " of the study has no held-out score yet"));
  }
  ASSIGN_OR_RETURN(const std::vector<Effect> effects, Effects(study, by_seed));
  Json json = {{"study", study.name()},   {"design", study.design()},
               {"metric", metric},        {"conditions", prs.size()},
               {"seeds", by_seed.size()}, {"failed", failed},
               {"effects", Json::array()}};
  for (const Effect& effect : effects) {
    json["effects"].push_back(EffectJson(study, effect));
  }
  return json;
}

}  // namespace temper::client
