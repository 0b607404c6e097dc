// The launcher's jobs.

#include "common/base/status.h"
#include "coordinator/schedule/launches.h"
#include "coordinator/service/call.h"
#include "coordinator/state/change.h"
#include "coordinator/state/decision.h"
#include "coordinator/view/view.h"
#include "temper/v1/launch.pb.h"

namespace temper::coordinator {

absl::Status Serve(const Call& call, const v1::ListLaunchesRequest& /*request*/,
                   v1::ListLaunchesResponse& reply) {
  return call.Look([&](const View& view) {
    for (const auto& [id, launch] : view.state().launches()) {
      *reply.add_launches() = View::Of(launch);
    }
    reply.set_scheduler(view.state().launcher().scheduler);
    reply.set_trouble(view.state().Trouble(kLauncherTrouble));
    return absl::OkStatus();
  });
}

absl::Status Serve(const Call& call, const v1::ProbeLauncherRequest& request,
                   v1::ProbeLauncherResponse& reply) {
  ASSIGN_OR_RETURN(
      const v1::Receipt receipt,
      call.Change(request, [&](Decision& decision, v1::Receipt& made) {
        ASSIGN_OR_RETURN(const int id, AskForProbe(decision));
        made.set_number(id);
        return absl::OkStatus();
      }));
  reply.set_launch(receipt.number());
  return absl::OkStatus();
}

}  // namespace temper::coordinator
