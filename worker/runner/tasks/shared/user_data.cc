#include "worker/runner/tasks/shared/user_data.h"

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "common/base/files.h"
#include "common/base/json_file.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/formats/chat_row.h"
#include "common/run/data_files.h"
#include "common/spec/task_options.h"
#include "worker/runner/model/config.h"
#include "worker/runner/score/quiz.h"
#include "worker/runner/score/quiz_file.h"
#include "worker/runner/score/words.h"
#include "worker/runner/tasks/shared/task.h"
#include "worker/runner/tasks/shared/text_training.h"
#include "worker/runner/text/row.h"
#include "worker/runner/text/rows.h"
#include "worker/runner/text/tokenizer.h"

namespace temper::tasks {
namespace {

using Quizzes = std::map<std::string, score::Quiz>;  // By option.

// After this many bytes, a row is tokenized only if it could be too long or too
// short, or has a new sequence of roles.
constexpr int64_t kBytesAllTokenized = 8 << 20;
constexpr int kTemplateTokensATurn = 200;
constexpr size_t kShortRowBytes = 48;

std::string NameOf(const TaskContext& context, const std::string& option) {
  const auto found = context.campaign.options().find(option);
  return found == context.campaign.options().end()
             ? ""
             : found->second.data().name();
}

// A hash that is equal for items with the same question and answer, whatever
// their choices.
std::string FactOf(const score::QuizItem& item) {
  return Sha256Hex(absl::StrCat(score::Folded(item.question),
                                "\n=", score::Folded(item.answers[0])));
}

// Divides the questions of parts[0] among `parts` by hash, so that the file's
// order does not matter, and a question seldom changes split when the file
// grows.
absl::Status Divide(const std::vector<std::string>& parts, Quizzes& quizzes) {
  std::map<std::string, score::Quiz> ordered;
  for (score::QuizItem& item : std::exchange(quizzes[parts[0]], {})) {
    ordered[FactOf(item)].push_back(std::move(item));
  }
  if (ordered.size() < 2 * parts.size()) {
    return BadInput("options.", parts[0], " has ",
                    Count(ordered.size(), "question"),
                    ", too few to divide in ", parts.size());
  }
  size_t place = 0;
  for (auto& [fact, items] : ordered) {
    score::Quiz& quiz = quizzes[parts[place++ * parts.size() / ordered.size()]];
    quiz.insert(quiz.end(), items.begin(), items.end());
  }
  return absl::OkStatus();
}

absl::Status CheckApart(const Quizzes& quizzes) {
  std::map<std::string, std::string> homes;
  for (const auto& [option, quiz] : quizzes) {
    std::map<std::string, std::vector<std::string>> shared;
    for (const score::QuizItem& item : quiz) {
      for (const std::string& key : {score::IdentityOf(item), FactOf(item)}) {
        const std::string& home = homes.emplace(key, option).first->second;
        if (home == option) continue;
        shared[home].push_back(item.question);
        break;
      }
    }
    if (shared.empty()) continue;
    const auto& [other, questions] = *shared.begin();
    return BadInput("options.", option, " and options.", other, " share ",
                    Count(questions.size(), "question"), ", such as '",
                    Shorten(Printable(questions[0]), 80), "'");
  }
  return absl::OkStatus();
}

// Checks training rows, one at a time, for length and for leaked questions.
class RowChecker {
 public:
  RowChecker(const text::RowEncoder& encoder, int max_tokens,
             const Quizzes& quizzes)
      : encoder_(encoder), max_tokens_(max_tokens) {
    for (const auto& [option, quiz] : quizzes) {
      for (const score::QuizItem& item : quiz) {
        ++questions_[score::Folded(item.question)];
      }
    }
  }

  absl::Status Add(const text::Row& row, size_t bytes, int64_t line) {
    std::string layout;
    for (const text::Message& turn : row.Turns()) {
      layout += turn.role.substr(0, 1);
      if (turn.role != "system") FindQuestions(turn.content, line);
    }
    const bool fresh = layouts_.size() < 1000 && layouts_.insert(layout).second;
    bytes_ += bytes;
    if (bytes_ > kBytesAllTokenized && !fresh && bytes > kShortRowBytes &&
        std::cmp_less(bytes + kTemplateTokensATurn * layout.size(),
                      max_tokens_)) {
      return absl::OkStatus();
    }
    ASSIGN_OR_RETURN(const text::Sequence sequence,
                     encoder_.Encode(row.As("chat")));
    if (std::ssize(sequence.tokens) > max_tokens_) too_long_.Add(line, 1);
    return absl::OkStatus();
  }

  absl::Status Finish(const std::string& name) const {
    if (too_long_.count > 0) {
      return BadInput(name, ":", too_long_.line,
                      ": longer than the model's limit of ", max_tokens_,
                      " tokens (", Count(too_long_.count, "row"),
                      " in all). No row is ever cut; split or remove them");
    }
    if (overlaps_.count == 0) return absl::OkStatus();
    return BadInput(name, ":", overlaps_.line,
                    ": trains on one of the questions, word for word (",
                    Count(overlaps_.count, "question"),
                    " in all); reword or remove them");
  }

 private:
  struct Tally {
    void Add(int64_t at, int more) {
      if (count == 0) line = at;
      count += more;
    }
    int64_t count = 0;
    int64_t line = 0;
  };

  // Looks for a question that is the whole of `text`, one of its lines, or a
  // sentence that ends in a question mark.
  void FindQuestions(std::string_view text, int64_t line) {
    const auto look = [&](std::string_view part) {
      const auto asked = questions_.find(score::Folded(part));
      if (asked != questions_.end()) {
        overlaps_.Add(line, std::exchange(asked->second, 0));
      }
    };
    look(text);
    for (const std::string_view each : absl::StrSplit(text, '\n')) {
      if (each.size() < text.size()) look(each);
      for (size_t end = each.find('?', 1); end != std::string_view::npos;
           end = each.find('?', end + 1)) {
        const size_t start = each.find_last_of(".!?:", end - 1) + 1;
        look(each.substr(start, end - start));
      }
    }
  }

  const text::RowEncoder& encoder_;
  const int max_tokens_;
  // The number of questions with each text. Zeroed once found in a row.
  std::map<std::string, int> questions_;
  std::set<std::string> layouts_;
  int64_t bytes_ = 0;
  Tally overlaps_;
  Tally too_long_;
};

absl::StatusOr<v1::DataFile> TakeRows(const TaskContext& context,
                                      RowChecker checker) {
  const Path path = NameOf(context, "train");
  std::error_code missing;
  if (std::filesystem::file_size(path, missing) >
          run::kMaxPieces * run::kPieceBytes &&
      !missing) {
    return BadInput(path.string(), " is over the limit of ",
                    run::kMaxPieces * run::kPieceBytes >> 30, " GiB");
  }
  ASSIGN_OR_RETURN(run::DataWriter writer, run::DataWriter::In(context.folder));
  int64_t rows = 0;
  RETURN_IF_ERROR(
      formats::ReadTrainingRows(path, [&](const Json& json, int64_t line) {
        if (++rows % 50'000 == 0) context.progress({"rows", rows});
        const text::Row row = text::RowFrom(json);
        const std::string written = text::WriteRow(row);
        RETURN_IF_ERROR(checker.Add(row, written.size(), line));
        return writer.Write(written);
      }));
  RETURN_IF_ERROR(checker.Finish(Printable(path.filename().string())));
  return writer.Finish();
}

absl::StatusOr<Quizzes> ReadQuizzes(const TaskContext& context) {
  Quizzes quizzes;
  for (const char* option : {"questions", "heldout", "sealed", "keep"}) {
    if (NameOf(context, option).empty()) continue;
    ASSIGN_OR_RETURN(quizzes[option], score::ReadQuiz(NameOf(context, option)));
  }
  RETURN_IF_ERROR(CheckApart(quizzes));
  std::vector<std::string> parts = {quizzes.contains("heldout") ? "heldout"
                                                                : "questions"};
  for (const char* option : {"heldout", "sealed"}) {
    if (!quizzes.contains(option)) parts.emplace_back(option);
  }
  if (parts.size() > 1) RETURN_IF_ERROR(Divide(parts, quizzes));
  return quizzes;
}

}  // namespace

absl::StatusOr<spec::OptionValues> TakeUserData(
    const TaskContext& context, const score::GradingOptions& grading) {
  if (NameOf(context, "train").empty() ||
      NameOf(context, "questions").empty()) {
    return BadInput(context.campaign.task().name(),
                    " needs `options: {train: FILE, questions: FILE}`");
  }
  ASSIGN_OR_RETURN(const auto encoder,
                   text::RowEncoder::Load(context.base_model));
  ASSIGN_OR_RETURN(const model::DecoderConfig config,
                   model::ReadDecoderConfig(context.base_model));
  ASSIGN_OR_RETURN(const Quizzes quizzes, ReadQuizzes(context));
  spec::OptionValues options;
  for (const auto& [option, quiz] : quizzes) {
    for (const score::QuizItem& item : quiz) {
      RETURN_IF_ERROR(Annotate(
          score::CheckAskable(item, grading, encoder, config.max_tokens),
          absl::StrCat("the question '", Shorten(Printable(item.question), 60),
                       "'")));
    }
    ASSIGN_OR_RETURN(run::DataWriter writer,
                     run::DataWriter::In(context.folder));
    RETURN_IF_ERROR(writer.Write(score::WriteQuiz(quiz)));
    ASSIGN_OR_RETURN(*options[option].mutable_data(), writer.Finish());
  }
  ASSIGN_OR_RETURN(
      *options["train"].mutable_data(),
      TakeRows(context, RowChecker(encoder, config.max_tokens, quizzes)));
  for (auto& [option, value] : options) {
    value.mutable_data()->set_name(Path(NameOf(context, option)).filename());
  }
  return options;
}

absl::StatusOr<score::Quiz> QuizOf(const TaskContext& context,
                                   const std::string& option) {
  const v1::DataFile& file = context.campaign.options().at(option).data();
  if (file.pieces().empty()) return score::Quiz();
  ASSIGN_OR_RETURN(const Path path, run::FindData(file, context.folder));
  return score::LoadQuiz(path);
}

absl::StatusOr<score::Quiz> QuizFor(const TaskContext& context,
                                    const Problem& problem) {
  ASSIGN_OR_RETURN(score::Quiz quiz,
                   QuizOf(context, problem.sealed   ? "sealed"
                                   : problem.secret ? "heldout"
                                                    : "questions"));
  if (quiz.empty()) {
    return BadInput("the campaign has no questions for this split");
  }
  return quiz;
}

absl::Status LinkRows(const TaskContext& context) {
  ASSIGN_OR_RETURN(const Path rows,
                   run::FindData(context.campaign.options().at("train").data(),
                                 context.folder));
  const Path link = context.folder / kRowsFile;
  RemoveAll(link);
  std::error_code error;
  std::filesystem::create_hard_link(rows, link, error);
  if (error) std::filesystem::create_symlink(rows, link, error);
  return error ? Copy(rows, link) : absl::OkStatus();
}

}  // namespace temper::tasks
