// Child processes that do not outlive their parent.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "common/base/files.h"

namespace temper {

// A child in a process group of its own. It is killed if the thread that
// started it ends, and its whole group is killed when it is destroyed.
// Not thread-safe.
class Subprocess {
 public:
  struct Options {
    std::vector<std::string> command;  // The first word is a path.
    // Changes to this process's environment. An empty value unsets.
    std::map<std::string, std::string> environment;
    Path output;  // Appended to. If empty, this process's standard error.
    Path errors;  // If set, standard error goes here instead of to `output`.
    // Runs it under temper-keeper, so that no descendant survives it, even one
    // that left its group, and even if this process is killed.
    bool keep_tree = false;
    // If set, the child inherits no environment variable but `environment`, and
    // no file descriptor that a library left open.
    bool bare = false;
  };

  static absl::StatusOr<std::unique_ptr<Subprocess>> Start(
      const Options& options);
  ~Subprocess();

  // Its exit code, or 128 plus the signal that ended it. Nothing if it is
  // still running after `timeout`.
  std::optional<int> Wait(absl::Duration timeout);

  // Sends `signal`, and waits up to `grace` for it to end.
  void Stop(absl::Duration grace, int signal = SIGTERM);

  pid_t pid() const { return pid_; }

 private:
  Subprocess(pid_t pid, bool kept) : pid_(pid), kept_(kept) {}

  pid_t pid_;
  bool kept_;
};

// What Subprocess::Wait's result means: "exited with code 3", or "was ended by
// signal 9 (Killed); the machine may be out of memory".
std::string DescribeExit(int code);

// Makes SIGINT, SIGTERM and SIGHUP set a flag instead of ending this process.
void CatchStopSignals();
bool StopRequested();
// Whether the only signal so far is one SIGTERM: a graceful shutdown.
bool StopIsGentle();

}  // namespace temper
