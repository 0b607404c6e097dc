#include "worker/runner/experiments/ablation/corpus.h"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "common/base/files.h"
#include "common/base/random.h"
#include "common/base/status.h"
#include "common/formats/text_reader.h"
#include "common/run/data_files.h"
#include "common/spec/task_options.h"
#include "worker/runner/experiments/ablation/stories.h"
#include "worker/runner/task/task.h"

namespace temper::experiments::ablation {
namespace {

constexpr const char* kStoriesFile = "rows.txt";
constexpr int64_t kTrainingStoryBytes = 4 << 20;
constexpr int64_t kScoringStoryBytes = 64 << 10;
constexpr int64_t kMostScoringBytes = 1 << 20;
constexpr int kScoringOneIn = 20;
constexpr int kFewestWindows = 8;

const v1::DataFile& FileOf(const task::TaskContext& context,
                           std::string_view option) {
  return context.campaign.options().at(option).data();
}

// Gives `take` the file's text piece by piece, and returns its size.
absl::StatusOr<int64_t> ReadThrough(
    const Path& path,
    const std::function<absl::Status(std::string_view)>& take) {
  ASSIGN_OR_RETURN(formats::TextReader reader, formats::TextReader::Open(path));
  for (int64_t size = 0;;) {
    const auto piece = reader.Next();
    RETURN_IF_ERROR(Annotate(piece.status(),
                             absl::StrCat(path.string(), ":", reader.line())));
    if (piece->empty()) return size;
    RETURN_IF_ERROR(take(*piece));
    size += std::ssize(*piece);
  }
}

struct Span {
  Path path;
  int64_t first = 0;
  int64_t size = 0;
  std::string start;  // The file's first kMostScoringBytes.
};

absl::StatusOr<v1::DataFile> Take(const Span& span, const Path& folder) {
  ASSIGN_OR_RETURN(run::DataWriter writer, run::DataWriter::In(folder));
  int64_t at = 0;
  RETURN_IF_ERROR(ReadThrough(span.path, [&](std::string_view piece) {
                    const int64_t from = std::clamp<int64_t>(span.first - at, 0,
                                                             std::ssize(piece));
                    const int64_t to = std::clamp<int64_t>(
                        span.first + span.size - at, 0, std::ssize(piece));
                    at += std::ssize(piece);
                    return writer.Write(piece.substr(from, to - from));
                  }).status());
  return writer.Finish();
}

absl::StatusOr<Span> Whole(const Path& path) {
  Span span{path};
  ASSIGN_OR_RETURN(span.size, ReadThrough(path, [&](std::string_view piece) {
                     span.start +=
                         piece.substr(0, kMostScoringBytes - span.start.size());
                     return absl::OkStatus();
                   }));
  return span;
}

}  // namespace

absl::StatusOr<spec::OptionValues> TakeCorpus(
    const task::TaskContext& context) {
  std::map<std::string, Span> spans;
  for (const char* option : {"train", "public", "heldout", "sealed"}) {
    const v1::DataFile& file = FileOf(context, option);
    Path path = file.name();
    // A clone keeps its stored text, unless that was cut from a file that is
    // new.
    if (!file.pieces().empty() &&
        (!path.empty() || !FileOf(context, "train").pieces().empty())) {
      ASSIGN_OR_RETURN(path, run::FindData(file, context.folder));
    }
    if (path.empty()) continue;
    ASSIGN_OR_RETURN(spans[option], Whole(path));
    for (const auto& [other, span] : spans) {
      const std::string& own = spans[option].start;
      if (other == option || own.empty() ||
          (!span.start.starts_with(own) && !own.starts_with(span.start))) {
        continue;
      }
      return BadInput("options.", option, " and options.", other,
                      " start with the same text");
    }
  }
  spec::OptionValues options;
  if (spans.empty()) return options;
  if (!spans.contains("train")) {
    return BadInput("options.train must name the text to train on");
  }
  Span& train = spans["train"];
  const int64_t cut = std::min(train.size / kScoringOneIn, kMostScoringBytes);
  for (const char* option : {"sealed", "heldout", "public"}) {
    if (!spans.contains(option)) {
      spans[option] = {train.path, train.size -= cut, cut};
    }
  }
  const int64_t least =
      kFewestWindows * (context.campaign.options().at("context").integer() + 1);

  for (const auto& [option, span] : spans) {
    if (span.size < least ||
        (option != "train" && span.size > kMostScoringBytes)) {
      return BadInput("the text for options.", option, " has ", span.size,
                      " bytes; each needs ", least,
                      ", and one that is scored has at most ",
                      kMostScoringBytes);
    }
    v1::DataFile& file = *options[option].mutable_data();
    ASSIGN_OR_RETURN(file, Take(span, context.folder));
    file.set_name(Path(FileOf(context, option).name()).filename());
  }
  return options;
}

absl::Status PrepareCorpus(const task::TaskContext& context,
                           const task::Problem& problem) {
  if (!FileOf(context, "train").pieces().empty()) return absl::OkStatus();
  return WriteFile(
      context.folder / kStoriesFile,
      WriteStories(kTrainingStoryBytes, Random(problem.topology_seed, 0, 0)),
      {.sync = false});
}

absl::StatusOr<Path> TrainingText(const task::TaskContext& context) {
  const v1::DataFile& file = FileOf(context, "train");
  return file.pieces().empty() ? context.folder / kStoriesFile
                               : run::FindData(file, context.folder);
}

absl::StatusOr<std::string> ScoringText(const task::TaskContext& context,
                                        const task::Problem& problem) {
  if (FileOf(context, "train").pieces().empty()) {
    return WriteStories(kScoringStoryBytes,
                        Random(problem.topology_seed, 1, 0));
  }
  ASSIGN_OR_RETURN(const Path path,
                   run::FindData(FileOf(context, problem.sealed   ? "sealed"
                                                 : problem.secret ? "heldout"
                                                                  : "public"),
                                 context.folder));
  return ReadFile(path);
}

}  // namespace temper::experiments::ablation
