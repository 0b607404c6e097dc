
#include "absl/log/globals.h"
#include "absl/log/initialize.h"
#include "absl/strings/str_format.h"
#include "common/api/version.h"
#include "common/base/home.h"
#include "common/base/json_file.h"
#include "common/base/subprocess.h"
#include "common/net/serve_flags.h"
#include "common/run/machine.h"
#include "common/spec/task_options.h"
#include "coordinator/coordinator.h"
#include "coordinator/store/verification.h"

namespace temper::coordinator {
namespace {

absl::Status ServeUntilStopped(const Coordinator::Options& options) {
  const SystemClock clock;
  CatchStopSignals();
  run::RaiseFileLimit();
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

void PrintVerification(const Path& home) {
  const Verification found = VerifyHome(home);
  absl::PrintF(
      "%s\n",
      DumpJson({{"runs", found.runs},
                {"weights_checked", found.weights_checked},
                {"weights_without_checksums", found.weights_without_checksums},
                {"weights_absent", found.weights_absent},
                {"damage", found.damage}}));
}

}  // namespace
}  // namespace temper::coordinator

int main(int argc, char** argv) {
  // Silence gRPC's logs, which repeat errors that we report ourselves.
  absl::InitializeLog();
  absl::SetStderrThreshold(absl::LogSeverityAtLeast::kFatal);
  temper::coordinator::Coordinator::Options options{
      .home = temper::HomeFolder(), .tasks = temper::spec::BuiltInTasks()};
  CLI::App app(
      "Keeps the campaigns of TEMPER_HOME, and hands runs to workers.");
  temper::net::AddServeFlags(app, options.serve);
  bool verify = false;
  app.add_flag("--verify", verify,
               "Serve nothing, and print as JSON what `temper doctor --verify` "
               "reports of the store and weights");
  app.set_version_flag("--version", std::string(temper::api::Version()));
  app.footer("Example: temper-coordinator --port 7410");
  if (const auto code = temper::ParseFlags(app, argc, argv)) return *code;
  if (verify) {
    temper::coordinator::PrintVerification(options.home);
    return 0;
  }
  return temper::ReportExit("temper-coordinator",
                            temper::coordinator::ServeUntilStopped(options));
}
