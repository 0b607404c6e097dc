// Finding the questions that a row repeats, or nearly. docs/your-data.md gives
// the definition.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/container/inlined_vector.h"
#include "worker/runner/data/gists.h"
#include "worker/runner/data/wording.h"
#include "worker/runner/text/row.h"

namespace temper::data {

// Its time for a row does not grow with the number of questions, unless the row
// copies them. Not thread-safe.
class CopyIndex {
 public:
  // What many of the questions share, such as a greeting or a form, is taken to
  // be no part of any.
  explicit CopyIndex(const std::vector<Question>& questions);

  // Their indices, ascending.
  std::vector<int> CopiedBy(const text::Row& row);

 private:
  using Postings = absl::flat_hash_map<uint64_t, absl::InlinedVector<int, 2>>;

  struct Entry : Gist {
    Words features;
    Words rare;  // Those that few other questions have.
    size_t run_start = 0;
    int keys = 0;
    int hits = 0;
  };

  // One turn of a row, and what it gives as the answer.
  struct Turn {
    const Wording& text;
    Phrase reply;
    bool asks;
  };

  void Post(int index, const absl::flat_hash_map<uint32_t, int>& counts,
            int rare_count);
  void FindIn(const Turn& turn);
  void FindRuns(const Turn& turn);
  void FindWhole(Phrase passage, bool asks, Phrase reply);
  void FindAlike(Phrase passage, Phrase reply);

  // Less those of a form that most of the questions fill in.
  Words OwnFeatures(Phrase phrase) const;

  std::vector<Entry> entries_;
  absl::flat_hash_set<uint32_t> form_;
  Postings by_words_;
  Postings by_run_;
  Postings by_feature_;
  std::vector<int> found_;
};

}  // namespace temper::data
