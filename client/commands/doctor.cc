// temper doctor: checks this machine's setup and its connection.
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "client/commands/shared_flags.h"
#include "client/connection.h"
#include "client/local_runner.h"
#include "client/render/live.h"
#include "client/verification.h"
#include "common/api/names.h"
#include "common/api/version.h"
#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/run/bubblewrap.h"
#include "common/run/machine.h"
#include "common/spec/campaign_file.h"
#include "common/spec/estimate.h"
#include "common/spec/task_options.h"
#include "temper/v1/launch.pb.h"

namespace temper::client {
namespace {

constexpr int64_t kLowDiskBytes = 5e9;
constexpr int64_t kNoDiskBytes = 2e8;

// Returns once the probe job's worker has called, or the job has ended.
absl::StatusOr<v1::Launch> AwaitProbe(Connection& connection) {
  ASSIGN_OR_RETURN(const auto asked, connection.Call<v1::ProbeLauncherResponse>(
                                         v1::ProbeLauncherRequest()));
  connection.BePatient();
  LiveDisplay display;
  while (true) {
    ASSIGN_OR_RETURN(const auto list, connection.Call<v1::ListLaunchesResponse>(
                                          v1::ListLaunchesRequest()));
    const auto found =
        std::ranges::find(list.launches(), asked.launch(), &v1::Launch::id);
    if (found == list.launches().end()) {
      return absl::NotFoundError("the job was forgotten; try again");
    }
    v1::Launch launch = *found;
    if (launch.has_start_time() || launch.has_end_time()) return launch;
    if (!list.trouble().empty()) {
      launch.set_reason(list.trouble());
      return launch;
    }
    const std::string line = Printable(
        absl::StrCat("waiting for a ", list.scheduler(), " job",
                     launch.reason().empty() ? "" : ": ", launch.reason()));
    display.Show(line);
    display.Milestone("job", line);
    absl::SleepFor(absl::Milliseconds(300));
  }
}

class Doctor {
 public:
  void CheckPrograms() {
    std::string missing;
    for (const std::string_view name : {"temper-coordinator", "temper-worker",
                                        "temper-keeper", "temper-runner"}) {
      const Path path =
          name == "temper-runner" ? RunnerProgram() : SiblingProgram(name);
      if (access(path.c_str(), X_OK) != 0) {
        absl::StrAppend(&missing, " ", name);
      }
    }
    Add("programs", missing.empty() ? "ok" : "warn",
        absl::StrCat("Temper ", api::Version(),
                     missing.empty() ? "" : "; missing beside it:", missing));
  }

  void CheckGpus() {
    const std::string driver = run::DriverVersion();
    CheckDriver(driver);
    if (!Exists(RunnerProgram())) return;
    const auto machine = run::ProbeMachine(RunnerProgram());
    if (!machine.ok()) return Add("gpus", "fail", machine.status().message());
    machine_ = *machine;
    CheckCards(*machine);
    if (!machine->gpus().empty()) CheckKernels();
    const absl::Status sandbox = run::SandboxCommand().status();
    Add("sandbox", sandbox.ok() ? "ok" : "warn",
        sandbox.ok() ? "recipes may bring their own code" : sandbox.message());
  }

  // Starts a real job, which reports what its machine has.
  absl::Status CheckLauncher() {
    ASSIGN_OR_RETURN(Connection connection, Connection::Find());
    ASSIGN_OR_RETURN(const v1::Launch launch, AwaitProbe(connection));
    if (!launch.has_start_time()) {
      Add("job", "fail", launch.reason());
      return absl::OkStatus();
    }
    const v1::Machine& machine = launch.machine();
    Add("job", "ok",
        absl::StrCat(launch.name(), " reached the coordinator after ",
                     FormatSeconds(launch.start_time().seconds() -
                                   launch.create_time().seconds())));
    CheckDriver(machine.driver());
    CheckCards(machine, launch.gpus());
    CheckDisk("disk", "for its runs", machine.disk_free_bytes());
    Add("sandbox", machine.sandbox() ? "ok" : "warn",
        machine.sandbox()
            ? "recipes may bring their own code"
            : "none works there, so recipes with their own code would wait");
    if (!machine.obstacle().empty()) Add("worker", "fail", machine.obstacle());
    return absl::OkStatus();
  }

  void CheckDisk(const char* name, const std::string& where, int64_t free) {
    Add(name,
        free < kNoDiskBytes    ? "fail"
        : free < kLowDiskBytes ? "warn"
                               : "ok",
        absl::StrCat(spec::FormatBytes(free), " free ", where));
  }

  // Returns the coordinator's campaigns that are still running.
  std::vector<v1::Campaign> CheckCoordinator() {
    auto connection = Connection::Find();
    const absl::Time start = SteadyNow();
    const auto server =
        connection.ok()
            ? connection->Call<v1::GetServerResponse>(v1::GetServerRequest())
            : connection.status();
    if (!server.ok()) {
      const bool expected = !Env("TEMPER_SERVER").empty() ||
                            !absl::IsUnavailable(server.status());
      Add("coordinator", expected ? "fail" : "warn", server.status().message());
      return {};
    }
    const std::string& address = connection->endpoint().address;
    Add("coordinator", "ok",
        absl::StrFormat("%s answered in %d ms; the token '%s' has the %s role",
                        address, absl::ToInt64Milliseconds(SteadyNow() - start),
                        server->caller().name(),
                        api::Name(server->caller().role())));
    if (!address.starts_with("tls://") && !address.starts_with("unix") &&
        !IsLoopback(address.substr(0, address.rfind(':')))) {
      Add("encryption", "warn",
          "calls cross the network in the clear; see docs/security.md for TLS");
    }
    CheckVersions(*server);
    CheckDisk("its disk", "on the coordinator", server->disk_free_bytes());
    if (!server->weights_trouble().empty()) {
      Add("weights", "fail", server->weights_trouble());
    }
    std::vector<v1::Campaign> running;
    const auto list =
        connection->Call<v1::ListCampaignsResponse>(v1::ListCampaignsRequest());
    if (!list.ok()) return running;
    std::ranges::copy_if(
        list->campaigns(), std::back_inserter(running),
        [](const auto& c) { return !c.final().has_end_time(); });
    return running;
  }

  // With `whole`, fetches the model and checks its contents.
  void CheckModel(v1::Campaign campaign, bool whole) {
    if (!campaign.task().has_base_model() || !machine_) return;
    const std::string name = campaign.model().name();
    if (name == spec::kPracticeModel && !whole) {
      return Add("model", "ok",
                 "practice, which each machine makes for itself");
    }
    if (const absl::Status found =
            PinModel(campaign, whole ? run::RunnerCommand::kInspect
                                     : run::RunnerCommand::kShape);
        !found.ok()) {
      return Add("model", "fail", absl::StrCat(name, ": ", found.message()));
    }
    const bool fits = spec::FitRun(campaign, {}, *machine_).has_value();
    Add("model", fits ? "ok" : "warn",
        absl::StrCat(name, " can be read",
                     fits ? ", and fits" : ", but does not fit",
                     " this machine"));
  }

  void CheckStoredFiles() {
    for (const auto& [name, summary, damage] : VerifyThisMachine()) {
      if (damage.empty()) Add(name, "ok", summary);
      for (const std::string& line : damage) Add(name, "fail", line);
    }
  }

  void CheckSecret() {
    const Path home = HomeFolder();
    struct stat about{};
    const bool open = Exists(home / kStoreFolder) &&
                      stat((home / kStoreFolder).c_str(), &about) == 0 &&
                      (about.st_mode & 077) != 0;
    Add("secret", open ? "fail" : "note",
        open ? absl::StrCat("other users can enter the store; chmod 700 ",
                            (home / kStoreFolder).string())
             : "the coordinator's Unix user, and anyone with a backup, can "
               "read every campaign's secret. Run agents as "
               "another user, each with its own token from `temper token "
               "create`");
  }

  void Add(const char* name, const char* status, std::string_view detail) {
    checks_.push_back(
        {{"check", name}, {"status", status}, {"detail", detail}});
    absl::StrAppendFormat(&text_, "%-5s %-12s %s\n", status, name,
                          Printable(detail));
    failed_ = failed_ || std::string_view(status) == "fail";
  }

  absl::Status Finish(OutputFormat flags) const {
    RETURN_IF_ERROR(
        Emit(flags, {{"ok", !failed_}, {"checks", checks_}}, text_));
    return failed_ ? absl::FailedPreconditionError("a check failed")
                   : absl::OkStatus();
  }

 private:
  void CheckDriver(const std::string& driver) {
    Add("driver", "ok",
        driver.empty() ? "no NVIDIA driver, so runs use the CPU" : driver);
  }

  void CheckCards(const v1::Machine& machine, int wanted = 0) {
    const auto& gpus = machine.gpus();
    if (gpus.size() < wanted || (gpus.empty() && !machine.driver().empty())) {
      return Add(
          "gpus", gpus.size() < wanted ? "fail" : "warn",
          absl::StrCat("the runner finds ", gpus.size(),
                       wanted > 0 ? absl::StrCat(" of ", wanted) : "",
                       ": it needs a CUDA build, CUDA_VISIBLE_DEVICES, and a "
                       "driver of 580 or later (525 for CUDA 12)"));
    }
    Add("gpus", "ok",
        gpus.empty()
            ? "none; " + spec::FormatBytes(machine.memory_bytes()) +
                  " of memory"
            : absl::StrCat(gpus.size(), " x ", gpus[0].name(), ", ",
                           spec::FormatBytes(gpus[0].memory_bytes()), " each"));
  }

  void CheckKernels() {
    const absl::StatusOr<Json> faults = run::ProbeOperations(RunnerProgram());
    if (!faults.ok()) return Add("kernels", "fail", faults.status().message());
    if (faults->empty()) {
      return Add("kernels", "ok",
                 "each fast operation agrees with the plain one");
    }
    for (const auto& [name, why] : faults->items()) {
      Add("kernels", "warn",
          absl::StrCat("runs leave out the fast ", name, ", and are slower: ",
                       Shorten(Printable(why.get<std::string>()), 300)));
    }
  }

  void CheckVersions(const v1::GetServerResponse& server) {
    for (const v1::TaskSpec& theirs : server.tasks()) {
      const auto ours = spec::FindTask(spec::BuiltInTasks(), theirs.name());
      if (ours.ok() && ours->scorer_version() == theirs.scorer_version()) {
        continue;
      }
      return Add("versions", "fail",
                 absl::StrCat("the coordinator scores ", theirs.name(),
                              " otherwise; install Temper ", server.version(),
                              " here"));
    }
    Add("versions", api::IsSameRelease(server.version()) ? "ok" : "warn",
        absl::StrCat("the coordinator is Temper ", server.version(),
                     ", with the same scorers"));
  }

  Json checks_ = Json::array();
  std::string text_;
  bool failed_ = false;
  std::optional<v1::Machine> machine_;
};

struct DoctorFlags : CommandFlags {
  void AddTo(CLI::App& app) override {
    app.add_option("--campaign", campaign,
                   "Also download and check this campaign's model")
        ->type_name("FILE");
    app.add_flag(
           "--launcher", launcher,
           "Check from inside a job of the coordinator's launcher instead")
        ->excludes("--campaign");
    app.add_flag(
           "--verify", verify,
           "Also check the store, weights and caches against their checksums")
        ->excludes("--launcher");
  }

  std::string campaign;
  bool launcher = false;
  bool verify = false;
};

absl::Status CheckMachine(const DoctorFlags& flags) {
  std::optional<v1::Campaign> named;
  if (!flags.campaign.empty()) {
    ASSIGN_OR_RETURN(named, LoadCampaign(flags.campaign));
  }
  Doctor doctor;
  if (flags.launcher) {
    RETURN_IF_ERROR(doctor.CheckLauncher());
    return doctor.Finish(flags);
  }
  doctor.CheckPrograms();
  doctor.CheckGpus();
  doctor.CheckDisk("home", "for " + HomeFolder().string(),
                   FreeDiskBytes(HomeFolder()));
  doctor.CheckDisk("cache", "for " + CacheFolder().string(),
                   FreeDiskBytes(CacheFolder()));
  const std::vector<v1::Campaign> running = doctor.CheckCoordinator();
  if (named) {
    doctor.CheckModel(*named, true);
  } else if (running.empty()) {
    doctor.Add("model", "note",
               "no campaign to check it for; --campaign FILE names one");
  } else {
    for (const v1::Campaign& campaign : running) {
      doctor.CheckModel(campaign, false);
    }
  }
  doctor.CheckSecret();
  if (flags.verify) doctor.CheckStoredFiles();
  return doctor.Finish(flags);
}

const Command kDoctorCommand(
    {"doctor", "Check this machine, and its connection to the coordinator",
     "doctor --campaign campaign.yaml", Topic::kStart},
    CheckMachine);

}  // namespace
}  // namespace temper::client
