#include "common/run/pause_meter.h"

#include <unistd.h>

#include <string>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "common/base/clock.h"
#include "common/base/files.h"

namespace temper::run {
namespace {

constexpr absl::Duration kLookEvery = absl::Milliseconds(100);
// A longer gap between two looks means that this process was frozen.
constexpr absl::Duration kFrozenAfter = absl::Seconds(1);

struct ProcessFacts {
  bool stopped = false;
  pid_t parent = 0;
  absl::Duration cpu_time;
};

// See proc_pid_stat(5). The process's name, in brackets, may hold anything.
ProcessFacts FactsOfProcess(pid_t pid) {
  const std::string stat =
      ReadFile(absl::StrCat("/proc/", pid, "/stat")).value_or("");
  const std::vector<std::string> fields =
      absl::StrSplit(stat.substr(stat.rfind(')') + 1), ' ', absl::SkipEmpty());
  if (fields.size() < 13) return {};
  return {.stopped = fields[0] == "T" || fields[0] == "t",
          .parent = std::stoi(fields[1]),
          .cpu_time =
              absl::Seconds(std::stoll(fields[11]) + std::stoll(fields[12])) /
              sysconf(_SC_CLK_TCK)};
}

// 0 if it has none.
pid_t ChildOfProcess(pid_t parent) {
  for (const std::string& name : ListFolder("/proc")) {
    pid_t pid = 0;
    if (absl::SimpleAtoi(name, &pid) && FactsOfProcess(pid).parent == parent) {
      return pid;
    }
  }
  return 0;
}

}  // namespace

PauseMeter::PauseMeter()
    : looked_(SteadyNow()), thread_([this] {
        while (!stop_.WaitForNotificationWithTimeout(kLookEvery)) Read();
      }) {}

PauseMeter::~PauseMeter() {
  stop_.Notify();
  thread_.join();
}

void PauseMeter::Watch(pid_t keeper) {
  const absl::MutexLock lock(mutex_);
  keeper_ = keeper;
  runner_ = 0;
  cpu_time_ = absl::ZeroDuration();
}

PauseMeter::Reading PauseMeter::Read() {
  const absl::MutexLock lock(mutex_);
  const absl::Duration gap = SteadyNow() - looked_;
  if (gap < kLookEvery) return reading_;
  looked_ += gap;
  if (runner_ == 0 && keeper_ != 0) runner_ = ChildOfProcess(keeper_);
  const ProcessFacts runner = FactsOfProcess(runner_);
  // A runner that used the CPU meanwhile was not frozen along with us.
  const bool frozen =
      gap > kFrozenAfter && runner.cpu_time - cpu_time_ < gap / 2;
  cpu_time_ = runner.cpu_time;
  reading_.stopped = runner.stopped;
  if (frozen || runner.stopped) reading_.paused += gap;
  return reading_;
}

}  // namespace temper::run
