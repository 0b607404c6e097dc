// What a new user sets up: the files of a first search, and shell completion.

#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "client/commands/commands.h"
#include "client/commands/output.h"
#include "client/completion.h"
#include "common/files.h"
#include "common/input/campaign_file.h"
#include "common/json_file.h"
#include "common/resources.h"
#include "common/status.h"

namespace temper {

absl::Status Init(const Arguments& arguments) {
  constexpr std::string_view kStarter = "examples/starter/";
  const Path folder = arguments.folder.empty() ? "." : arguments.folder;
  std::string model(kPracticeModel);
  if (!arguments.model.empty()) {
    ASSIGN_OR_RETURN(model, ResolveModelName(arguments.model, "."));
  }
  // The practice model is tiny, and takes far larger steps than a real one.
  const bool practice = model == kPracticeModel;
  std::map<Path, std::string> files;
  for (const Resource& example : AllResources()) {
    if (!example.path.starts_with(kStarter)) continue;
    const Path path =
        (folder / example.path.substr(kStarter.size())).lexically_normal();
    if (Exists(path)) {
      return BadInput(path.string(), " is there already; name another folder");
    }
    files[path] = practice
                      ? std::string(example.content)
                      : absl::StrReplaceAll(
                            example.content,
                            {{"model: practice", "model: " + DumpJson(model)},
                             {"lr: 3e-3", "lr: 1e-4"},
                             {"[3e-4, 2e-2]", "[1e-5, 1e-3]"}});
  }
  RETURN_IF_ERROR(MakeFolder(folder));
  std::vector<std::string> names;
  for (const auto& [path, content] : files) {
    RETURN_IF_ERROR(WriteFile(path, content));
    names.push_back(path);
  }
  return Emit(
      arguments, {{"files", names}},
      absl::StrCat("Wrote ", absl::StrJoin(names, ", "), ". Next",
                   arguments.folder.empty() ? "" : ", in " + folder.string(),
                   ":\n\n"
                   "  temper up --workers 2      # and in another terminal:\n"
                   "  temper campaign create campaign.yaml\n"
                   "  temper submit recipe.yaml --wait\n"
                   "  temper plan space.yaml --budget 20\n"));
}

absl::Status Completion(const Arguments& arguments) {
  ASSIGN_OR_RETURN(const std::string script, CompletionScript(arguments.name));
  return Emit(arguments, {{"script", script}}, script);
}

}  // namespace temper
