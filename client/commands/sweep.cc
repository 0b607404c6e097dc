// temper sweep, and temper analyze.
#include <algorithm>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "client/commands/output.h"
#include "client/commands/submitting.h"
#include "client/render/table.h"
#include "client/study/analysis.h"
#include "common/clock.h"
#include "common/digest.h"
#include "common/input/document.h"

namespace temper {
namespace {

constexpr int kFactorialRuns = 3;
constexpr int kTitleWidth = 150;

// Each is titled after the recipe and its own values.
absl::StatusOr<std::vector<v1::SubmitRequest>> Submissions(
    const Arguments& arguments, const v1::Study& study) {
  ASSIGN_OR_RETURN(const auto plain,
                   MakeSubmission(arguments, arguments.file, {}));
  ASSIGN_OR_RETURN(const Node root,
                   ParseDocument(arguments.file, plain.recipe().content()));
  const Node* titled = root.Find("title");
  std::string title =
      titled != nullptr ? titled->text : Path(arguments.file).stem().string();
  for (const std::string& assignment : arguments.overrides) {
    if (assignment.starts_with("title=")) title = assignment.substr(6);
  }
  std::vector<v1::SubmitRequest> requests;
  for (const v1::Study::Condition& condition : study.conditions()) {
    std::vector<std::string> own;
    own.reserve(study.factors_size());
    for (int f = 0; f < study.factors_size(); ++f) {
      own.push_back(study.factors(f).key() + "=" + condition.values(f));
    }
    std::vector<std::string> overrides = arguments.overrides;
    overrides.insert(overrides.end(), own.begin(), own.end());
    overrides.push_back("title=" +
                        Shorten(absl::StrCat(Shorten(Printable(title), 50),
                                             ": ", absl::StrJoin(own, " ")),
                                kTitleWidth));
    ASSIGN_OR_RETURN(requests.emplace_back(),
                     MakeSubmission(arguments, arguments.file, overrides));
    requests.back().set_heldout_runs(arguments.runs.value_or(
        arguments.design.factorial ? kFactorialRuns : 1));
  }
  return requests;
}

// Safe to do again after a quota stopped it: each PR is found by its recipe.
absl::Status SubmitAll(Connection& connection,
                       const std::vector<v1::SubmitRequest>& requests,
                       v1::Study& study) {
  for (v1::SubmitRequest trial : requests) {
    trial.set_check_only(true);
    RETURN_IF_ERROR(connection.Submit(trial).status());
  }
  for (int i = 0; i < study.conditions_size(); ++i) {
    const std::string where =
        absl::StrCat("after ", i, " of ", study.conditions_size(),
                     " PRs (the same command goes on from there)");
    ASSIGN_OR_RETURN(const auto reply,
                     Annotate(connection.Submit(requests[i]), where));
    study.mutable_conditions(i)->set_pr(reply.pr().number());
    study.set_campaign(reply.pr().campaign());
    if (!reply.duplicate() || requests[i].heldout_runs() == 1) continue;
    auto more = About<v1::ReplicateRequest>(reply.pr().number());
    more.set_runs(requests[i].heldout_runs());
    more.set_in_all(true);
    // Another author's PR, or one that failed, stays as it is.
    ReportExit("temper", connection.Call<v1::ReplicateResponse>(more).status());
  }
  return absl::OkStatus();
}

std::string EffectsText(const Json& analysis) {
  Table table({"change", ">effect", "95% interval", ">p", ""});
  bool known = false;
  for (const Json& effect : analysis["effects"]) {
    known = !effect["p"].is_null();
    table.Add(
        {absl::StrJoin(effect["factors"], "  with  ",
                       [](std::string* out, const Json& f) {
                         absl::StrAppend(out, f["key"].get<std::string>(), " ",
                                         f["from"].get<std::string>(), " → ",
                                         f["to"].get<std::string>());
                       }),
         absl::StrFormat("%+.3f", effect["effect"].get<double>()),
         known ? absl::StrFormat("%+.3f to %+.3f", effect["low"].get<double>(),
                                 effect["high"].get<double>())
               : "-",
         known ? FormatMetric(effect["p"]) : "-",
         effect["significant"] ? "clear" : ""});
  }
  std::string text = absl::StrFormat(
      "%s: effects on the held-out %s, from %s on %s\n\n%s\n%s\n",
      analysis["study"].get<std::string>(),
      analysis["metric"].get<std::string>(),
      Count(analysis["conditions"], "condition"),
      Count(analysis["seeds"], "seed"), table.Render(),
      known ? "Intervals and p values are corrected for looking at this many "
              "effects (Holm)."
            : "One seed gives no interval. Run the same sweep with --runs 3.");
  if (!analysis["failed"].empty()) {
    absl::StrAppend(
        &text, "PR ",
        absl::StrJoin(analysis["failed"].get<std::vector<int>>(), ", "),
        " failed its public run, and counts at the failure score.\n");
  }
  return text;
}

}  // namespace

absl::Status Sweep(const Arguments& arguments) {
  ASSIGN_OR_RETURN(v1::Study study, LayOut(arguments.design));
  if (!arguments.name.empty()) {
    RETURN_IF_ERROR(CheckName(arguments.name, "a study"));
  }
  ASSIGN_OR_RETURN(const auto requests, Submissions(arguments, study));
  ASSIGN_OR_RETURN(Connection connection, Connection::Find());
  RETURN_IF_ERROR(SubmitAll(connection, requests, study));
  study.set_name(arguments.name.empty()
                     ? "study-" +
                           Sha256Hex(study.SerializeAsString()).substr(0, 6)
                     : arguments.name);
  v1::CreateStudyRequest request;
  *request.mutable_study() = study;
  RETURN_IF_ERROR(connection.Call<v1::CreateStudyResponse>(request).status());
  std::vector<std::string> headings = {">PR"};
  for (const auto& factor : study.factors()) headings.push_back(factor.key());
  Table table(headings);
  std::vector<int> numbers;
  Json conditions = Json::array();
  for (const v1::Study::Condition& condition : study.conditions()) {
    std::vector<std::string> cells = {
        absl::StrCat(numbers.emplace_back(condition.pr()))};
    Json& json = conditions.emplace_back(Json{{"pr", condition.pr()}});
    for (int f = 0; f < study.factors_size(); ++f) {
      json["values"][headings[f + 1]] = cells.emplace_back(condition.values(f));
    }
    table.Add(cells);
  }
  if (arguments.wait) RETURN_IF_ERROR(AwaitPrs(connection, numbers).status());
  return Emit(
      arguments,
      {{"study", study.name()},
       {"design", study.design()},
       {"prs", numbers},
       {"conditions", conditions}},
      absl::StrCat(table.Render(), "\nWhen they are scored: temper analyze ",
                   study.name(), "\n"));
}

absl::Status AnalyzeStudy(const Arguments& arguments) {
  ASSIGN_OR_RETURN(Connection connection, Connection::Find());
  ASSIGN_OR_RETURN(const auto about,
                   connection.GetCampaign(arguments.campaign));
  ASSIGN_OR_RETURN(const auto all,
                   connection.Call<v1::ListStudiesResponse>(
                       About<v1::ListStudiesRequest>(about.campaign().name())));
  if (all.studies().empty()) {
    return absl::NotFoundError(
        "there is no study yet; `temper sweep` starts one");
  }
  const auto study =
      arguments.name.empty()
          ? std::ranges::max_element(
                all.studies(), {},
                [](const v1::Study& s) { return ToTime(s.create_time()); })
          : std::ranges::find(all.studies(), arguments.name, &v1::Study::name);
  if (study == all.studies().end()) {
    std::vector<std::string> names;
    for (const v1::Study& other : all.studies()) names.push_back(other.name());
    return absl::NotFoundError(absl::StrCat("there is no study '",
                                            arguments.name, "'; ",
                                            Suggest(arguments.name, names)));
  }
  std::vector<v1::Pr> prs;
  for (const v1::Study::Condition& condition : study->conditions()) {
    ASSIGN_OR_RETURN(const auto reply, connection.GetPr(condition.pr()));
    prs.push_back(reply.pr());
  }
  ASSIGN_OR_RETURN(
      const Json analysis,
      Analyze(*study, prs, about.campaign().task(), arguments.metric));
  return Emit(arguments, analysis, EffectsText(analysis));
}

}  // namespace temper
