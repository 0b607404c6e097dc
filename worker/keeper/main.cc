// temper-keeper PROGRAM [ARGUMENT]...
//
// Runs a program and, when it ends or on SIGTERM, kills everything that it
// started. Exits as the program did, with 128 plus the signal if one ended it.
// A process of its own, because a daemon that is killed can clean up nothing.
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>

namespace {

// A child's id cannot be reused before we reap it, so no unrelated process is
// killed.
void KillChildren() {
  std::error_code ignored;
  for (const auto& entry :
       std::filesystem::directory_iterator("/proc", ignored)) {
    // "PID (NAME) STATE PARENT ...", where the name may hold anything.
    std::ostringstream text;
    text << std::ifstream(entry.path() / "stat").rdbuf();
    const std::string stat = text.str();
    pid_t pid = 0;
    pid_t parent = 0;
    char state = 0;
    std::istringstream(stat) >> pid;
    std::istringstream(stat.substr(stat.rfind(')') + 1)) >> state >> parent;
    if (pid > 0 && parent == getpid()) kill(pid, SIGKILL);
  }
}

// As a subreaper we inherit each killed process's children, and kill them next.
void KillDescendants() {
  for (pid_t ended = 0; ended >= 0;) {
    ended = waitpid(-1, nullptr, WNOHANG);
    if (ended != 0) continue;
    KillChildren();
    usleep(1000);
  }
}

int AwaitExit(pid_t child, const sigset_t& signals) {
  for (int signal = 0; sigwait(&signals, &signal) == 0 && signal == SIGCHLD;) {
    int status = 0;
    for (pid_t ended = 1; ended > 0;) {
      ended = waitpid(-1, &status, WNOHANG);
      if (ended != child) continue;
      return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    }
  }
  return 128 + SIGTERM;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 2) return 2;
  sigset_t signals;
  sigset_t inherited;
  sigemptyset(&signals);
  for (const int signal : {SIGCHLD, SIGTERM, SIGINT, SIGHUP}) {
    sigaddset(&signals, signal);
  }
  sigprocmask(SIG_BLOCK, &signals, &inherited);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  const pid_t child = fork();
  if (child < 0) return 127;
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sigprocmask(SIG_SETMASK, &inherited, nullptr);
    execv(argv[1], argv + 1);
    _exit(127);
  }
  const int code = AwaitExit(child, signals);
  KillDescendants();
  return code;
}
