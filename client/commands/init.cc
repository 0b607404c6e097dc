// What a new user sets up: the files of a first search, and shell completion.
#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "client/commands/commands.h"
#include "client/commands/output.h"
#include "client/completion.h"
#include "client/examples.h"
#include "common/files.h"
#include "common/input/campaign_file.h"
#include "common/input/chat_row.h"
#include "common/json_file.h"
#include "common/status.h"
#include "common/text_reader.h"

namespace temper {
namespace {

ExampleFolder StarterFiles(const std::string& model) {
  ExampleFolder files = ExampleFiles("starter");
  if (model == kPracticeModel) return files;
  // The practice model is tiny, and takes far larger steps than a real one.
  for (auto& [name, content] : files) {
    absl::StrReplaceAll({{"model: practice", "model: " + DumpJson(model)},
                         {"lr: 3e-3", "lr: 1e-4"},
                         {"[3e-4, 2e-2]", "[1e-5, 1e-3]"}},
                        &content);
  }
  return files;
}

absl::StatusOr<ExampleFolder> FilesForData(const Arguments& arguments,
                                           const std::string& model,
                                           const Path& folder) {
  if (arguments.model.empty()) {
    return BadInput(
        "name the model to teach, such as --model "
        "HuggingFaceTB/SmolLM2-135M-Instruct");
  }
  RETURN_IF_ERROR(TextReader::Open(arguments.questions).status());
  int64_t rows = 0;
  RETURN_IF_ERROR(ReadTrainingRows(arguments.train, [&](const Json&, int64_t) {
    ++rows;
    return absl::OkStatus();
  }));
  // Eight passes over the rows, in the examples' batches of 16.
  const std::string steps =
      absl::StrCat("steps: ", std::clamp<int64_t>(rows / 2, 50, 2000));
  ExampleFolder files = ExampleFiles("questions", model);
  std::erase_if(
      files, [](const auto& file) { return !file.first.ends_with(".yaml"); });
  for (auto& [name, content] : files) {
    absl::StrReplaceAll({{"steps: 72", steps}}, &content);
  }
  const auto seen_from_there = [&](const std::string& file) {
    return DumpJson(
        std::filesystem::proximate(file, std::filesystem::absolute(folder)));
  };
  files["campaign.yaml"] = absl::StrCat(
      "name: my-data\ntask: questions\nmodel: ", DumpJson(model),
      "\n# gpus: 1\noptions:\n  train: ", seen_from_there(arguments.train),
      "\n  questions: ", seen_from_there(arguments.questions),
      "\n  # heldout: secret.csv   # Without it, the questions are divided in "
      "three.\n"
      "  # keep: general.csv     # Measures retention on your own "
      "questions.\n");
  return files;
}

}  // namespace

absl::Status Init(const Arguments& arguments) {
  const Path folder = arguments.folder.empty() ? "." : arguments.folder;
  std::string model(kPracticeModel);
  if (!arguments.model.empty()) {
    ASSIGN_OR_RETURN(model, ResolveModelName(arguments.model, "."));
  }
  const bool own = !arguments.train.empty();
  ASSIGN_OR_RETURN(
      const ExampleFolder files,
      own ? FilesForData(arguments, model, folder) : StarterFiles(model));
  std::vector<std::string> paths;
  std::string submissions;
  for (const auto& [name, content] : files) {
    if (Exists(paths.emplace_back((folder / name).lexically_normal()))) {
      return BadInput(paths.back(), " is there already; name another folder");
    }
    if (IsExampleRecipe(name)) {
      absl::StrAppend(&submissions, "  temper submit ", name,
                      own ? "\n" : " --wait\n");
    }
  }
  RETURN_IF_ERROR(MakeFolder(folder));
  for (const auto& [name, content] : files) {
    RETURN_IF_ERROR(WriteFile(folder / name, content));
  }
  return Emit(
      arguments, {{"files", paths}},
      absl::StrCat("Wrote ", absl::StrJoin(paths, ", "), ". Next",
                   arguments.folder.empty() ? "" : ", in " + folder.string(),
                   ":\n\n",
                   own ? "  temper check lora.yaml --campaign campaign.yaml "
                         "--show-tokens\n"
                       : "",
                   "  temper up --workers 2      # and in another terminal:\n"
                   "  temper campaign create campaign.yaml\n",
                   submissions, "  temper plan space.yaml --budget 20\n"));
}

absl::Status Completion(const Arguments& arguments) {
  ASSIGN_OR_RETURN(const std::string script, CompletionScript(arguments.name));
  return Emit(arguments, {{"script", script}}, script);
}

}  // namespace temper
