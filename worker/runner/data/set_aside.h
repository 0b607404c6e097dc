// Choosing the training rows that become public, held-out and sealed questions.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "worker/runner/text/row.h"

namespace temper::data {

// What makes two rows the same question: the RepeatKey of a chat's opening, or
// of a document's text. Those of a chat's later questions follow.
std::vector<std::string> PromptKeys(const text::Row& row);

// The choice depends on the keys' hashes, and not on their order. Rows whose
// keys are equal or near all go to one side. Memory does not grow with the
// rows.
class SetAside {
 public:
  static constexpr int kSplits = 3;
  static constexpr int kMostInASplit = 500;

  using TakeKeys = std::function<void(const std::vector<std::string>&)>;
  // Gives its argument the PromptKeys of each row that was added.
  using Replay = std::function<absl::Status(const TakeKeys&)>;

  // A row, by the first of its keys.
  void Add(const std::string& key);

  // Aims to set aside `share` of the rows. INVALID_ARGUMENT if a split would
  // get under two distinct keys.
  absl::Status Choose(double share, const Replay& replay);

  // Instead of Choose, for a changed file. A row with a key of `earlier` goes
  // to its split, and one whose key's StableHash is in `trained` stays in
  // training. Any other row is set aside only if it nearly repeats a key of
  // `earlier`, or takes the place of one that is gone.
  absl::Status Keep(const std::map<std::string, int>& earlier,
                    const absl::flat_hash_set<uint64_t>& trained,
                    const Replay& replay);

  // From 0, in the order public, held-out, sealed. Nothing for a row to train
  // on.
  std::optional<int> SplitOf(std::string_view key) const;

  int64_t rows() const { return rows_; }

 private:
  struct Candidate {
    std::string key;
    int64_t rows = 0;
  };

  absl::StatusOr<bool> Try(int64_t quota, bool discount_common,
                           const Replay& replay);

  std::map<uint64_t, Candidate> pool_;  // The keys with the lowest hashes.
  bool has_all_keys_ = true;
  int64_t rows_ = 0;
  std::map<uint64_t, int> splits_;
};

}  // namespace temper::data
