// temper campaign ...
#include "client/commands/output.h"
#include "client/commands/watch.h"
#include "client/connection.h"
#include "client/local_runner.h"
#include "client/render/board_text.h"
#include "client/render/pr_text.h"
#include "client/render/table.h"
#include "common/clock.h"
#include "common/compute.h"
#include "common/conclusion.h"
#include "common/fit/estimate.h"
#include "common/input/task_options.h"
#include "common/names.h"
#include "common/sorted.h"

namespace temper {
namespace {

std::string CampaignText(const v1::Campaign& campaign) {
  Table table({"", ""});
  const auto add = [&](const std::string& label, const std::string& value) {
    if (!value.empty()) table.Add({label, value});
  };
  add("task", campaign.task().name());
  add("model", campaign.model().name());
  if (campaign.gpus() > 0) add("gpus", absl::StrCat("up to ", campaign.gpus()));
  add("compute", std::string(ComputeName(campaign)));
  add("revision", campaign.model().revision());
  add("content hash", campaign.model().content_hash().substr(0, 16));
  add("created", FormatTime(campaign.create_time()));
  if (campaign.has_deadline()) add("deadline", FormatTime(campaign.deadline()));
  add("replicate_share", FormatNumber(campaign.replicate_share()));
  add("final", absl::StrCat(Count(campaign.finalists(), "finalist"), ", ",
                            campaign.sealed_runs(), " sealed runs each"));
  if (campaign.has_time_limit()) {
    add("time_limit", FormatSeconds(campaign.time_limit().seconds()));
  }
  if (campaign.quota_prs() > 0) {
    add("quota.prs", absl::StrCat(campaign.quota_prs()));
  }
  if (campaign.quota_hours() > 0) {
    add("quota.hours", FormatNumber(campaign.quota_hours()));
  }
  add("goal", campaign.goal());
  if (campaign.has_sandbox()) {
    const v1::Sandbox& sandbox = campaign.sandbox();
    add("trainers",
        absl::StrCat(sandbox.runtime(), "; ",
                     FormatSeconds(sandbox.time_limit().seconds()), ", ",
                     FormatBytes(sandbox.memory_bytes()), " of memory, ",
                     FormatBytes(sandbox.disk_bytes()), " of disk"));
  }
  add("git", campaign.watch().repository());
  add("github", campaign.watch().github());
  add("group_by", campaign.group_by());
  for (const auto& [key, value] : Sorted(campaign.fixed())) {
    add("fixed." + key, value);
  }
  for (const auto& [key, value] : Sorted(campaign.options())) {
    add("options." + key, FormatOption(value));
  }
  return absl::StrCat("Campaign ", campaign.name(), ": ", PhaseOf(campaign),
                      campaign.unsealed() ? ", unsealed\n" : "\n",
                      table.Render(2));
}

absl::Status SetPaused(const Arguments& arguments, bool paused) {
  auto request = About<v1::PauseCampaignRequest>(arguments.campaign);
  request.set_paused(paused);
  ASSIGN_OR_RETURN(Connection connection, Connection::Find());
  ASSIGN_OR_RETURN(const auto reply,
                   connection.Call<v1::PauseCampaignResponse>(request));
  return Emit(arguments, ToJson(reply.campaign()),
              absl::StrCat("Campaign ", reply.campaign().name(),
                           paused ? " is paused. Its running runs will finish, "
                                    "and no more will start.\n"
                                  : " goes on.\n"));
}

}  // namespace

absl::Status PauseCampaign(const Arguments& arguments) {
  return SetPaused(arguments, true);
}
absl::Status ResumeCampaign(const Arguments& arguments) {
  return SetPaused(arguments, false);
}

absl::Status CreateCampaign(const Arguments& arguments) {
  ASSIGN_OR_RETURN(v1::Campaign campaign, LoadCampaign(arguments.file));
  ASSIGN_OR_RETURN(Connection connection, Connection::Find());
  ASSIGN_OR_RETURN(const ScratchFolder data, PinWithData(campaign));
  ASSIGN_OR_RETURN(campaign, connection.CreateCampaign(campaign, data.path()));
  return Emit(arguments, ToJson(campaign), CampaignText(campaign));
}

absl::Status ListCampaigns(const Arguments& arguments) {
  ASSIGN_OR_RETURN(Connection connection, Connection::Find());
  ASSIGN_OR_RETURN(const auto reply, connection.Call<v1::ListCampaignsResponse>(
                                         v1::ListCampaignsRequest()));
  Table table({"name", "state", "task", "model", "created"});
  for (const v1::Campaign& c : reply.campaigns()) {
    table.Add({c.name(), PhaseOf(c), c.task().name(), c.model().name(),
               FormatTime(c.create_time())});
  }
  return Emit(
      arguments, {{"campaigns", ToJsonList(reply.campaigns())}},
      reply.campaigns().empty() ? "No campaign yet.\n" : table.Render());
}

absl::Status ShowCampaign(const Arguments& arguments) {
  ASSIGN_OR_RETURN(Connection connection, Connection::Find());
  ASSIGN_OR_RETURN(const auto reply,
                   connection.GetCampaign(arguments.campaign));
  Json json = ToJson(reply.campaign());
  json["base_runs"] = ToJsonList(reply.base_runs());
  std::string text = CampaignText(reply.campaign());
  std::vector<std::pair<std::string, v1::Outcome>> columns;
  for (const v1::Run& run : reply.base_runs()) {
    if (run.outcome().has_score()) {
      columns.emplace_back(RunKind(run), run.outcome());
    } else {
      absl::StrAppend(&text, "Base model, ", RunKind(run), ": ",
                      RunStatus(run, true), "\n");
    }
  }
  if (!columns.empty()) {
    absl::StrAppend(&text, "\nBase model\n",
                    OutcomesText(reply.campaign().task(), columns));
  }
  return Emit(arguments, json, text);
}

absl::Status CloseCampaign(const Arguments& arguments) {
  ASSIGN_OR_RETURN(Connection connection, Connection::Find());
  ASSIGN_OR_RETURN(const auto campaign,
                   connection.CloseCampaign(arguments.campaign));
  if (!arguments.wait) {
    return Emit(
        arguments, ToJson(campaign),
        absl::StrCat(
            "Campaign ", campaign.name(),
            campaign.has_final()
                ? " has had its finalists named; it gets one final.\n"
                : " is closed. Its PRs and replicates will finish, and then "
                  "the final will run.\n`temper board --watch` follows it.\n"));
  }
  constexpr int kRows = 20;
  ASSIGN_OR_RETURN(const v1::Board board,
                   WatchBoard(connection, campaign.name(), v1::SPLIT_HELDOUT,
                              kRows, [](const v1::Board& now) {
                                return now.campaign().final().has_end_time();
                              }));
  Json json = ToJson(board.campaign());
  json["verdicts"] = ToJson(board)["verdicts"];
  RETURN_IF_ERROR(Emit(arguments, json, BoardText(board)));
  return StopRequested()
             ? absl::CancelledError("interrupted; the final goes on")
             : absl::OkStatus();
}

}  // namespace temper
