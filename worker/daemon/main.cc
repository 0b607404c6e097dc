#include <unistd.h>

#include "absl/time/clock.h"
#include "common/command_line.h"
#include "common/status.h"
#include "worker/daemon/daemon.h"

namespace temper {
namespace {

std::string HostName() {
  char name[256] = "worker";
  gethostname(name, sizeof(name) - 1);
  return name;
}

absl::Status Work(Daemon::Options options) {
  CatchStopSignals();
  ASSIGN_OR_RETURN(options.coordinator, FindEndpoint("worker"));
  ASSIGN_OR_RETURN(const auto daemon, Daemon::Start(options));
  absl::StatusCode previous = absl::StatusCode::kOk;
  while (!StopRequested()) {
    absl::Status status = daemon->Tick();
    if (absl::IsUnauthenticated(status) || absl::IsPermissionDenied(status)) {
      return status;
    }
    if (status.code() != previous) {
      ReportExit(daemon->id(), Annotate(status, "will keep trying"));
    }
    previous = status.code();
    if (!status.ok()) absl::SleepFor(absl::Milliseconds(300));
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace temper

int main(int argc, char** argv) {
  temper::Daemon::Options options{
      .name = temper::HostName(),
      .runner = temper::SiblingProgram("temper-runner"),
      .work_folder = temper::HomeFolder() / "work"};
  CLI::App app(
      "Trains and scores runs for the coordinator of TEMPER_SERVER, or else of "
      "TEMPER_HOME.");
  app.add_option("--name", options.name, "Shown by `temper workers`");
  app.add_option("--threads", options.threads, "For a run; default every core")
      ->check(CLI::NonNegativeNumber);
  app.add_option("--runner", options.runner, "Another build of temper-runner");
  app.footer(
      "Example: TEMPER_SERVER=host:7410 TEMPER_TOKEN=$(cat worker.token) "
      "temper-worker");
  if (const auto code = temper::ParseFlags(app, argc, argv)) return *code;
  return temper::ReportExit("temper-worker", temper::Work(options));
}
