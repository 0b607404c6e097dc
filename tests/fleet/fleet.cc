#include "tests/fleet/fleet.h"

#include "absl/strings/match.h"
#include "client/connection.h"
#include "common/home.h"

namespace temper {

std::string ProcessesIn(const Path& folder) {
  std::string lines;
  for (const std::string& name : ListFolder("/proc")) {
    const std::string line =
        ReadFile("/proc/" + name + "/cmdline").value_or("");
    if (absl::StrContains(line, folder.string())) lines += line;
  }
  return lines;
}

std::unique_ptr<Subprocess> Fleet::Spawn(std::vector<std::string> command,
                                         const std::string& name) const {
  command[0] = SiblingProgram(command[0]);
  const Path out = folder_.path() / (name + ".out");
  const Path errors = folder_.path() / (name + ".errors");
  RemoveAll(out);
  RemoveAll(errors);
  return Subprocess::Start({.command = command,
                            .environment = {{"TEMPER_HOME", home()},
                                            {"TEMPER_SERVER", ""},
                                            {"TEMPER_TOKEN", token_}},
                            .output = out,
                            .errors = errors})
      .value();
}

Output Fleet::Temper(std::vector<std::string> arguments) const {
  arguments.insert(arguments.begin(), "temper");
  return {.code = Spawn(arguments, "cli")->Wait(absl::Minutes(5)).value_or(-1),
          .out = ReadFile(folder_.path() / "cli.out").value(),
          .errors = ReadFile(folder_.path() / "cli.errors").value()};
}

std::string Fleet::Submit(const std::string& recipe,
                          std::vector<std::string> flags) const {
  flags.insert(flags.begin(),
               {"submit", folder_.Write("recipe.yaml", recipe), "--json"});
  return Temper(flags).json().at("pr").dump();
}

void LineFleet::SetUp() {
  StartCoordinator();
  v1::Campaign campaign;
  campaign.set_name("lines");
  campaign.mutable_task()->set_name("line");
  ASSERT_OK(Connection(LocalEndpoint(home(), "admin").value())
                .CreateCampaign(campaign));
}

void LineFleet::StartCoordinator() {
  coordinator_ =
      Coordinator::Start(
          {.home = home(), .port = port_, .tasks = {LineTaskSpec()}}, clock_)
          .value();
  const std::string address = coordinator_->address();
  port_ = std::stoi(address.substr(address.find(':') + 1));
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
