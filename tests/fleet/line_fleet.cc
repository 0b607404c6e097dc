#include "tests/fleet/line_fleet.h"

#include "client/connection.h"

namespace temper {

void LineFleet::SetUp() {
  StartCoordinator();
  v1::Campaign campaign;
  campaign.set_name("lines");
  campaign.mutable_task()->set_name("line");
  ASSERT_OK(client::Connection(LocalEndpoint(home(), "admin").value())
                .CreateCampaign(campaign));
}

void LineFleet::StartCoordinator() {
  coordinator_ = coordinator::Coordinator::Start(
                     {.home = home(),
                      .serve = {.port = port_, .backoff_seconds = 0},
                      .tasks = {LineTaskSpec()}},
                     clock_)
                     .value();
}

std::unique_ptr<Subprocess> LineFleet::StartWorker() const {
  return Spawn({"temper-worker", "--threads", "1", "--runner",
                SiblingProgram("temper-line-runner")},
               "worker");
}

bool LineFleet::AwaitGate(const std::string& pr, int run) const {
  return Eventually([&] {
    return Temper({"show", pr, "--json"})
               .json()["runs"][run]["progress"]["stage"] == "gate";
  });
}

}  // namespace temper
