
#include "absl/log/globals.h"
#include "absl/log/initialize.h"
#include "absl/strings/str_format.h"
#include "common/home.h"
#include "common/input/task_options.h"
#include "common/machine.h"
#include "common/serve_flags.h"
#include "common/subprocess.h"
#include "common/version.h"
#include "coordinator/coordinator.h"

namespace temper {
namespace {

absl::Status ServeUntilStopped(const Coordinator::Options& options) {
  const SystemClock clock;
  CatchStopSignals();
  RaiseFileLimit();
  ASSIGN_OR_RETURN(const auto coordinator, Coordinator::Start(options, clock));
  absl::FPrintF(stderr, "serving %s on %s and %s\n", options.home.string(),
                coordinator->address(), coordinator->page());
  absl::Status previous;
  while (!StopRequested()) {
    const absl::Status status = coordinator->Tick();
    if (status != previous) ReportExit("temper-coordinator", status);
    previous = status;
    absl::SleepFor(absl::Milliseconds(200));
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace temper

int main(int argc, char** argv) {
  // gRPC logs what we report in our own words.
  absl::InitializeLog();
  absl::SetStderrThreshold(absl::LogSeverityAtLeast::kFatal);
  temper::Coordinator::Options options{.home = temper::HomeFolder(),
                                       .tasks = temper::BuiltInTasks()};
  CLI::App app(
      "Keeps the campaigns of TEMPER_HOME, and hands runs to workers.");
  temper::AddServeFlags(app, options.serve);
  app.set_version_flag("--version", std::string(temper::Version()));
  app.footer("Example: temper-coordinator --port 7410");
  if (const auto code = temper::ParseFlags(app, argc, argv)) return *code;

  return temper::ReportExit("temper-coordinator",
                            temper::ServeUntilStopped(options));
}
