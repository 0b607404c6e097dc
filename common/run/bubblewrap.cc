#include "common/run/bubblewrap.h"

#include "absl/strings/str_cat.h"
#include "common/base/files.h"
#include "common/base/home.h"
#include "common/base/tool.h"

namespace temper::run {
namespace {

std::vector<std::string> IsolationFlags(const std::string& program) {
  std::vector<std::string> words = {program,
                                    "--unshare-all",
                                    "--unshare-user",
                                    "--disable-userns",
                                    "--die-with-parent",
                                    "--new-session",
                                    "--clearenv"};
  words.insert(words.end(),
               {"--cap-drop", "ALL", "--uid", "65534", "--gid", "65534",
                "--hostname", "sandbox", "--proc", "/proc", "--dev", "/dev"});
  for (const Path& folder : SystemFolders()) {
    words.insert(words.end(), {"--ro-bind-try", folder, folder});
  }
  return words;
}

}  // namespace

const std::vector<Path>& SystemFolders() {
  static const auto* const folders = new std::vector<Path>{
      "/bin", "/lib", "/lib64", "/usr/bin", "/usr/lib", "/usr/lib64",
      "/etc/ld.so.cache", "/etc/alternatives",
      // Triton runs ldconfig and the C compiler.
      "/sbin", "/usr/sbin", "/usr/include", "/usr/libexec",
      // Where some container hosts put the GPU driver's libraries.
      "/usr/local/nvidia"};
  return *folders;
}

absl::StatusOr<std::vector<std::string>> SandboxCommand() {
  // Some systems allow only the system's bwrap to create user namespaces.
  std::vector<std::string> programs = {SiblingProgram("temper-bwrap"), "bwrap"};
  if (!Env("TEMPER_BWRAP").empty()) programs = {Env("TEMPER_BWRAP")};
  absl::Status first;
  for (const std::string& name : programs) {
    const auto program = FindTool(name);
    first.Update(program.status());
    if (!program.ok()) continue;
    std::vector<std::string> trial = IsolationFlags(*program);
    trial.insert(trial.end(), {"--", "/bin/sh", "-c", "echo inside"});
    const auto said = RunTool({trial});
    if (said.ok() && *said == "inside\n") return IsolationFlags(*program);
    first.Update(said.ok() ? absl::AbortedError("it ran nothing")
                           : said.status());
  }
  return absl::FailedPreconditionError(absl::StrCat(
      "this machine has no working sandbox, which needs bubblewrap and user "
      "namespaces: ",
      first.message()));
}

}  // namespace temper::run
