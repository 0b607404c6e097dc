#include "common/machine.h"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "common/bubblewrap.h"
#include "common/home.h"
#include "common/run_folder.h"
#include "common/status.h"
#include "common/subprocess.h"
#include "common/text.h"

namespace temper {

std::string HostName() {
  char name[256] = "localhost";
  gethostname(name, sizeof(name) - 1);
  return name;
}

int AvailableCores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof(cores), &cores) == 0 ? CPU_COUNT(&cores)
                                                          : 1;
}

void RaiseFileLimit() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
}

std::string DriverVersion() {
  const std::string text = ReadFile("/proc/driver/nvidia/version").value_or("");
  return Printable(text.substr(0, text.find('\n')));
}

absl::StatusOr<v1::Machine> ProbeMachine(const Path& runner) {
  ASSIGN_OR_RETURN(const auto folder, ScratchFolder::In(CacheFolder()));
  ASSIGN_OR_RETURN(
      const auto probe,
      Subprocess::Start({.command = {runner, "gpus", folder.path()}}));
  if (probe->Wait(absl::Minutes(5)) != 0) {
    return absl::InternalError(runner.string() + " could not list the GPUs");
  }
  v1::Machine machine;
  RETURN_IF_ERROR(ReadMessage(folder.path() / kAnswerFile, machine));
  machine.set_memory_bytes(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  machine.set_sandbox(SandboxWalls().ok());
  machine.set_driver(DriverVersion());
  return machine;
}

std::string VisibleDevices(std::string_view inherited,
                           const std::vector<int>& gpus) {
  const std::vector<std::string> names =
      absl::StrSplit(inherited, absl::ByAnyChar(", "), absl::SkipEmpty());
  return absl::StrJoin(gpus, ",", [&](std::string* out, int gpu) {
    *out += gpu < std::ssize(names) ? names[gpu] : absl::StrCat(gpu);
  });
}

}  // namespace temper
