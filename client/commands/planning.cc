// temper plan

#include <algorithm>
#include <cmath>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "client/commands/commands.h"
#include "client/commands/output.h"
#include "client/commands/submitting.h"
#include "client/commands/watch.h"
#include "client/connection.h"
#include "client/plan/plan.h"
#include "client/render/live.h"
#include "common/json_file.h"
#include "common/names.h"
#include "common/records_json.h"
#include "common/status.h"
#include "common/subprocess.h"
#include "common/text.h"

namespace temper {
namespace {

// Keeps a plan's PRs coming until its budget is spent and they have ended.
class Driver {
 public:
  Driver(const Arguments& arguments, Connection& connection, Plan& plan,
         std::string campaign)
      : arguments_(arguments),
        connection_(connection),
        plan_(plan),
        campaign_(std::move(campaign)) {}

  // Returns why it stopped short of its budget, or "".
  absl::StatusOr<std::string> Run() {
    ASSIGN_OR_RETURN(auto news,
                     connection_.ListEvents(-1, absl::ZeroDuration()));
    connection_.BePatient(absl::Minutes(30));
    ASSIGN_OR_RETURN(const auto prs, connection_.ListPrs(campaign_));
    for (const v1::Pr& pr : prs) plan_.See(pr);
    if (!plan_.own().empty()) {
      display_.Print(absl::StrCat("Going on with ", plan_.name(),
                                  ", which has ",
                                  Count(plan_.own().size(), "PR"), "\n"));
    }
    while (!StopRequested()) {
      RETURN_IF_ERROR(TopUp());
      if (Active() == 0 && (Spent() || !stopped_.empty())) return stopped_;
      display_.Show(absl::StrFormat("%d of %d submitted, %d under way",
                                    plan_.own().size(), arguments_.budget,
                                    Active()));
      ASSIGN_OR_RETURN(news,
                       connection_.ListEvents(news.cursor(), absl::Seconds(2)));
      RETURN_IF_ERROR(Follow(news));
    }
    return absl::CancelledError(
        "interrupted; its PRs go on, and so will the same command");
  }

 private:
  bool Spent() const { return std::ssize(plan_.own()) >= arguments_.budget; }

  int Active() const {
    return std::ranges::count_if(
        plan_.own(), [](const auto& entry) { return IsActive(entry.second); });
  }

  absl::Status Follow(const v1::ListEventsResponse& news) {
    std::set<int> changed;
    for (const v1::Event& event : news.events()) {
      if (event.campaign() != campaign_ || event.pr() == 0) continue;
      changed.insert(event.pr());
      if (plan_.own().contains(event.pr()) && event.run().has_outcome()) {
        display_.Print(Printable(EventText(event)) + "\n");
      }
    }
    for (const int number : changed) {
      ASSIGN_OR_RETURN(const auto reply, connection_.GetPr(number));
      plan_.See(reply.pr());
    }
    return absl::OkStatus();
  }

  // One more than the fleet can run, so that no worker waits, and no more, so
  // that each is chosen knowing as much as can be known.
  absl::Status TopUp() {
    if (Spent() || !stopped_.empty()) return absl::OkStatus();
    ASSIGN_OR_RETURN(const auto about, connection_.GetCampaign(campaign_));
    const int wanted = arguments_.parallel > 0 ? arguments_.parallel
                                               : std::ceil(about.slots()) + 1;
    if (about.campaign().closed()) stopped_ = "the campaign is closed";
    while (!Spent() && stopped_.empty() && Active() < wanted) {
      const int quota = about.campaign().quota_prs();
      if (quota > 0 && Active() >= quota) break;
      std::optional<v1::SubmitRequest> request = plan_.Propose();
      if (!request) {
        stopped_ = "every recipe of the space has been tried";
        break;
      }
      request->set_author(AuthorOf(arguments_));
      const auto reply = connection_.Submit(*request);
      if (absl::IsResourceExhausted(reply.status()) && Active() > 0) {
        break;
      }  // Until one ends.
      if (absl::IsResourceExhausted(reply.status()) ||
          absl::IsFailedPrecondition(reply.status())) {
        stopped_ = reply.status().message();
        break;
      }
      RETURN_IF_ERROR(reply.status());
      plan_.See(reply->pr());
      display_.Print(absl::StrCat("PR ", reply->pr().number(), "  ",
                                  Printable(reply->pr().recipe().title()),
                                  "\n"));
    }
    return absl::OkStatus();
  }

  const Arguments& arguments_;
  Connection& connection_;
  Plan& plan_;
  const std::string campaign_;
  LiveDisplay display_;
  std::string stopped_;
};

}  // namespace

absl::Status RunPlan(const Arguments& arguments) {
  ASSIGN_OR_RETURN(Connection connection, Connection::Find());
  ASSIGN_OR_RETURN(const auto about,
                   connection.GetCampaign(arguments.campaign));
  ASSIGN_OR_RETURN(Plan plan, Plan::Read(arguments.file, about.campaign()));
  CatchStopSignals();
  ASSIGN_OR_RETURN(
      const std::string stopped,
      Driver(arguments, connection, plan, about.campaign().name()).Run());
  Json json = {{"plan", plan.name()},
               {"prs", Json::array()},
               {"best", nullptr},
               {"expected", nullptr},
               {"stopped", If(!stopped.empty(), stopped)}};
  for (const auto& [number, pr] : plan.own()) json["prs"].push_back(number);
  std::string text =
      absl::StrCat(plan.name(), " made ", Count(plan.own().size(), "PR"),
                   stopped.empty() ? "" : ", and stopped: ", stopped, ".\n");
  if (const auto best = plan.Best()) {
    json["best"] = best->first;
    json["expected"] = best->second;
    absl::StrAppendFormat(&text,
                          "Its pick is PR %d, expected to score %.3f. `temper "
                          "board` has the last word.\n",
                          best->first, best->second);
  }
  return Emit(arguments, json, text);
}

}  // namespace temper
