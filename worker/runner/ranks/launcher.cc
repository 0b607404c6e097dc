#include "worker/runner/ranks/launcher.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "common/base/subprocess.h"

namespace temper::ranks {
namespace {

constexpr absl::Duration kPollEvery = absl::Milliseconds(20);

class RankProcesses {
 public:
  explicit RankProcesses(const RankGroup& group) : group_(group) {}
  RankProcesses(const RankProcesses&) = delete;

  ~RankProcesses() {
    for (const Process& process : processes_) {
      if (!process.exited) kill(process.pid, SIGKILL);
    }
    for (const Process& process : processes_) {
      if (!process.exited) waitpid(process.pid, nullptr, 0);
    }
  }

  absl::Status Fork(const std::function<int(int)>& body) {
    const pid_t launcher = getpid();
    const pid_t pid = fork();
    if (pid < 0) return absl::ErrnoToStatus(errno, "cannot start a rank");
    if (pid == 0) {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      std::_Exit(getppid() == launcher ? body(processes_.size()) : 1);
    }
    processes_.push_back({pid});
    return absl::OkStatus();
  }

  // The first rank that has exited with an error.
  std::optional<RankFailure> Poll() {
    for (int rank = 0; rank < group_.size(); ++rank) {
      Process& process = processes_[rank];
      int status = 0;
      if (process.exited || waitpid(process.pid, &status,
                                    WNOHANG | WUNTRACED | WCONTINUED) <= 0) {
        continue;
      }
      process.stopped = WIFSTOPPED(status);
      process.exited = WIFEXITED(status) || WIFSIGNALED(status);
      if (!process.exited || status == 0) continue;
      return Blame(rank,
                   DescribeExit(WIFEXITED(status) ? WEXITSTATUS(status)
                                                  : 128 + WTERMSIG(status)));
    }
    return std::nullopt;
  }

  bool AllExited() const {
    return std::ranges::all_of(processes_, &Process::exited);
  }

  // Changes whenever any rank does something.
  int64_t Activity() const {
    int64_t sum = 0;
    for (int rank = 0; rank < group_.size(); ++rank) {
      sum += group_.activity(rank).calls + group_.activity(rank).progress;
    }
    return sum;
  }

  // The rank that holds up the others, after so long without activity. Nothing
  // if all may be busy with one long task, such as waiting for a download.
  std::optional<RankFailure> FindHung(absl::Duration idle) const {
    const std::string how_long = absl::FormatDuration(idle);
    std::vector<int64_t> calls;
    for (int rank = 0; rank < group_.size(); ++rank) {
      if (processes_[rank].stopped) {
        return Blame(rank,
                     "hung: a signal has kept it stopped for " + how_long);
      }
      calls.push_back(group_.activity(rank).calls);
    }
    const auto fewest = std::ranges::min_element(calls);
    if (*fewest == std::ranges::max(calls) || group_.activity(0).alone) {
      return std::nullopt;
    }
    return Blame(fewest - calls.begin(),
                 "hung: the others have waited for it for " + how_long);
  }

 private:
  struct Process {
    pid_t pid = 0;
    bool stopped = false;
    bool exited = false;
  };

  RankFailure Blame(int rank, std::string_view what) const {
    return {rank,
            absl::StrCat("rank ", rank, " of ", group_.size(), " ", what)};
  }

  const RankGroup& group_;
  std::vector<Process> processes_;
};

}  // namespace

absl::StatusOr<std::optional<RankFailure>> LaunchRanks(
    const RankGroup& group, absl::Duration timeout,
    const std::function<int(int)>& body) {
  RankProcesses ranks(group);
  for (int rank = 0; rank < group.size(); ++rank) {
    if (absl::Status forked = ranks.Fork(body); !forked.ok()) return forked;
  }
  // Counted in polls, so that neither a change of the clock nor a pause of the
  // whole job looks like a hang.
  absl::Duration idle;
  for (int64_t seen = -1; !ranks.AllExited(); absl::SleepFor(kPollEvery)) {
    if (auto failure = ranks.Poll()) return failure;
    const int64_t activity = ranks.Activity();
    idle = std::exchange(seen, activity) == activity ? idle + kPollEvery
                                                     : absl::ZeroDuration();
    if (idle < timeout) continue;
    if (auto failure = ranks.FindHung(timeout)) return failure;
  }
  return std::nullopt;
}

}  // namespace temper::ranks
