// Submitting PRs, and following them.
#include <algorithm>

#include "client/commands/output.h"
#include "client/connection.h"
#include "client/render/board_text.h"
#include "client/render/chart.h"
#include "client/render/live.h"
#include "client/render/pr_text.h"
#include "client/render/table.h"
#include "common/input/recipe_file.h"
#include "common/input/task_options.h"
#include "common/names.h"
#include "common/text.h"

namespace temper {
namespace {

std::string PrsText(const std::vector<v1::Pr>& prs) {
  Table table({">PR", "state", "title", "author", ">public", ">heldout"});
  for (const v1::Pr& pr : prs) {
    std::map<v1::Split, std::string> scores = {{v1::SPLIT_PUBLIC, "-"},
                                               {v1::SPLIT_HELDOUT, "-"}};
    for (const v1::Run& run : pr.runs()) {
      const v1::Outcome& outcome = run.outcome();
      if (!run.has_outcome()) continue;
      scores[run.split()] = outcome.has_score() ? FormatMetric(outcome.score())
                                                : Name(outcome.failure());
    }
    table.Add({absl::StrCat(pr.number()), Name(pr.state()), pr.recipe().title(),
               pr.author(), scores[v1::SPLIT_PUBLIC],
               scores[v1::SPLIT_HELDOUT]});
  }
  return table.Render();
}

absl::StatusOr<std::vector<v1::Pr>> AwaitPrs(Connection& connection,
                                             const std::vector<int>& numbers) {
  ASSIGN_OR_RETURN(auto news, connection.ListEvents(-1, absl::ZeroDuration()));
  connection.BePatient();
  LiveDisplay display;
  while (true) {
    std::vector<v1::Pr> prs;
    Table frame({"", "", ""});
    for (const int number : numbers) {
      ASSIGN_OR_RETURN(const auto reply, connection.GetPr(number));
      for (const v1::Run& run : prs.emplace_back(reply.pr()).runs()) {
        frame.Add({RunOwner(run), Name(run.split()), RunStatus(run, true)});
        display.Milestone(absl::StrCat(run.id()),
                          absl::StrCat(RunOwner(run), " ", Name(run.split()),
                                       ": ", RunStatus(run, false)));
      }
    }
    if (std::ranges::none_of(prs,
                             [](const auto& pr) { return IsActive(pr); })) {
      return prs;
    }
    display.Show(frame.Render());
    ASSIGN_OR_RETURN(
        news, connection.ListEvents(news.cursor(), absl::Milliseconds(500)));
  }
}

// Waiting succeeds only if every PR got its scores.
absl::Status RequireScored(const std::vector<v1::Pr>& prs) {
  for (const v1::Pr& pr : prs) {
    for (const v1::Run& run : pr.runs()) {
      if (run.state() == v1::RUN_STATE_SCORED) continue;
      return absl::AbortedError(absl::StrCat(RunOwner(run), ", ",
                                             Name(run.split()),
                                             " run: ", RunStatus(run, false)));
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status Submit(const Arguments& arguments) {
  v1::SubmitRequest request;
  ASSIGN_OR_RETURN(*request.mutable_recipe(), ReadInputFile(arguments.file));
  ASSIGN_OR_RETURN(const Attachments attachments,
                   GatherAttachments(request.recipe(), arguments.overrides));
  for (const auto& [name, content] : attachments.by_name) {
    v1::InputFile& file = *request.add_attachments();
    file.set_name(name);
    file.set_content(content);
  }
  request.set_campaign(Printable(arguments.campaign));
  for (const std::string& assignment : arguments.overrides) {
    request.add_overrides(PrintableLines(assignment));
  }
  request.set_author(
      Printable(arguments.author.empty() ? Env("USER") : arguments.author));
  request.set_parent(arguments.parent);
  ASSIGN_OR_RETURN(Connection connection, Connection::Find());
  ASSIGN_OR_RETURN(const auto reply, connection.Submit(request));
  std::vector<v1::Pr> prs = {reply.pr()};
  const int number = reply.pr().number();
  std::string text =
      reply.duplicate()
          ? absl::StrCat("PR ", number, " already has this recipe, and is ",
                         Name(reply.pr().state()), "\n")
          : absl::StrCat("Submitted PR ", number, " to ", reply.pr().campaign(),
                         "\n");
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
  Json json = ToJson(pr);
  json.update(ToJson(reply.detail()));
  json["changes"] = Json::array();
  v1::GetPrResponse parent;
  if (pr.parent() != 0) {
    ASSIGN_OR_RETURN(parent, connection.GetPr(pr.parent()));
    for (const auto& [key, from, to] :
         Difference(parent.pr().recipe(), pr.recipe())) {
      json["changes"].push_back({{"key", key}, {"from", from}, {"to", to}});
    }
  }
  return Emit(arguments, json,
              PrText(pr, parent.has_pr() ? &parent.pr() : nullptr,
                     reply.campaign().task()) +
                  CurvesText(reply.campaign().task(), reply.detail()));
}

absl::Status Cancel(const Arguments& arguments) {
  ASSIGN_OR_RETURN(Connection connection, Connection::Find());
  ASSIGN_OR_RETURN(const v1::Pr pr, connection.Cancel(arguments.pr));
  return Emit(arguments, ToJson(pr),
              absl::StrCat("Cancelled PR ", pr.number(), "\n"));
}

absl::Status Retry(const Arguments& arguments) {
  ASSIGN_OR_RETURN(Connection connection, Connection::Find());
  ASSIGN_OR_RETURN(const v1::Pr pr, connection.Retry(arguments.pr));
  return Emit(arguments, ToJson(pr),
              absl::StrCat("Queued PR ", pr.number(), " again\n"));
}

absl::Status Place(const Arguments& arguments) {
  ASSIGN_OR_RETURN(Connection connection, Connection::Find());
  ASSIGN_OR_RETURN(
      const auto reply,
      connection.Place(arguments.campaign, arguments.pr, arguments.gpus));
  std::string text;
  for (const v1::Run& run : reply.runs()) {
    absl::StrAppend(&text, RunOwner(run), " ", Name(run.split()), ": ",
                    RunStatus(run, false), "\n");
  }
  return Emit(arguments, {{"runs", ToJsonList(reply.runs())}}, text);
}

absl::Status List(const Arguments& arguments) {
  ASSIGN_OR_RETURN(Connection connection, Connection::Find());
  ASSIGN_OR_RETURN(const auto prs, connection.ListPrs(arguments.campaign));
  return Emit(arguments, {{"prs", ToJsonList(prs)}},
              prs.empty() ? "No PR yet.\n" : PrsText(prs));
}

}  // namespace temper
