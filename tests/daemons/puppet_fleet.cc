#include "tests/daemons/puppet_fleet.h"

#include "absl/log/absl_check.h"
#include "common/spec/campaign_file.h"
#include "common/spec/task_options.h"

namespace temper {

void PuppetFleet::StartCoordinator(std::vector<std::string> flags) {
  RemoveAll(home() / kAddressFile);
  flags.insert(flags.begin(),
               {"temper-coordinator", "--port", port_, "--http-port", "0"});
  coordinator_ = Spawn(flags, "coordinator");
  ABSL_CHECK(Eventually(
      [&] { return Exists(home() / kAddressFile) || coordinator_->Wait({}); }));
  ABSL_CHECK(!coordinator_->Wait({}))
      << *ReadFile(folder_.path() / "coordinator.errors");
}

void PuppetFleet::Start(const std::string& campaign,
                        const std::vector<std::string>& flags) {
  StartCoordinator(flags);
  v1::Campaign opened =
      spec::ParseCampaign(FileOf(campaign, folder_.path() / "c.yaml"),
                          spec::BuiltInTasks(), absl::Now())
          .value();
  opened.mutable_model()->set_content_hash("a puppet needs no model");
  ABSL_CHECK_OK(Admin().CreateCampaign(opened));
}

void PuppetFleet::KillCoordinator() { coordinator_.reset(); }

std::unique_ptr<Subprocess> PuppetFleet::StartWorker(
    const std::string& name, std::vector<std::string> environment,
    const std::vector<std::string>& flags) const {
  environment.insert(environment.begin(), "/usr/bin/env");
  environment.insert(environment.end(),
                     {SiblingProgram("temper-worker"), "--name", name,
                      "--runner", SiblingProgram("temper-puppet")});
  environment.insert(environment.end(), flags.begin(), flags.end());
  return Spawn(environment, name);
}

client::Connection PuppetFleet::Admin() const {
  client::Connection connection(LocalEndpoint(home(), "admin").value());
  connection.BePatient();
  return connection;
}

absl::StatusOr<v1::SubmitResponse> PuppetFleet::Send(
    client::Connection& connection, const std::string& recipe,
    const std::string& request_id) {
  v1::SubmitRequest request;
  *request.mutable_recipe() = FileOf(recipe);
  request.set_request_id(request_id);
  return connection.Submit(request);
}

v1::Pr PuppetFleet::PrNow(int number) const {
  return Admin().GetPr(number).value().pr();
}

bool PuppetFleet::Reaches(int pr, v1::PrState state) const {
  return Eventually([&] { return PrNow(pr).state() == state; });
}

bool PuppetFleet::IsAtGate(int pr, int run) const {
  return Eventually([&] {
    const v1::Pr now = PrNow(pr);
    return now.runs_size() > run && now.runs(run).progress().done() == 5;
  });
}

bool PuppetFleet::QueueEmpties() const {
  client::Connection connection = Admin();
  return Eventually(
      [&] { return connection.ListQueue().value().total() == 0; });
}

std::map<int, int> PuppetFleet::CountEvents(v1::EventKind kind) const {
  std::map<int, int> counts;
  client::Connection connection = Admin();
  for (auto page = connection.ListEvents(0, {}); !page->events().empty();
       page = connection.ListEvents(page->cursor(), {})) {
    for (const v1::Event& event : page->events()) {
      if (event.kind() == kind) ++counts[event.run().id()];
    }
  }
  return counts;
}

std::string PuppetFleet::Url(const std::string& path) const {
  return ReadFile(home() / kPageFile).value() + path.substr(1);
}

}  // namespace temper
