// What a new user sets up: the files of a first search, and shell completion.
#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "client/commands/shared_flags.h"
#include "client/completion.h"
#include "client/examples.h"
#include "common/base/files.h"
#include "common/base/json_file.h"
#include "common/base/status.h"
#include "common/formats/chat_row.h"
#include "common/formats/text_reader.h"
#include "common/spec/campaign_file.h"

namespace temper::client {
namespace {

ExampleFolder StarterFiles(const std::string& model) {
  ExampleFolder files = ExampleFiles("starter");
  if (model == spec::kPracticeModel) return files;
  // The practice model is tiny, and needs a far higher learning rate than a
  // real one.
  for (auto& [name, content] : files) {
    absl::StrReplaceAll({{"model: practice", "model: " + DumpJson(model)},
                         {"lr: 3e-3", "lr: 1e-4"},
                         {"[3e-4, 2e-2]", "[1e-5, 1e-3]"}},
                        &content);
  }
  return files;
}

struct InitFlags : CommandFlags {
  void AddTo(CLI::App& app) override {
    app.add_option("DIR", folder, "By default, this folder");
    app.add_option("--model", model,
                   "A Hugging Face model name, a folder, or practice");
    app.add_option("--train", train,
                   "Your own training rows: JSON Lines or CSV");
    app.add_option("--questions", questions,
                   "The questions that a good model should answer")
        ->needs("--train");
    app.get_option("--train")->needs("--questions");
  }

  std::string folder;
  std::string model;
  std::string train;
  std::string questions;
};

absl::StatusOr<ExampleFolder> FilesForData(const InitFlags& flags,
                                           const std::string& model,
                                           const Path& folder) {
  if (flags.model.empty()) {
    return BadInput(
        "name the model to teach, such as --model "
        "HuggingFaceTB/SmolLM2-135M-Instruct");
  }
  RETURN_IF_ERROR(formats::TextReader::Open(flags.questions).status());
  int64_t rows = 0;
  RETURN_IF_ERROR(
      formats::ReadTrainingRows(flags.train, [&](const Json&, int64_t) {
        ++rows;
        return absl::OkStatus();
      }));
  // Eight epochs, at the examples' batch size of 16.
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
      "\n# gpus: 1\noptions:\n  train: ", seen_from_there(flags.train),
      "\n  questions: ", seen_from_there(flags.questions),
      "\n  # heldout: secret.csv   # Without it, the questions are divided in "
      "three.\n"
      "  # keep: general.csv     # Measures retention on your own "
      "questions.\n");
  return files;
}

absl::Status Init(const InitFlags& flags) {
  const Path folder = flags.folder.empty() ? "." : flags.folder;
  std::string model(spec::kPracticeModel);
  if (!flags.model.empty()) {
    ASSIGN_OR_RETURN(model, spec::ResolveModelName(flags.model, "."));
  }
  const bool own = !flags.train.empty();
  ASSIGN_OR_RETURN(
      const ExampleFolder files,
      own ? FilesForData(flags, model, folder) : StarterFiles(model));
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
      flags, {{"files", paths}},
      absl::StrCat("Wrote ", absl::StrJoin(paths, ", "), ". Next",
                   flags.folder.empty() ? "" : ", in " + folder.string(),
                   ":\n\n",
                   own ? "  temper check lora.yaml --campaign campaign.yaml "
                         "--show-tokens\n"
                       : "",
                   "  temper up --workers 2      # and in another terminal:\n"
                   "  temper campaign create campaign.yaml\n",
                   submissions, "  temper plan space.yaml --budget 20\n"));
}

const Command kInitCommand(
    {"init", "Write a starter campaign, recipe and search space",
     "init search --model HuggingFaceTB/SmolLM2-135M-Instruct", Topic::kStart},
    Init);

struct CompletionFlags : CommandFlags {
  void AddTo(CLI::App& app) override {
    app.add_option("SHELL", shell, "bash, zsh or fish")->required();
  }

  std::string shell;
};

absl::Status Completion(const CompletionFlags& flags) {
  ASSIGN_OR_RETURN(const std::string script, CompletionScript(flags.shell));
  return Emit(flags, {{"script", script}}, script);
}

const Command kCompletionCommand({"completion",
                                  "Print a shell's completion script",
                                  "completion bash >> ~/.bashrc",
                                  Topic::kStart},
                                 Completion);

}  // namespace
}  // namespace temper::client
