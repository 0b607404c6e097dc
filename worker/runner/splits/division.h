// From a user's rows and questions to a campaign's final splits.
#pragma once

#include <fstream>
#include <functional>
#include <optional>
#include <set>

#include "absl/status/statusor.h"
#include "worker/runner/splits/leak_rule.h"
#include "worker/runner/splits/row_divider.h"

namespace temper::splits {

struct Material {
  // The questions that have been read, or that a clone has stored. A split that
  // is not here is cut from the one before it, or the first from the rows.
  Quizzes quizzes;
  std::set<std::string> new_files;  // The options of those that were read now.
  std::set<std::string>
      set_aside;     // The options that are, or were, cut from the rows.
  double share = 0;  // Of the rows, to set aside.
  bool new_rows = true;
  std::vector<Relative> relatives;  // The original first.
};

struct Splits {
  Quizzes quizzes;
  int64_t trained = 0;
  int64_t set_aside = 0;
  int64_t withheld = 0;  // Other rows, which copy a question.
  Overlap overlap;
};

class Division {
 public:
  using Sink = std::function<absl::Status(std::string_view)>;

  // Keeps the rows in `folder` until they are divided.
  static absl::StatusOr<Division> Of(Material material, const Path& folder);

  // `written` is the row as WriteRow gives it.
  absl::Status Add(const text::Row& row, std::string_view written);

  const data::UsualSetting& usual() const { return usual_; }

  // Gives each row to `train` or to `withhold`, in their order.
  absl::StatusOr<Splits> Finish(const Sink& train, const Sink& withhold);

 private:
  Division(Material material, const Path& folder)
      : material_(std::move(material)), path_(folder / "rows"), rows_(path_) {}

  absl::Status FillSplits();

  Material material_;
  Path path_;
  std::ofstream rows_;
  data::UsualSetting usual_;
  std::optional<RowDivider> divider_;
};

}  // namespace temper::splits
