#include "worker/runner/sandbox/view.h"

#include <map>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/base/files.h"
#include "common/base/home.h"
#include "common/base/status.h"
#include "common/base/tool.h"
#include "common/run/bubblewrap.h"
#include "common/spec/trainer.h"
#include "worker/runner/model/io/model_folder.h"
#include "worker/runner/model/io/safetensors.h"

namespace temper::sandbox {
namespace {

using Words = std::vector<std::string>;

void Append(Words& words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
}

absl::Status CheckRuntime(const Path& runtime, const Path& folder) {
  if (!Exists(runtime / "bin")) {
    return absl::FailedPreconditionError(
        absl::StrCat("this machine lacks the campaign's runtime, ",
                     (runtime / "bin").string()));
  }
  std::vector<Path> shown = run::SystemFolders();
  shown.push_back(runtime);
  for (const Path& open : shown) {
    for (const Path& secret : {HomeFolder(), folder}) {
      const Path rest = std::filesystem::relative(secret, open);
      if (rest.empty() || *rest.begin() == "..") continue;
      return absl::FailedPreconditionError(
          absl::StrCat("the sandbox can read ", open.string(), ", and ",
                       secret.string(), " is inside it; move one of them"));
    }
  }
  return absl::OkStatus();
}

absl::Status WriteCode(const Order& order, const Path& folder) {
  RETURN_IF_ERROR(MakeFolder(folder));
  for (const auto& [name, content] : order.code) {
    if (!spec::StaysInside(name)) {
      return absl::InternalError("a program's file lies outside its folder");
    }
    RETURN_IF_ERROR(MakeFolder((folder / name).parent_path()));
    RETURN_IF_ERROR(WriteFile(folder / name, content, {.sync = false}));
    std::filesystem::permissions(folder / name,
                                 std::filesystem::perms::owner_all);
  }
  return absl::OkStatus();
}

// Mounts the model file by file: the hub cache's files are symlinks, and the
// model's temper.* files, such as its panel, must stay hidden.
absl::Status ShowModel(const Path& model, Words& words) {
  ASSIGN_OR_RETURN(Words names, model::ListShards(model));
  names.emplace_back(model::kShardIndexFile);
  names.insert(names.end(), std::begin(model::kCompanionFiles),
               std::end(model::kCompanionFiles));
  for (const std::string& name : names) {
    if (name.starts_with("temper.") || !Exists(model / name)) continue;
    Append(words, {"--ro-bind", std::filesystem::canonical(model / name),
                   "/model/" + name});
  }
  Append(words, {"--setenv", "TEMPER_MODEL", "/model"});
  return absl::OkStatus();
}

absl::Status ShowGpus(const v1::Machine& machine, Words& words) {
  const Path cards = "/proc/driver/nvidia/gpus";
  Words uuids;
  for (const v1::Machine::Gpu& gpu : machine.gpus()) {
    if (gpu.uuid().starts_with("MIG-")) {
      return absl::FailedPreconditionError(
          "a recipe's own code needs a whole card, and this is a MIG instance");
    }
    for (const std::string& card : ListFolder(cards)) {
      const std::string about =
          ReadFile(cards / card / "information").value_or("");
      constexpr std::string_view kMinor = "Device Minor:";
      const size_t at = about.find(kMinor);
      if (!absl::StrContains(about, gpu.uuid()) || at == std::string::npos) {
        continue;
      }
      const std::string node = absl::StrCat(
          "/dev/nvidia", std::stoi(about.substr(at + kMinor.size())));
      Append(words, {"--dev-bind", node, node});
      uuids.push_back(gpu.uuid());
    }
  }
  if (std::ssize(uuids) != machine.gpus_size()) {
    return absl::FailedPreconditionError(
        "cannot tell which devices are this run's GPUs");
  }
  Append(words,
         {"--setenv", "CUDA_VISIBLE_DEVICES", absl::StrJoin(uuids, ",")});
  if (uuids.empty()) return absl::OkStatus();
  Append(words, {"--setenv", "LD_LIBRARY_PATH", "/usr/local/nvidia/lib64"});
  for (const char* node :
       {"/dev/nvidiactl", "/dev/nvidia-uvm", "/dev/nvidia-uvm-tools"}) {
    Append(words, {"--dev-bind-try", node, node});
  }
  Append(words, {"--ro-bind", "/sys",
                 "/sys"});  // NCCL reads the machine's layout there.
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Words> LayOutSandbox(const Order& order, const Path& folder) {
  ASSIGN_OR_RETURN(Words words, run::SandboxCommand());
  const std::string& runtime = order.sandbox.runtime();
  RETURN_IF_ERROR(CheckRuntime(runtime, folder));
  RETURN_IF_ERROR(WriteCode(order, folder / "code"));
  for (const Path& name : {Path("tmp"), Path(kOutputFolder)}) {
    RETURN_IF_ERROR(MakeFolder(folder / name));
    Append(words, {"--bind", folder / name, "/" / name});
  }
  for (const Input& input : order.inputs) {
    const Path file = input.file.empty() ? folder / input.name : input.file;
    if (input.file.empty()) {
      RETURN_IF_ERROR(WriteFile(file, input.text, {.sync = false}));
    }
    Append(words, {"--ro-bind", file, "/input/" + input.name, "--setenv",
                   input.variable, "/input/" + input.name});
  }
  // torchrun looks up both names. This machine's own file would list others.
  RETURN_IF_ERROR(WriteFile(folder / "hosts", "127.0.0.1 localhost sandbox\n",
                            {.sync = false}));
  Append(words, {"--ro-bind", folder / "hosts", "/etc/hosts"});
  Append(words, {"--ro-bind", runtime, runtime, "--ro-bind", folder / "code",
                 "/code", "--ro-bind-try", "/sys/devices/system/cpu",
                 "/sys/devices/system/cpu"});
  if (!order.model.empty()) RETURN_IF_ERROR(ShowModel(order.model, words));
  RETURN_IF_ERROR(ShowGpus(order.gpus, words));
  const std::map<std::string, std::string> environment = {
      {"PATH", runtime + "/bin:/usr/bin:/bin"},
      {"HOME", "/tmp"},
      {"USER", "nobody"},
      {"LANG", "C.UTF-8"},
      {"OMP_NUM_THREADS", absl::StrCat(order.threads)},
      {"HF_HUB_OFFLINE", "1"},
      {"PYTHONUNBUFFERED", "1"},
      {"TEMPER_OUT", "/out"}};
  for (const auto& [name, value] : environment) {
    Append(words, {"--setenv", name, value});
  }
  // / and /dev are tmpfs, where writes would escape the limits, so they are
  // read-only.
  Append(words, {"--size", absl::StrCat(order.sandbox.memory_bytes() / 4),
                 "--tmpfs", "/dev/shm", "--remount-ro", "/dev", "--remount-ro",
                 "/", "--chdir", "/code", "--"});
  // Try the sandbox without the program: a failure here is the machine's
  // fault.
  Words trial = words;
  Append(
      trial,
      {"/bin/sh", "-c",
       R"([ ! -L "$0" ] || [ -e "$0" ] || { echo "$0 links outside it" >&2; exit 1; })",
       runtime + "/bin/python"});
  if (const auto tried = RunTool({trial}); !tried.ok()) {
    return absl::FailedPreconditionError(absl::StrCat(
        "the sandbox cannot be set up: ", tried.status().message()));
  }
  Append(words, order.command);
  return words;
}

}  // namespace temper::sandbox
