#include "worker/runner/tasks/shared/user_intake.h"

#include <optional>
#include <utility>

#include "absl/strings/str_format.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/run/data_files.h"
#include "worker/runner/data/sources.h"
#include "worker/runner/data/training_rows.h"
#include "worker/runner/model/config.h"
#include "worker/runner/score/quiz.h"
#include "worker/runner/tasks/shared/row_checker.h"
#include "worker/runner/tasks/shared/row_divider.h"
#include "worker/runner/text/row_file.h"

namespace temper::tasks {
namespace {

constexpr size_t kRepliesKept = 2000;
constexpr size_t kRepliesKeptBytes = 16 << 20;
constexpr size_t kFewQuestions = 30;
constexpr std::array kQuizOptions = {"questions", "heldout", "sealed", "keep"};

using TakeRow = std::function<absl::Status(const text::Row&, int64_t line)>;

absl::Status ReadStoredRows(const Path& path, const TakeRow& take) {
  ASSIGN_OR_RETURN(text::RowFile file, text::RowFile::Open(path));
  for (int i = 0; i < file.size(); ++i) {
    ASSIGN_OR_RETURN(const text::Row row, file.At(i));
    RETURN_IF_ERROR(take(row, i + 1));
  }
  return absl::OkStatus();
}

class Importer {
 public:
  Importer(const TaskContext& context, const text::RowEncoder& encoder,
           int max_tokens)
      : context_(context), encoder_(encoder), max_tokens_(max_tokens) {
    data_.intake.summary = {{"warnings", Json::array()}};
  }

  absl::StatusOr<UserData> Import(const score::GradingOptions& grading) && {
    RETURN_IF_ERROR(LoadEarlierQuizzes());
    RETURN_IF_ERROR(ReadQuizzes());
    if (Names("questions")) RETURN_IF_ERROR(CheckQuizzes(grading));
    RETURN_IF_ERROR(TakeRows());
    if (!Names("questions")) RETURN_IF_ERROR(CheckQuizzes(grading));
    RETURN_IF_ERROR(CheckStillSecret(data_.quizzes, earlier_));
    for (const std::string& path : wanted_paths_) {
      // In a clone, a column may be of a file that is not read again.
      if (findings_.mapped.contains(path) || !earlier_.empty()) continue;
      return BadInput("options.columns: no file has '",
                      Shorten(Printable(path), 60), "'");
    }
    for (const auto& [option, quiz] : data_.quizzes) {
      ASSIGN_OR_RETURN(run::DataWriter writer,
                       run::DataWriter::In(context_.folder));
      RETURN_IF_ERROR(writer.Write(score::WriteQuiz(quiz)));
      RETURN_IF_ERROR(Store(option, writer));
    }
    Summarize();
    return std::move(data_);
  }

 private:
  const v1::OptionValue& Option(const std::string& name) const {
    return spec::CampaignOption(context_.campaign, name);
  }
  bool Names(const std::string& option) const {
    return !Option(option).data().name().empty();
  }

  // Whether it is a clone's, which the original has read already.
  bool IsStored(const std::string& option) const {
    return !Option(option).data().pieces().empty();
  }
  bool IsNew(const std::string& option) const {
    return Names(option) && !IsStored(option);
  }

  // The option whose file has the questions of this one.
  std::string SourceOf(const std::string& option) const {
    if (Names(option) || option == "keep") return option;
    if (option == "sealed" && Names("heldout")) return "heldout";
    return Names("questions") ? "questions" : "train";
  }

  // The original's file, which the option has or replaces. Empty for none.
  absl::StatusOr<Path> EarlierFile(const std::string& option) const {
    v1::DataFile file = Option(option).data();
    if (!IsStored(option)) *file.mutable_pieces() = file.replaces();
    if (file.pieces().empty()) return Path();
    return run::FindData(file, context_.folder);
  }

  absl::Status LoadEarlierQuizzes() {
    for (const char* option : kQuizOptions) {
      ASSIGN_OR_RETURN(const Path path, EarlierFile(option));
      if (path.empty()) continue;
      ASSIGN_OR_RETURN(earlier_[option], score::LoadQuiz(path));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<Path>> FilesOf(const std::string& option) {
    ASSIGN_OR_RETURN(const data::Sources sources,
                     data::ListSources(Option(option).data()));
    for (const Path& path : sources.skipped) {
      skipped_files_.push_back(path.filename());
    }
    return sources.files;
  }

  absl::StatusOr<data::ColumnMap> ColumnsOf(const std::string& option) {
    ASSIGN_OR_RETURN(
        data::ColumnMap map,
        data::ColumnMap::For(option, spec::JsonOption(Option("columns")),
                             spec::JsonOption(Option("ignore"))));
    for (const std::string& path : map.paths()) wanted_paths_.insert(path);
    return map;
  }

  absl::Status Store(const std::string& option, run::DataWriter& writer) {
    v1::DataFile& file = *data_.intake.options[option].mutable_data();
    ASSIGN_OR_RETURN(file, writer.Finish());
    file.set_name(IsNew(option) ? data::NameOfSources(Option(option).data())
                                : Option(option).data().name());
    return absl::OkStatus();
  }

  absl::Status ReadQuizzes() {
    for (const char* option : kQuizOptions) {
      if (IsStored(option) && !IsNew(SourceOf(option))) {
        data_.quizzes[option] = earlier_.at(option);
      }
      if (!IsNew(option)) continue;
      ASSIGN_OR_RETURN(const std::vector<Path> files, FilesOf(option));
      score::QuizReading reading{
          .skip_repeats = Option("repeats").choice() == "skip",
          .findings = std::move(findings_)};
      ASSIGN_OR_RETURN(reading.columns, ColumnsOf(option));
      ASSIGN_OR_RETURN(data_.quizzes[option], score::ReadQuiz(files, reading));
      findings_ = std::move(reading.findings);
      skipped_questions_ += reading.skipped;
    }
    if (!Names("questions")) return absl::OkStatus();
    RETURN_IF_ERROR(CheckApart(data_.quizzes));
    return FillSplits(data_.quizzes, earlier_);
  }

  absl::Status CheckQuizzes(const score::GradingOptions& grading) const {
    for (const auto& [option, quiz] : data_.quizzes) {
      for (const score::QuizItem& item : quiz) {
        RETURN_IF_ERROR(Annotate(
            score::CheckAskable(
                item, option == "keep" ? KeepGrading(grading) : grading,
                encoder_, max_tokens_),
            absl::StrCat("the question '",
                         Shorten(Printable(item.question.substr(0, 400)), 60),
                         "'")));
      }
    }
    return absl::OkStatus();
  }

  absl::Status TakeRows() {
    const bool stored = IsStored("train");
    ASSIGN_OR_RETURN(const Path earlier, EarlierFile("train"));
    std::vector<Path> files = {earlier};
    if (!stored) {
      ASSIGN_OR_RETURN(files, FilesOf("train"));
    }
    RETURN_IF_ERROR(CheckSize(files));
    ASSIGN_OR_RETURN(const data::ColumnMap columns, ColumnsOf("train"));
    const data::RowSource source{
        columns, encoder_.tokenizer(),
        std::min<int>(Option("document_tokens").integer(), max_tokens_)};
    ASSIGN_OR_RETURN(run::DataWriter writer,
                     run::DataWriter::In(context_.folder));
    ASSIGN_OR_RETURN(const ScratchFolder scratch,
                     ScratchFolder::In(context_.folder));
    std::optional<RowDivider> divider;
    if (!Names("questions") && !stored) {
      RETURN_IF_ERROR(KeepDivision(earlier, divider.emplace(scratch.path())));
    }
    // Questions that were set aside are known to be apart from the rows.
    Quizzes to_avoid = data_.quizzes;
    std::erase_if(to_avoid, [&](const auto& quiz) {
      return SourceOf(quiz.first) == "train";
    });
    RowChecker checker(encoder_, max_tokens_, to_avoid);
    int64_t read = 0;
    int64_t kept = 0;
    size_t bytes = 0;
    const auto keep = [&](std::string_view written) {
      ++kept;
      return writer.Write(written);
    };
    for (const Path& path : files) {
      const std::string name =
          stored ? "the stored rows" : Printable(path.filename().string());
      const TakeRow take = [&](const text::Row& row, int64_t line) {
        if (++read % 10'000 == 0) context_.progress({"rows", read});
        const std::string written = text::WriteRow(row);
        RETURN_IF_ERROR(checker.Add(row, written, name, line));
        bytes += written.size();
        if (bytes > run::kMaxPieces * run::kPieceBytes) {
          return TooLarge();
        }
        if (data_.replies.size() < kRepliesKept && bytes < kRepliesKeptBytes) {
          data_.replies.push_back(score::ItemFrom(row));
        }
        return divider ? divider->Add(row, written) : keep(written);
      };
      RETURN_IF_ERROR(
          stored ? ReadStoredRows(path, take)
                 : data::ReadTrainingFile(path, source, findings_, take));
    }
    RETURN_IF_ERROR(checker.Finish());
    if (divider) {
      context_.progress({"divide"});
      RETURN_IF_ERROR(
          divider->Divide(Option("set_aside").number(), data_.quizzes, keep));
    }
    Json& summary = data_.intake.summary;
    summary["train"] = checker.Summary();
    summary["train"].update({{"files", files.size()},
                             {"set_aside", read - kept},
                             {"trained_rows", kept}});
    summary["overlap"] = {{"near_training", checker.near_questions()},
                          {"near_public", CountNearPublic(data_.quizzes)}};
    RETURN_IF_ERROR(Store("train", writer));
    data_.intake.options["train"].mutable_data()->set_rows(kept);
    return absl::OkStatus();
  }

  absl::Status KeepDivision(const Path& earlier_rows,
                            RowDivider& divider) const {
    if (earlier_rows.empty() ||
        !std::ranges::all_of(kSplitOptions, [&](const char* option) {
          return earlier_.contains(option);
        })) {
      return absl::OkStatus();
    }
    divider.KeepSplits(earlier_);
    return ReadStoredRows(earlier_rows, [&](const text::Row& row, int64_t) {
      divider.KeepTraining(row);
      return absl::OkStatus();
    });
  }

  static absl::Status TooLarge() {
    return BadInput("options.train is over the limit of ",
                    run::kMaxPieces * run::kPieceBytes >> 30, " GiB");
  }

  static absl::Status CheckSize(const std::vector<Path>& files) {
    uint64_t bytes = 0;
    for (const Path& path : files) {
      std::error_code missing;
      const uint64_t size = std::filesystem::file_size(path, missing);
      if (!missing) bytes += size;
    }
    return bytes > run::kMaxPieces * run::kPieceBytes ? TooLarge()
                                                      : absl::OkStatus();
  }

  void Summarize() {
    Json& summary = data_.intake.summary;
    for (const char* option : kQuizOptions) {
      const auto quiz = data_.quizzes.find(option);
      summary["questions"]
             [option == std::string_view("questions") ? "public" : option] =
                 quiz == data_.quizzes.end() ? 0 : quiz->second.size();
    }
    summary["questions"]["skipped"] = skipped_questions_;
    if (!earlier_.empty()) {
      summary["sealed_seen"] = CountSealedSeen(data_.quizzes, earlier_);
    }
    summary["ignored_fields"] = findings_.ignored;
    if (!findings_.ignored.empty()) {
      data_.Warn(absl::StrCat(
          "ignored ",
          findings_.ignored.size() == 1 ? "the field " : "the fields ",
          formats::QuotedList(
              {findings_.ignored.begin(), findings_.ignored.end()}),
          "; options.columns can give one a meaning"));
    }
    if (!skipped_files_.empty()) {
      data_.Warn("did not read " + formats::QuotedList(skipped_files_) +
                 "; to read a file in a folder whatever its name, list it too");
    }
    if (skipped_questions_ > 0) {
      data_.Warn(
          absl::StrCat("skipped ", Count(skipped_questions_, "question"),
                       " that repeated another, or one of its own choices"));
    }
    if (const size_t count = data_.quizzes["heldout"].size();
        count < kFewQuestions) {
      data_.Warn(
          absl::StrFormat("the ranking rests on %s, so it says little about "
                          "other ones; add more",
                          Count(count, "held-out question")));
    }
    if (summary["train"]["with_reasoning"] > 0 &&
        !context_.campaign.chat().thinking()) {
      data_.Warn(
          "some replies have reasoning, but the questions are asked with "
          "thinking "
          "off; `chat: {thinking: true}` in the campaign turns it on");
    }
  }

  const TaskContext& context_;
  const text::RowEncoder& encoder_;
  const int max_tokens_;
  UserData data_;
  Quizzes earlier_;  // In a clone, the original's.
  data::Findings findings_;
  std::set<std::string> wanted_paths_;
  std::vector<std::string> skipped_files_;
  int skipped_questions_ = 0;
};

}  // namespace

score::GradingOptions KeepGrading(const score::GradingOptions& grading) {
  return {grading.reply_tokens,
          grading.match == "exact" ? "exact" : "contains"};
}

absl::StatusOr<UserData> TakeUserData(const TaskContext& context,
                                      const score::GradingOptions& grading) {
  const auto names = [&](const char* option) {
    return !spec::CampaignOption(context.campaign, option)
                .data()
                .name()
                .empty();
  };
  const bool sets_aside =
      spec::CampaignOption(context.campaign, "set_aside").has_number();
  if (!names("train") ||
      (!names("questions") &&
       (!sets_aside || names("heldout") || names("sealed")))) {
    return BadInput(
        context.campaign.task().name(),
        " needs `options: {train: FILE, questions: FILE}`",
        sets_aside ? ", or `train` alone, to set questions aside from it" : "");
  }
  ASSIGN_OR_RETURN(const auto encoder, context.Encoder());
  ASSIGN_OR_RETURN(const model::DecoderConfig config,
                   model::ReadDecoderConfig(context.base_model));
  return Importer(context, encoder, config.max_tokens).Import(grading);
}

}  // namespace temper::tasks
