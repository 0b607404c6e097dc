#include "common/run/bubblewrap.h"

#include <filesystem>
#include <system_error>

#include "absl/strings/match.h"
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

// Empty if this kernel has no such setting.
std::string Sysctl(const char* name) {
  return LastLine(ReadFile(Path("/proc/sys") / name).value_or(""));
}

// The command that loads an AppArmor profile with which `program` may create
// user namespaces, now and after a reboot.
std::string AppArmorCommand(const Path& program) {
  // AppArmor finds a program's profile by its path with every link resolved.
  std::error_code error;
  const Path real = std::filesystem::canonical(program, error);
  const std::string profile = absl::StrCat(
      "abi <abi/4.0>, profile temper-bwrap \"",
      (error ? program : real).string(), "\" flags=(unconfined) { userns, }");
  return absl::StrCat("echo ", ShellWord(profile),
                      " | sudo tee /etc/apparmor.d/temper-bwrap && sudo "
                      "apparmor_parser -r /etc/apparmor.d/temper-bwrap");
}

// What to do about `program`'s `complaint`, as sentences that follow it. Empty
// unless the kernel refused it something.
std::string Remedy(const Path& program, std::string_view complaint) {
  if (!absl::StrContainsIgnoreCase(complaint, "permi") &&
      !absl::StrContains(complaint, "namespace")) {
    return "";
  }
  std::string lead =
      ". In a container, see docs/gpus.md for what it must allow";
  if (Sysctl("user/max_user_namespaces") == "0") {
    return lead +
           ". This kernel allows no user namespaces; run: sudo sysctl -w "
           "user.max_user_namespaces=15000";
  }
  if (Sysctl("kernel/unprivileged_userns_clone") == "0") {
    return lead +
           ". This kernel allows user namespaces only to root; run: sudo "
           "sysctl -w kernel.unprivileged_userns_clone=1";
  }
  if (Sysctl("kernel/apparmor_restrict_unprivileged_userns") == "1") {
    return absl::StrCat(lead,
                        ". AppArmor restricts user namespaces here; to allow "
                        "them to bubblewrap, run: ",
                        AppArmorCommand(program));
  }
  return lead;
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
  absl::Status missing;
  absl::Status refusal;
  for (const std::string& name : programs) {
    const auto program = FindTool(name);
    missing.Update(program.status());
    if (!program.ok()) continue;
    std::vector<std::string> trial = IsolationFlags(*program);
    trial.insert(trial.end(), {"--", "/bin/sh", "-c", "echo inside"});
    const auto said = RunTool({trial});
    if (said.ok() && *said == "inside\n") return IsolationFlags(*program);
    const std::string_view complaint =
        said.ok() ? "it ran nothing" : said.status().message();
    refusal.Update(absl::AbortedError(
        absl::StrCat(complaint, Remedy(*program, complaint))));
  }
  return absl::FailedPreconditionError(absl::StrCat(
      "this machine has no working sandbox, which needs bubblewrap and user "
      "namespaces: ",
      (refusal.ok() ? missing : refusal).message()));
}

}  // namespace temper::run
