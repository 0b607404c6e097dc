// temper campaign ...
#include <iostream>
#include <utility>

#include "client/commands/shared_flags.h"
#include "client/commands/watch.h"
#include "client/connection.h"
#include "client/local_runner.h"
#include "client/render/board_text.h"
#include "client/render/campaign_text.h"
#include "client/render/data_text.h"
#include "client/render/pr_text.h"
#include "client/render/table.h"
#include "common/api/conclusion.h"
#include "common/api/names.h"
#include "common/base/clock.h"
#include "common/spec/campaign_changes.h"
#include "common/spec/estimate.h"
#include "common/spec/scoring_keys.h"

namespace temper::client {
namespace {

const Command kCampaignCommand(
    {"campaign", "Create, change, copy, close and delete campaigns",
     "campaign create campaign.yaml", Topic::kSearch});

struct NamedCampaignFlags : CommandFlags {
  void AddTo(CLI::App& app) override {
    AddCampaignName(app, campaign, "NAME,--campaign");
  }

  std::string campaign;
};

std::string PauseText(const v1::Campaign& before, bool paused) {
  if (before.final().has_end_time()) {
    return paused ? " has ended. Its post-hoc runs will not start until it is "
                    "resumed.\n"
                  : " has ended. Its post-hoc runs may start again.\n";
  }
  if (paused) {
    return " is paused. Its running runs will finish, and no more will "
           "start.\n";
  }
  return before.paused() ? " goes on.\n" : " was not paused.\n";
}

absl::Status SetPaused(const NamedCampaignFlags& flags, bool paused) {
  ASSIGN_OR_RETURN(Connection connection, Connection::Find());
  ASSIGN_OR_RETURN(const auto found, connection.GetCampaign(flags.campaign));
  const v1::Campaign& before = found.campaign();
  if (!paused && !before.paused() && before.final().has_end_time()) {
    return absl::FailedPreconditionError(absl::StrCat(
        "campaign ", before.name(),
        " has ended, and cannot be reopened. `temper submit` still runs a "
        "recipe "
        "as post-hoc, and `temper campaign clone` goes on from its best "
        "recipes"));
  }
  auto request = About<v1::PauseCampaignRequest>(before.name());
  request.set_paused(paused);
  ASSIGN_OR_RETURN(const auto reply,
                   connection.Call<v1::PauseCampaignResponse>(request));
  return Emit(flags, api::ToJson(reply.campaign()),
              "Campaign " + before.name() + PauseText(before, paused));
}

absl::Status PauseCampaign(const NamedCampaignFlags& flags) {
  return SetPaused(flags, true);
}

const Command kCampaignPauseCommand({"campaign pause", "Stop starting its runs",
                                     "campaign pause crystallize"},
                                    PauseCampaign);

absl::Status ResumeCampaign(const NamedCampaignFlags& flags) {
  return SetPaused(flags, false);
}

const Command kCampaignResumeCommand({"campaign resume", "Start its runs again",
                                      "campaign resume crystallize"},
                                     ResumeCampaign);

struct CreateCampaignFlags : CommandFlags {
  void AddTo(CLI::App& app) override {
    app.add_option("FILE", file, "A YAML or JSON file")->required();
  }

  std::string file;
};

absl::Status CreateCampaign(const CreateCampaignFlags& flags) {
  ASSIGN_OR_RETURN(v1::Campaign campaign, LoadCampaign(flags.file));
  ASSIGN_OR_RETURN(Connection connection, Connection::Find());
  ASSIGN_OR_RETURN(const PinnedData data, PinWithData(campaign));
  PrintWarnings(CampaignWarnings(campaign, data.summary));
  ASSIGN_OR_RETURN(campaign,
                   connection.CreateCampaign(campaign, data.folder.path()));
  return Emit(flags, api::ToJson(campaign), CampaignText(campaign));
}

const Command kCampaignCreateCommand({"campaign create",
                                      "Start a campaign from its file",
                                      "campaign create campaign.yaml"},
                                     CreateCampaign);

absl::Status ListCampaigns(const CommandFlags& flags) {
  ASSIGN_OR_RETURN(Connection connection, Connection::Find());
  ASSIGN_OR_RETURN(const auto reply, connection.Call<v1::ListCampaignsResponse>(
                                         v1::ListCampaignsRequest()));
  Table table({"name", "state", "task", "model", "created"});
  for (const v1::Campaign& c : reply.campaigns()) {
    table.Add({c.name(), api::PhaseOf(c), c.task().name(), c.model().name(),
               FormatTime(c.create_time())});
  }
  return Emit(
      flags, {{"campaigns", api::ToJsonList(reply.campaigns())}},
      reply.campaigns().empty() ? "No campaign yet.\n" : table.Render());
}

const Command kCampaignListCommand({"campaign list", "List the campaigns",
                                    "campaign list"},
                                   ListCampaigns);

absl::Status ShowCampaign(const NamedCampaignFlags& flags) {
  ASSIGN_OR_RETURN(Connection connection, Connection::Find());
  ASSIGN_OR_RETURN(const auto reply, connection.GetCampaign(flags.campaign));
  Json json = api::ToJson(reply.campaign());
  json["base_runs"] = api::ToJsonList(reply.base_runs());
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
  return Emit(flags, json, text);
}

const Command kCampaignShowCommand(
    {"campaign show", "Show its settings and the base model's scores",
     "campaign show crystallize"},
    ShowCampaign);

struct EditCampaignFlags : NamedCampaignFlags {
  void AddTo(CLI::App& app) override {
    NamedCampaignFlags::AddTo(app);
    AddChanges(app, changes,
               "deadline, quota.prs, quota.hours, time_limit, goal, ideas or "
               "ideas.NAME; null removes one; may be repeated")
        ->required();
  }

  std::vector<std::string> changes;
};

absl::Status EditCampaign(const EditCampaignFlags& flags) {
  ASSIGN_OR_RETURN(Connection connection, Connection::Find());
  ASSIGN_OR_RETURN(const auto found, connection.GetCampaign(flags.campaign));
  const v1::Campaign& before = found.campaign();
  auto request = About<v1::EditCampaignRequest>(before.name());
  for (const std::string& change : flags.changes) {
    request.add_changes(PrintableLines(change));
  }
  ASSIGN_OR_RETURN(const auto reply,
                   connection.Call<v1::EditCampaignResponse>(request));
  const v1::Campaign& after = reply.campaign();
  const std::string changed = Printable(spec::DescribeEdit(before, after));
  std::string text = absl::StrCat(
      "Campaign ", after.name(),
      changed.empty() ? " had those settings already" : ": changed ", changed,
      ".\n");
  if (after.closed() && ToTime(after.deadline()) != ToTime(before.deadline())) {
    text +=
        "It stays closed, so the deadline binds only its final. `temper "
        "campaign clone` goes on from its best recipes.\n";
  }
  return Emit(flags, api::ToJson(after), text);
}

const Command kCampaignEditCommand(
    {"campaign edit", "Change its deadline, quota, time limit, goal or ideas",
     "campaign edit crystallize --set deadline=24h"},
    EditCampaign);

struct DeleteCampaignFlags : CommandFlags {
  void AddTo(CLI::App& app) override {
    app.add_option("NAME", campaign, "The campaign")->required();
    app.add_flag("--yes", yes, "Delete it; this cannot be undone");
  }

  std::string campaign;
  bool yes = false;
};

absl::Status DeleteCampaign(const DeleteCampaignFlags& flags) {
  if (flags.campaign.empty()) return BadInput("name the campaign to delete");
  ASSIGN_OR_RETURN(Connection connection, Connection::Find());
  if (!flags.yes) {
    RETURN_IF_ERROR(connection.GetCampaign(flags.campaign).status());
    return BadInput(
        "this would remove ", flags.campaign,
        " with all its PRs, scores, logs and weights, for good; add "
        "--yes to do it, after `temper backup` if in doubt");
  }
  ASSIGN_OR_RETURN(const auto reply,
                   connection.Call<v1::DeleteCampaignResponse>(
                       About<v1::DeleteCampaignRequest>(flags.campaign)));
  return Emit(
      flags,
      {{"campaign", flags.campaign},
       {"prs", reply.prs()},
       {"weight_bytes", reply.weight_bytes()}},
      absl::StrCat("Deleted campaign ", flags.campaign, ", with ",
                   Count(reply.prs(), "PR"), " and ",
                   spec::FormatBytes(reply.weight_bytes()), " of weights.\n"));
}

const Command kCampaignDeleteCommand({"campaign delete",
                                      "Remove a campaign, and free its disk",
                                      "campaign delete crystallize --yes"},
                                     DeleteCampaign);

struct CloseCampaignFlags : NamedCampaignFlags {
  void AddTo(CLI::App& app) override {
    NamedCampaignFlags::AddTo(app);
    app.add_flag("--wait", wait, "Wait for the final's result");
  }

  bool wait = false;
};

std::string ClosedText(const v1::Campaign& campaign) {
  const std::string& name = campaign.name();
  if (campaign.final().has_end_time()) {
    return absl::StrCat("Campaign ", name,
                        " has ended. `temper board` shows its result.");
  }
  if (campaign.paused() && spec::WhyOutdated(campaign).empty()) {
    return absl::StrCat(
        "Campaign ", name,
        " is closed, but paused: its runs and its final wait for "
        "`temper campaign resume ",
        name, "`.");
  }
  return absl::StrCat("Campaign ", name,
                      campaign.has_final()
                          ? " has had its finalists named; it gets one final."
                          : " is closed. Its PRs and replicates will finish, "
                            "and then the final "
                            "will run.");
}

absl::Status CloseCampaign(const CloseCampaignFlags& flags) {
  ASSIGN_OR_RETURN(Connection connection, Connection::Find());
  ASSIGN_OR_RETURN(const auto campaign,
                   connection.CloseCampaign(flags.campaign));
  if (!flags.wait) {
    return Emit(flags, api::ToJson(campaign),
                ClosedText(campaign) +
                    (campaign.has_final() || campaign.paused()
                         ? "\n"
                         : "\n`temper board --watch` follows it.\n"));
  }
  constexpr int kRows = 20;
  std::string said;
  const auto has_ended = [&](const v1::Board& now) -> absl::StatusOr<bool> {
    const bool ended = now.campaign().final().has_end_time();
    if (ended && std::ranges::none_of(now.whole_runs(), [](const v1::Run& run) {
          return api::IsActive(run);
        })) {
      return true;
    }
    if (now.campaign().paused() && spec::WhyOutdated(now.campaign()).empty()) {
      return absl::FailedPreconditionError(ClosedText(now.campaign()));
    }
    const std::string waiting =
        now.stranded().empty() && !ended
            ? "Waiting for the final; `temper queue` shows what is left."
            : api::Conclusions(now).back();
    if (std::exchange(said, waiting) != waiting) std::cerr << waiting << "\n";
    return false;
  };
  ASSIGN_OR_RETURN(const v1::Board board,
                   WatchBoard(connection, campaign.name(), v1::SPLIT_HELDOUT,
                              kRows, has_ended));
  Json json = api::ToJson(board.campaign());
  json["verdicts"] = api::ToJson(board)["verdicts"];
  RETURN_IF_ERROR(Emit(flags, json, BoardText(board)));
  return StopRequested()
             ? absl::CancelledError("interrupted; the final goes on")
             : absl::OkStatus();
}

const Command kCampaignCloseCommand(
    {"campaign close", "Finish its PRs, then run the final on sealed problems",
     "campaign close crystallize --wait"},
    CloseCampaign);

}  // namespace
}  // namespace temper::client
