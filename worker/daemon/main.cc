#include <unistd.h>

#include "absl/time/clock.h"
#include "common/command_line.h"
#include "common/machine.h"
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
  ASSIGN_OR_RETURN(options.machine, ProbeMachine(options.runner.program));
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
      .work_folder = temper::HomeFolder() / "work",
      .runner = {.program = temper::SiblingProgram("temper-runner")}};
  CLI::App app(
      "Trains and scores runs for the coordinator of TEMPER_SERVER, or else of "
      "TEMPER_HOME.");
  app.add_option("--name", options.name, "Shown by `temper workers`");
  app.add_option("--threads", options.runner.threads,
                 "Over all its runs; by default, every core")
      ->check(CLI::NonNegativeNumber);
  app.add_option("--runner", options.runner.program,
                 "Another build of temper-runner");
  app.add_option("--checkpoint-seconds", options.runner.checkpoint_seconds,
                 "Time between checkpoints")
      ->capture_default_str()
      ->check(CLI::NonNegativeNumber);
  app.add_option("--stall-seconds", options.runner.stall_seconds,
                 "The longest that a training step may take")
      ->capture_default_str()
      ->check(CLI::PositiveNumber);
  app.footer(
      "Example: TEMPER_SERVER=host:7410 TEMPER_TOKEN=$(cat worker.token) "
      "temper-worker");
  if (const auto code = temper::ParseFlags(app, argc, argv)) return *code;
  return temper::ReportExit("temper-worker", temper::Work(options));
}
