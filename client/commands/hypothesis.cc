// temper hypothesis ...
#include "client/commands/output.h"
#include "client/commands/submitting.h"
#include "client/render/table.h"
#include "client/study/evidence.h"
#include "common/input/hypothesis_file.h"
#include "common/input/task_options.h"

namespace temper {
namespace {

absl::Status ShowOne(const Arguments& arguments, Connection& connection,
                     const std::string& campaign, int number) {
  ASSIGN_OR_RETURN(Json list, ReadHypotheses(connection, campaign, number));
  while (arguments.wait && list[0]["verdict"] == "INCOMPLETE") {
    ASSIGN_OR_RETURN(const auto queue, connection.ListQueue());
    ASSIGN_OR_RETURN(list, ReadHypotheses(connection, campaign, number));
    // Its runs may be parked.
    if (queue.total() == 0) break;
    RETURN_IF_ERROR(connection.ListEvents(-1, absl::Seconds(1)).status());
  }
  return Emit(arguments, list[0], HypothesisText(list[0]));
}

}  // namespace

absl::Status RegisterHypothesis(const Arguments& arguments) {
  ASSIGN_OR_RETURN(const v1::InputFile file, ReadInputFile(arguments.file));
  ASSIGN_OR_RETURN(Connection connection, Connection::Find());
  ASSIGN_OR_RETURN(const auto about,
                   connection.GetCampaign(arguments.campaign));
  ASSIGN_OR_RETURN(const HypothesisFile read,
                   ParseHypothesis(file, about.campaign().task()));
  v1::RegisterHypothesisRequest request;
  v1::Hypothesis& hypothesis = *request.mutable_hypothesis() = read.hypothesis;
  hypothesis.set_campaign(about.campaign().name());
  hypothesis.set_supersedes(arguments.hypothesis);
  // Every recipe is checked before any is submitted.
  for (const bool check_only : {true, false}) {
    for (v1::Hypothesis::Arm& arm : *hypothesis.mutable_arms()) {
      if (!read.recipes.contains(arm.name())) continue;
      ASSIGN_OR_RETURN(
          auto submission,
          Annotate(MakeSubmission(arguments, read.recipes.at(arm.name()), {}),
                   "arm " + arm.name()));
      submission.set_check_only(check_only);
      ASSIGN_OR_RETURN(const auto reply, connection.Submit(submission));
      arm.set_pr(reply.pr().number());
    }
  }
  ASSIGN_OR_RETURN(const auto reply,
                   connection.Call<v1::RegisterHypothesisResponse>(request));
  return ShowOne(arguments, connection, hypothesis.campaign(),
                 reply.hypothesis().number());
}

absl::Status ShowHypothesis(const Arguments& arguments) {
  ASSIGN_OR_RETURN(Connection connection, Connection::Find());
  if (arguments.hypothesis != 0) {
    return ShowOne(arguments, connection, arguments.campaign,
                   arguments.hypothesis);
  }
  ASSIGN_OR_RETURN(const Json list,
                   ReadHypotheses(connection, arguments.campaign));
  Table table({">hypothesis", "verdict", "statement"});
  for (const Json& h : list) {
    table.Add({h["hypothesis"].dump(), VerdictText(h), h["statement"]});
  }
  return Emit(arguments, {{"hypotheses", list}},
              list.empty() ? "No hypothesis is registered.\n" : table.Render());
}

}  // namespace temper
