#include "worker/runner/splits/division.h"

#include "common/base/status.h"
#include "worker/runner/splits/file_divider.h"
#include "worker/runner/text/row_file.h"

namespace temper::splits {
namespace {

absl::Status CannotKeepRows() {
  return absl::ResourceExhaustedError(
      "cannot keep a copy of the rows; is the disk full?");
}

absl::Status NoteRelativesRows(const std::vector<Relative>& relatives,
                               bool new_rows, LeakRule& rule) {
  std::set<Path> files;
  for (const Relative& relative : relatives) files.insert(relative.rows);
  // These are the campaign's own too.
  if (!new_rows) files.erase(relatives[0].rows);
  for (const Path& file : files) {
    RETURN_IF_ERROR(
        text::ForEachRow(file, [&](const text::Row& row, std::string_view) {
          rule.NoteRelativesRow(row);
          return absl::OkStatus();
        }));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Division> Division::Of(Material material, const Path& folder) {
  Division division(std::move(material), folder);
  const Material& own = division.material_;
  std::vector<std::string> parts;
  for (const char* option : kSplitOptions) {
    if (own.set_aside.contains(option) && !own.quizzes.contains(option)) {
      parts.emplace_back(option);
    }
  }
  if (own.set_aside.empty()) return division;
  division.divider_.emplace(parts, own.share);
  if (!parts.empty() && !own.relatives.empty() && own.relatives[0].sets_aside &&
      own.new_rows) {
    RETURN_IF_ERROR(division.divider_->Follow(own.relatives[0]));
  }
  return division;
}

absl::Status Division::Add(const text::Row& row, std::string_view written) {
  usual_.Add(row);
  if (divider_) divider_->Add(row, written);
  return rows_ << written ? absl::OkStatus() : CannotKeepRows();
}

absl::Status Division::FillSplits() {
  Quizzes& quizzes = material_.quizzes;
  for (auto& [option, quiz] : quizzes) Tidy(quiz, usual_);
  for (Relative& relative : material_.relatives) {
    for (auto& [option, quiz] : relative.quizzes) Tidy(quiz, usual_);
  }
  if (divider_) RETURN_IF_ERROR(divider_->Divide(usual_, quizzes));
  for (size_t first = 0; first < kSplitOptions.size(); ++first) {
    std::vector<std::string> parts = {kSplitOptions[first]};
    for (size_t next = first + 1;
         next < kSplitOptions.size() && !quizzes.contains(kSplitOptions[next]);
         ++next) {
      parts.emplace_back(kSplitOptions[next]);
    }
    if (parts.size() == 1) continue;
    RETURN_IF_ERROR(DivideFile(parts, material_.relatives, quizzes));
    material_.new_files.insert(parts.begin(), parts.end());
  }
  return absl::OkStatus();
}

absl::StatusOr<Splits> Division::Finish(const Sink& train,
                                        const Sink& withhold) {
  if (!rows_.flush()) return CannotKeepRows();
  const bool splits_rows =
      std::ranges::any_of(material_.set_aside, [&](const std::string& option) {
        return !material_.quizzes.contains(option);
      });
  RETURN_IF_ERROR(FillSplits());
  Splits splits{std::move(material_.quizzes)};
  ASSIGN_OR_RETURN(
      const score::Quiz others,
      divider_ ? divider_->sample().Questions(usual_) : score::Quiz());
  LeakRule rule(splits.quizzes, material_.set_aside, material_.relatives,
                others);
  RETURN_IF_ERROR(
      NoteRelativesRows(material_.relatives, material_.new_rows, rule));
  RETURN_IF_ERROR(text::ForEachRow(
      path_, [&](const text::Row& row, std::string_view written) {
        const bool aside = divider_ && divider_->IsSetAside(written);
        // A clone's stored rows stay as they are, so that its stored weights
        // serve.
        if (!aside && !rule.Withholds(row, material_.new_rows || splits_rows)) {
          ++splits.trained;
          return train(written);
        }
        ++(aside ? splits.set_aside : splits.withheld);
        return withhold(written);
      }));
  if (splits.trained == 0) {
    return BadInput(
        "options.train: every row is a question or copies one, so none is left "
        "to train on");
  }
  ASSIGN_OR_RETURN(splits.overlap,
                   rule.Apply(splits.quizzes, material_.new_files));
  return splits;
}

}  // namespace temper::splits
