// temper campaign ...
#include "client/commands/output.h"
#include "client/connection.h"
#include "client/local_runner.h"
#include "client/render/board_text.h"
#include "client/render/pr_text.h"
#include "client/render/table.h"
#include "common/clock.h"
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
  add("revision", campaign.model().revision());
  add("content hash", campaign.model().content_hash().substr(0, 16));
  add("created", FormatTime(campaign.create_time()));
  if (campaign.has_deadline()) add("deadline", FormatTime(campaign.deadline()));
  add("group_by", campaign.group_by());
  for (const auto& [key, value] : Sorted(campaign.fixed())) {
    add("fixed." + key, value);
  }
  for (const auto& [key, value] : Sorted(campaign.options())) {
    add("options." + key, FormatOption(value));
  }
  return absl::StrCat("Campaign ", campaign.name(),
                      campaign.closed() ? " is closed\n" : " is open\n",
                      table.Render(2));
}

}  // namespace

absl::Status CreateCampaign(const Arguments& arguments) {
  ASSIGN_OR_RETURN(v1::Campaign campaign, LoadCampaign(arguments.file));
  ASSIGN_OR_RETURN(Connection connection, Connection::Find());
  RETURN_IF_ERROR(PinModel(campaign));
  ASSIGN_OR_RETURN(campaign, connection.CreateCampaign(campaign));
  return Emit(arguments, ToJson(campaign), CampaignText(campaign));
}

absl::Status ListCampaigns(const Arguments& arguments) {
  ASSIGN_OR_RETURN(Connection connection, Connection::Find());
  ASSIGN_OR_RETURN(const auto reply, connection.ListCampaigns());
  Table table({"name", "state", "task", "model", "created"});
  for (const v1::Campaign& c : reply.campaigns()) {
    table.Add({c.name(), c.closed() ? "closed" : "open", c.task().name(),
               c.model().name(), FormatTime(c.create_time())});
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
      columns.emplace_back(Name(run.split()), run.outcome());
    } else {
      absl::StrAppend(&text, "Base model, ", Name(run.split()), ": ",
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
  return Emit(arguments, ToJson(campaign),
              absl::StrCat("Campaign ", campaign.name(),
                           " is closed. The PRs it accepted will finish.\n"));
}

}  // namespace temper
