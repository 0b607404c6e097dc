#include "absl/log/globals.h"
#include "absl/log/initialize.h"
#include "absl/strings/str_format.h"
#include "common/command_line.h"
#include "common/home.h"
#include "common/input/task_options.h"
#include "common/subprocess.h"
#include "coordinator/coordinator.h"

namespace temper {
namespace {

absl::Status Serve(const Coordinator::Options& options) {
  const SystemClock clock;
  CatchStopSignals();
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
                                       .port = temper::kDefaultPort,
                                       .http_port = temper::kDefaultHttpPort,
                                       .tasks = temper::BuiltInTasks()};
  double lease_seconds = absl::ToDoubleSeconds(options.lease);
  CLI::App app(
      "Keeps the campaigns of TEMPER_HOME, and hands runs to workers.");
  app.option_defaults()->always_capture_default();
  app.add_option("--host", options.host,
                 "Where gRPC listens. Calls are not encrypted");
  app.add_option("--port", options.port, "For gRPC; 0 picks a free one")
      ->check(CLI::Range(0, 65535));
  app.add_option("--http-port", options.http_port, "For the page, on loopback")
      ->check(CLI::Range(0, 65535));
  app.add_option("--lease", lease_seconds,
                 "Seconds of silence before a worker loses its run")
      ->check(CLI::Range(1, 3600));
  app.footer("Example: temper-coordinator --port 7410");
  if (const auto code = temper::ParseFlags(app, argc, argv)) return *code;
  options.lease = absl::Seconds(lease_seconds);
  return temper::ReportExit("temper-coordinator", temper::Serve(options));
}
