// Makes questions of some of the training rows, for a campaign that has no file
// of questions.
#pragma once

#include <map>
#include <optional>
#include <string_view>

#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "worker/runner/splits/quizzes.h"

namespace temper::splits {

// Sets aside conversations or, if there are none, documents. The choice depends
// on the rows' hashes and not on their order. It holds only a sample of them.
class RowDivider {
 public:
  static constexpr int kMostInASplit = 500;

  // `parts` are the options to fill.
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

  // The rest of the sample, which shows what the rows have in common.
  const score::Quiz& others() const { return others_; }

 private:
  struct Candidate {
    std::string written;
    int64_t rows = 0;  // That ask the very same.
  };

  // Indices into the sample, by option.
  using Choice = std::map<std::string, std::vector<int>>;

  absl::StatusOr<Choice> Choose(const score::Quiz& sample) const;
  absl::StatusOr<Choice> Keep(const score::Quiz& sample,
                              const data::UsualSetting& usual);

  std::vector<std::string> parts_;
  double share_;
  bool has_chats_ = false;
  int64_t rows_ = 0;
  std::map<uint64_t, Candidate> pool_;  // Those with the lowest hashes.
  size_t pool_bytes_ = 0;
  uint64_t greatest_hash_ = UINT64_MAX;
  Quizzes earlier_;
  std::optional<data::CopyIndex> earlier_index_;
  absl::flat_hash_set<uint64_t> earlier_training_;
  absl::flat_hash_set<size_t> chosen_;
  score::Quiz others_;
};

}  // namespace temper::splits
