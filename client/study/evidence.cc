#include "client/study/evidence.h"

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "client/render/table.h"
#include "common/api/names.h"
#include "common/api/rule.h"
#include "common/base/clock.h"

namespace temper::client {
namespace {

absl::StatusOr<api::Evidence> Gather(Connection& connection,
                                     const v1::Hypothesis& h) {
  api::Evidence evidence;
  for (const v1::Hypothesis::Arm& arm : h.arms()) {
    ASSIGN_OR_RETURN(const auto reply, connection.GetPr(arm.pr()));
    std::vector<v1::Outcome>& seeds = evidence[arm.name()];
    seeds.resize(h.seeds());
    for (const v1::Run& run : reply.pr().runs()) {
      const int seed = run.replicate() - h.first_replicate();
      if (run.origin() == v1::ORIGIN_HYPOTHESIS && seed >= 0 &&
          seed < h.seeds()) {
        seeds[seed] = run.outcome();
      }
    }
  }
  return evidence;
}

Json ReadingJson(const v1::Hypothesis& h, const v1::TaskSpec& task,
                 const api::Evidence& evidence) {
  const api::RuleResult reading = api::EvaluateRule(h, task, evidence);
  Json json = {{"hypothesis", h.number()},
               {"campaign", h.campaign()},
               {"statement", h.statement()},
               {"author", h.author()},
               {"created", FormatTime(h.create_time())},
               {"seeds", h.seeds()},
               {"aggregate", h.aggregate()},
               {"converged", If(!h.converged().empty(), h.converged())},
               {"supersedes", If(h.supersedes() != 0, h.supersedes())},
               {"superseded_by", nullptr},
               {"verdict", reading.verdict},
               {"trainability_limited", reading.trainability_limited},
               {"unmeasured", reading.unmeasured},
               {"arms", Json::array()},
               {"tests", Json::array()},
               {"bars", Json::array()}};
  for (const v1::Hypothesis::Arm& arm : h.arms()) {
    Json scores = Json::array();
    for (const v1::Outcome& outcome : evidence.at(arm.name())) {
      const auto score = api::CountedScore(task, outcome);
      scores.push_back(If(score.has_value(), score.value_or(0)));
    }
    json["arms"].push_back(
        {{"name", arm.name()},
         {"pr", arm.pr()},
         {"hash", arm.hash()},
         {"scores", scores},
         {"counted", reading.arms.at(arm.name()).counted},
         {"converged", reading.arms.at(arm.name()).converged}});
  }
  for (const auto& [name, condition] : api::AllTests(h)) {
    json["tests"].push_back(
        {{"name", name},
         {"condition", condition},
         {"holds", reading.tests.contains(name) ? Json(reading.tests.at(name))
                                                : Json()}});
  }
  for (const api::RuleResult::Bar& bar : reading.bars) {
    json["bars"].push_back({{"test", bar.test},
                            {"text", bar.text},
                            {"left", bar.left},
                            {"relation", bar.relation},
                            {"right", bar.right},
                            {"met", bar.met},
                            {"seeds_met", bar.seeds_met},
                            {"arms", bar.arms}});
  }
  return json;
}

std::string OutOf(const Json& count, const Json& hypothesis) {
  return absl::StrCat(count.get<int>(), " of ", hypothesis["seeds"].get<int>());
}

// Without a `converged` condition, we only know that a seed got a score.
const char* Converged(const Json& hypothesis) {
  return hypothesis["converged"].is_null() ? "finished" : "converged";
}

std::string BarText(const Json& bar, const Json& h) {
  std::vector<std::string> converged;
  for (const Json& arm : h["arms"]) {
    if (std::ranges::count(bar["arms"], arm["name"]) == 0) continue;
    converged.push_back(absl::StrCat(arm["name"].get<std::string>(), " ",
                                     OutOf(arm["converged"], h)));
  }
  return absl::StrFormat(
      "      %s\n        %s: %.3f against %.3f; met by %s seeds; %s: "
      "%s\n",
      Printable(bar["text"].get<std::string>()), bar["met"] ? "met" : "missed",
      bar["left"].get<double>(), bar["right"].get<double>(),
      OutOf(bar["seeds_met"], h), Converged(h), absl::StrJoin(converged, ", "));
}

}  // namespace

absl::StatusOr<Json> ReadHypotheses(Connection& connection,
                                    const std::string& campaign, int number) {
  ASSIGN_OR_RETURN(const auto about, connection.GetCampaign(campaign));
  const std::string& name = about.campaign().name();
  ASSIGN_OR_RETURN(const auto all, connection.Call<v1::ListHypothesesResponse>(
                                       About<v1::ListHypothesesRequest>(name)));
  Json list = Json::array();
  for (const v1::Hypothesis& h : all.hypotheses()) {
    if (number != 0 && h.number() != number) continue;
    ASSIGN_OR_RETURN(const api::Evidence evidence, Gather(connection, h));
    Json& json =
        list.emplace_back(ReadingJson(h, about.campaign().task(), evidence));
    for (const v1::Hypothesis& later : all.hypotheses()) {
      if (later.supersedes() == h.number()) {
        json["superseded_by"] = later.number();
      }
    }
  }
  if (number == 0 || !list.empty()) return list;
  return absl::NotFoundError(absl::StrCat(name, " has no hypothesis ", number));
}

std::string VerdictText(const Json& h) {
  std::string text = h["verdict"];
  if (h["trainability_limited"]) text += ", limited by trainability";
  if (h["unmeasured"]) {
    text += ", since a seed lacks a metric that the rule needs";
  }
  if (!h["superseded_by"].is_null()) {
    absl::StrAppend(&text, " (superseded by hypothesis ",
                    h["superseded_by"].get<int>(), ")");
  }
  return text;
}

std::string HypothesisText(const Json& h) {
  std::string text = absl::StrFormat(
      "Hypothesis %d: %s\nFrozen %s by %s; the %s of %s%s\n\n",
      h["hypothesis"].get<int>(), Printable(h["statement"].get<std::string>()),
      h["created"].get<std::string>(), h["author"].get<std::string>(),
      h["aggregate"].get<std::string>(), Count(h["seeds"], "seed"),
      h["supersedes"].is_null() ? ""
                                : absl::StrCat("; supersedes hypothesis ",
                                               h["supersedes"].get<int>()));
  Table arms({"arm", ">PR", "recipe", Converged(h), "scores"});
  for (const Json& arm : h["arms"]) {
    arms.Add({arm["name"], arm["pr"].dump(), arm["hash"],
              OutOf(arm["converged"], h),
              absl::StrJoin(
                  arm["scores"], " ", [](std::string* out, const Json& score) {
                    *out += score.is_null() ? "-" : FormatMetric(score);
                  })});
  }
  absl::StrAppend(&text, arms.Render(2), "\n");
  for (const Json& test : h["tests"]) {
    absl::StrAppendFormat(&text, "  %-3s %s: %s\n",
                          test["holds"].is_null() ? "?"
                          : test["holds"]         ? "yes"
                                                  : "no",
                          test["name"].get<std::string>(),
                          Printable(test["condition"].get<std::string>()));
    for (const Json& bar : h["bars"]) {
      if (bar["test"] == test["name"]) text += BarText(bar, h);
    }
  }
  return absl::StrCat(text, "\n", VerdictText(h), "\n");
}

}  // namespace temper::client
