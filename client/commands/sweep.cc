// temper sweep.
#include "absl/strings/str_join.h"
#include "client/commands/shared_flags.h"
#include "client/commands/submitting.h"
#include "client/render/table.h"
#include "client/study/design.h"
#include "common/base/digest.h"
#include "common/formats/document.h"

namespace temper::client {
namespace {

constexpr int kFactorialRuns = 3;
constexpr int kTitleWidth = 150;

struct SweepFlags : SubmissionFlags {
  void AddTo(CLI::App& app) override {
    SubmissionFlags::AddTo(app);
    AddRuns(app, runs,
            "Held-out runs of each; by default 1, and 3 in a factorial design");
    app.add_option(
           "--vary", design.vary,
           "A key and its values, or with --random LOW..HIGH; may be repeated")
        ->required()
        ->type_name("K=V1,V2")
        ->allow_extra_args(false);
    app.add_option("--random", design.random,
                   "Sample this many recipes instead of the whole grid")
        ->check(CLI::PositiveNumber.description(""));
    app.add_flag("--factorial", design.factorial,
                 "A factorial design: two values of each key, with replicates")
        ->excludes("--random");
    app.add_option("--seed", design.seed, "The seed for --random")
        ->needs("--random");
    app.add_option("--study", study, "The study's name");
  }

  std::optional<int> runs;
  Design design;
  std::string study;
};

// Each is titled after the recipe and its own values.
absl::StatusOr<std::vector<v1::SubmitRequest>> Submissions(
    const SweepFlags& flags, const v1::Study& study) {
  ASSIGN_OR_RETURN(const auto plain,
                   MakeSubmission(flags.campaign, flags.file));
  ASSIGN_OR_RETURN(
      const formats::Node root,
      formats::ParseDocument(flags.file, plain.recipe().content()));
  const formats::Node* titled = root.Find("title");
  std::string title =
      titled != nullptr ? titled->text : Path(flags.file).stem().string();
  for (const std::string& assignment : flags.overrides) {
    if (assignment.starts_with("title=")) title = assignment.substr(6);
  }
  std::vector<v1::SubmitRequest> requests;
  for (const v1::Study::Condition& condition : study.conditions()) {
    std::vector<std::string> own;
    own.reserve(study.factors_size());
    for (int f = 0; f < study.factors_size(); ++f) {
      own.push_back(study.factors(f).key() + "=" + condition.values(f));
    }
    SubmissionFlags varied = flags;
    std::vector<std::string>& overrides = varied.overrides;
    overrides.insert(overrides.end(), own.begin(), own.end());
    overrides.push_back("title=" +
                        Shorten(absl::StrCat(Shorten(Printable(title), 50),
                                             ": ", absl::StrJoin(own, " ")),
                                kTitleWidth));
    ASSIGN_OR_RETURN(requests.emplace_back(), MakeSubmission(varied));
    requests.back().set_heldout_runs(
        flags.runs.value_or(flags.design.factorial ? kFactorialRuns : 1));
  }
  return requests;
}

// Idempotent, so it can resume after a quota stopped it: a recipe that was
// already submitted gives the same PR.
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
                     " PRs (run the same command to resume)");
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

absl::Status Sweep(const SweepFlags& flags) {
  ASSIGN_OR_RETURN(v1::Study study, LayOut(flags.design));
  if (!flags.study.empty()) {
    RETURN_IF_ERROR(CheckName(flags.study, "a study"));
  }
  ASSIGN_OR_RETURN(const auto requests, Submissions(flags, study));
  ASSIGN_OR_RETURN(Connection connection, Connection::Find());
  RETURN_IF_ERROR(SubmitAll(connection, requests, study));
  study.set_name(flags.study.empty()
                     ? "study-" +
                           Sha256Hex(study.SerializeAsString()).substr(0, 6)
                     : flags.study);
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
  if (flags.wait) RETURN_IF_ERROR(AwaitPrs(connection, numbers).status());
  return Emit(
      flags,
      {{"study", study.name()},
       {"design", study.design()},
       {"prs", numbers},
       {"conditions", conditions}},
      absl::StrCat(table.Render(), "\nWhen they are scored: temper analyze ",
                   study.name(), "\n"));
}

const Command kSweepCommand(
    {"sweep", "Submit variations of a recipe as one study",
     "sweep recipe.yaml --vary lr=1e-3,3e-3 --vary l2_sp=0,0.01 --factorial",
     Topic::kSearch},
    Sweep);

}  // namespace
}  // namespace temper::client
