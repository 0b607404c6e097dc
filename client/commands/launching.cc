// The launcher's jobs, and what they need beforehand.

#include "absl/strings/str_cat.h"
#include "client/commands/commands.h"
#include "client/commands/output.h"
#include "client/connection.h"
#include "client/local_runner.h"
#include "client/render/table.h"
#include "common/clock.h"
#include "common/input/campaign_file.h"
#include "common/json_file.h"
#include "common/records_json.h"
#include "common/status.h"
#include "temper/v1/launch.pb.h"

namespace temper {

absl::Status Launches(const Arguments& arguments) {
  ASSIGN_OR_RETURN(Connection connection, Connection::Find());
  ASSIGN_OR_RETURN(const auto reply, connection.Call<v1::ListLaunchesResponse>(
                                         v1::ListLaunchesRequest()));
  Json list = Json::array();
  Table table({"job", "for", ">GPUs", "state", "reason"});
  for (const v1::Launch& launch : reply.launches()) {
    const char* state = launch.has_end_time()     ? "ended"
                        : launch.has_start_time() ? "working"
                                                  : "waiting";
    const char* kind = launch.run() != 0                        ? "one_run"
                       : launch.kind() == v1::LAUNCH_KIND_PROBE ? "probe"
                                                                : "public";
    list.push_back({{"launch", launch.id()},
                    {"name", launch.name()},
                    {"kind", kind},
                    {"run", If(launch.run() != 0, launch.run())},
                    {"gpus", launch.gpus()},
                    {"state", state},
                    {"worked", launch.worked()},
                    {"reason", launch.reason()},
                    {"created", FormatTime(launch.create_time())}});
    table.Add({launch.name(),
               launch.run() != 0 ? absl::StrCat("run ", launch.run()) : kind,
               absl::StrCat(launch.gpus()), state, launch.reason()});
  }
  return Emit(arguments,
              {{"scheduler", If(!reply.scheduler().empty(), reply.scheduler())},
               {"trouble", If(!reply.trouble().empty(), reply.trouble())},
               {"launches", list}},
              absl::StrCat(reply.scheduler().empty()
                               ? "The coordinator has no --launcher.\n"
                           : list.empty() ? "No job yet.\n"
                                          : table.Render(),
                           reply.trouble().empty()
                               ? ""
                               : "\nTrouble: " + reply.trouble() + "\n"));
}

absl::Status Fetch(const Arguments& arguments) {
  if (arguments.model.empty() == arguments.campaign.empty()) {
    return BadInput("name a model, or give --campaign FILE");
  }
  ASSIGN_OR_RETURN(v1::Campaign campaign, LoadCampaign(arguments.campaign));
  if (!campaign.has_model()) {
    return BadInput(campaign.task().name(), " needs no model");
  }
  v1::BaseModel& model = *campaign.mutable_model();
  if (!arguments.model.empty()) {
    ASSIGN_OR_RETURN(*model.mutable_name(),
                     ResolveModelName(arguments.model, "."));
  }
  model.set_revision(arguments.revision);
  ASSIGN_OR_RETURN(const Json answer, AskRunner("fetch", PublicJob(campaign)));
  return Emit(arguments, answer,
              absl::StrCat(model.name(), " is in ", answer.value("folder", ""),
                           "\nIts content hash is ",
                           answer.value("hash", "").substr(0, 16), ".\n"));
}

}  // namespace temper
