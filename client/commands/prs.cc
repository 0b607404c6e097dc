// Submitting PRs, and following them.

#include "client/commands/output.h"
#include "client/commands/submitting.h"
#include "client/render/board_text.h"
#include "client/render/chart.h"
#include "client/render/live.h"
#include "client/render/pr_text.h"
#include "client/render/table.h"
#include "client/render/tables_text.h"
#include "common/names.h"
#include "common/statistics/sample.h"
#include "common/text.h"

namespace temper {
namespace {

std::string PrsText(const std::vector<v1::Pr>& prs) {
  Table table({">PR", "state", "title", "author", ">public", ">heldout"});
  for (const v1::Pr& pr : prs) {
    const auto cell = [&](v1::Split split) -> std::string {
      std::vector<double> scores;
      std::vector<v1::Failure> failures;
      for (const v1::Run& run : pr.runs()) {
        if (run.split() != split || !run.has_outcome()) continue;
        if (run.outcome().has_score()) {
          scores.push_back(run.outcome().score());
        } else {
          failures.push_back(run.outcome().failure());
        }
      }
      // A mean of only some runs would flatter it. The board has the whole one.
      if (failures.empty()) {
        return scores.empty() ? "-" : FormatMetric(MeanOf(scores).value);
      }
      return scores.empty()
                 ? Name(failures[0])
                 : absl::StrCat(failures.size(), " of ",
                                failures.size() + scores.size(), " failed");
    };
    table.Add({absl::StrCat(pr.number()),
               Name(pr.state()) + (pr.post_hoc() ? ", post-hoc" : ""),
               pr.recipe().title(), pr.author(), cell(v1::SPLIT_PUBLIC),
               cell(v1::SPLIT_HELDOUT)});
  }
  return table.Render();
}

absl::Status EmitRuns(const Arguments& arguments,
                      const google::protobuf::RepeatedPtrField<v1::Run>& runs) {
  std::string text;
  for (const v1::Run& run : runs) {
    absl::StrAppend(&text, RunOwner(run), " ", RunKind(run), ": ",
                    RunStatus(run, false), "\n");
  }
  return Emit(arguments, {{"runs", ToJsonList(runs)}}, text);
}

}  // namespace

absl::Status Submit(const Arguments& arguments) {
  ASSIGN_OR_RETURN(auto request, MakeSubmission(arguments, arguments.file,
                                                arguments.overrides));
  request.set_heldout_runs(arguments.runs.value_or(0));
  ASSIGN_OR_RETURN(Connection connection, Connection::Find());
  ASSIGN_OR_RETURN(const auto reply, connection.Submit(request));
  std::vector<v1::Pr> prs = {reply.pr()};
  const int number = reply.pr().number();
  std::string text = SubmittedText(reply);
  if (arguments.wait) {
    LiveDisplay().Print(text);
    ASSIGN_OR_RETURN(prs, AwaitPrs(connection, {number}));
    text = PrsText(prs);
  }
  Json json = ToJson(prs[0]);
  json["duplicate"] = reply.duplicate();
  RETURN_IF_ERROR(Emit(arguments, json, text));
  return arguments.wait ? RequireScored(prs) : absl::OkStatus();
}

absl::Status Wait(const Arguments& arguments) {
  ASSIGN_OR_RETURN(Connection connection, Connection::Find());
  ASSIGN_OR_RETURN(const auto prs, AwaitPrs(connection, arguments.prs));
  RETURN_IF_ERROR(Emit(arguments, {{"prs", ToJsonList(prs)}}, PrsText(prs)));
  return RequireScored(prs);
}

absl::Status Show(const Arguments& arguments) {
  ASSIGN_OR_RETURN(Connection connection, Connection::Find());
  ASSIGN_OR_RETURN(const auto reply,
                   connection.GetPr(arguments.pr, /*with_detail=*/true));
  const v1::Pr& pr = reply.pr();
  v1::GetPrResponse older;
  if (pr.parent() != 0) {
    ASSIGN_OR_RETURN(older,
                     connection.GetPr(pr.parent(), /*with_detail=*/true));
  }
  return Emit(arguments, ToJson(reply, older.has_pr() ? &older.pr() : nullptr),
              PrText(reply, older.has_pr() ? &older : nullptr) +
                  CurvesText(reply.campaign().task(), reply.detail()) +
                  TablesText(reply.detail()));
}

absl::Status Cancel(const Arguments& arguments) {
  ASSIGN_OR_RETURN(Connection connection, Connection::Find());
  ASSIGN_OR_RETURN(const auto reply,
                   connection.Call<v1::CancelResponse>(
                       About<v1::CancelRequest>(arguments.pr)));
  const v1::Pr& pr = reply.pr();
  return Emit(arguments, ToJson(pr),
              absl::StrCat("Cancelled PR ", pr.number(), "\n"));
}

absl::Status Retry(const Arguments& arguments) {
  ASSIGN_OR_RETURN(Connection connection, Connection::Find());
  ASSIGN_OR_RETURN(const auto reply,
                   connection.Call<v1::RetryResponse>(
                       About<v1::RetryRequest>(arguments.pr)));
  const v1::Pr& pr = reply.pr();
  return Emit(arguments, ToJson(pr),
              absl::StrCat("Queued PR ", pr.number(), " again\n"));
}

absl::Status Place(const Arguments& arguments) {
  ASSIGN_OR_RETURN(Connection connection, Connection::Find());
  auto request = About<v1::PlaceRequest>(arguments.campaign);
  request.set_pr(arguments.pr);
  request.set_gpus(arguments.gpus);
  ASSIGN_OR_RETURN(const auto reply,
                   connection.Call<v1::PlaceResponse>(request));
  return EmitRuns(arguments, reply.runs());
}

absl::Status Prioritize(const Arguments& arguments) {
  auto request = About<v1::PrioritizeRequest>(arguments.pr);
  request.set_priority(arguments.priority);
  ASSIGN_OR_RETURN(Connection connection, Connection::Find());
  ASSIGN_OR_RETURN(const auto reply,
                   connection.Call<v1::PrioritizeResponse>(request));
  return Emit(arguments, ToJson(reply.pr()),
              absl::StrCat("PR ", arguments.pr, " has priority ",
                           arguments.priority, "\n"));
}

absl::Status Replicate(const Arguments& arguments) {
  auto request = About<v1::ReplicateRequest>(arguments.pr);
  request.set_runs(arguments.runs.value_or(1));
  ASSIGN_OR_RETURN(Connection connection, Connection::Find());
  ASSIGN_OR_RETURN(auto reply, connection.Call<v1::ReplicateResponse>(request));
  if (arguments.wait) {
    ASSIGN_OR_RETURN(const auto prs, AwaitPrs(connection, {arguments.pr}));
    reply.clear_runs();
    for (const v1::Run& run : prs[0].runs()) {
      if (run.split() == v1::SPLIT_HELDOUT) *reply.add_runs() = run;
    }
  }
  if (!reply.runs().empty()) return EmitRuns(arguments, reply.runs());
  return Emit(arguments, {{"runs", Json::array()}},
              "Its held-out runs follow its public run, if that is scored.\n");
}

absl::Status List(const Arguments& arguments) {
  ASSIGN_OR_RETURN(Connection connection, Connection::Find());
  ASSIGN_OR_RETURN(const auto prs, connection.ListPrs(arguments.campaign));
  return Emit(arguments, {{"prs", ToJsonList(prs)}},
              prs.empty() ? "No PR yet.\n" : PrsText(prs));
}

}  // namespace temper
