// Makes questions of some of the training rows, for a campaign that has no file
// of questions.
#pragma once

#include <map>
#include <optional>
#include <string_view>

#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "worker/runner/splits/quizzes.h"
#include "worker/runner/splits/row_sample.h"

namespace temper::splits {

// Sets aside conversations or, if there are none, documents. The choice depends
// on the rows' hashes and not on their order.
class RowDivider {
 public:
  static constexpr int kMostInASplit = 500;

  // `parts` are the options to fill, if any.
  RowDivider(std::vector<std::string> parts, double share)
      : parts_(std::move(parts)), share_(share) {}

  // For a clone's new file, before any Add: sets aside what `original` did, or
  // the corrections of that, and nothing else.
  absl::Status Follow(const Relative& original);

  // `written` is the row as WriteRow gives it.
  void Add(const text::Row& row, std::string_view written);

  absl::Status Divide(const data::UsualSetting& usual, Quizzes& quizzes);

  bool IsSetAside(std::string_view written) const {
    return chosen_.contains(std::hash<std::string_view>()(written));
  }

  // It shows what the rows have in common.
  const RowSample& sample() const { return sample_; }

 private:
  // Indices into the sample, by option.
  using Choice = std::map<std::string, std::vector<int>>;

  absl::StatusOr<Choice> Choose(const score::Quiz& sample) const;
  absl::StatusOr<Choice> Keep(const score::Quiz& sample,
                              const data::UsualSetting& usual);

  std::vector<std::string> parts_;
  double share_;
  RowSample sample_;
  RowSample newcomers_;  // The rows that the original did not train on.
  Quizzes earlier_;
  std::optional<data::CopyIndex> earlier_index_;
  absl::flat_hash_set<uint64_t> earlier_training_;
  absl::flat_hash_set<size_t> chosen_;
};

}  // namespace temper::splits
