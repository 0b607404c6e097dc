// The one rule against leaks, applied to a campaign's final splits:
//
//   No question, or near copy of one, is in a training row or in a less secret
//   split, of this campaign or of any that has the same original.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "worker/runner/splits/quizzes.h"

namespace temper::splits {

// Why a question is dropped.
enum class Leak {
  kNone,
  kTrained,          // A training row has it.
  kLessSecret,       // A less secret split has it.
  kSeenElsewhere,    // A relative trained on it, or made it public.
  kSecretElsewhere,  // It would give away a relative's.
};

struct Overlap {
  std::map<Leak, int> dropped;
  int sealed_seen = 0;  // Sealed questions that a relative has in any split.
};

class LeakRule {
 public:
  // The questions of the options `set_aside` were rows. `others` are like them.
  LeakRule(const Quizzes& quizzes, const std::set<std::string>& set_aside,
           const std::vector<Relative>& relatives, const score::Quiz& others);

  // First, for each training row of each relative.
  void NoteRelativesRow(const text::Row& row);

  // Then, for each of the campaign's own. If the row copies a question that was
  // set aside, or a relative's secret, it is withheld, provided that it
  // `may_go`. A row that stays takes its questions with it instead.
  bool Withholds(const text::Row& row, bool may_go);

  // Drops the questions that leak. INVALID_ARGUMENT if that is all of a split,
  // or most of one of the options `new_files`.
  absl::StatusOr<Overlap> Apply(Quizzes& quizzes,
                                const std::set<std::string>& new_files) const;

 private:
  // A distinct question.
  struct Entry {
    std::set<int> own;      // The secrecies with which the campaign asks it.
    std::set<int> theirs;   // And its relatives.
    bool protects = false;  // Whether rows make way for it.
    bool trained = false;
    bool trained_elsewhere = false;
  };

  // The entry's `own` and `theirs`, with those of its copies.
  Entry WithCopies(int index) const;
  std::vector<int> CopiedBy(const text::Row& row);

  static Leak Judge(const Entry& entry, int secrecy);

  std::vector<Entry> entries_;
  std::vector<int> own_;  // The entry of each of the campaign's questions.
  std::vector<std::vector<int>> links_;
  std::optional<data::CopyIndex> index_;
};

}  // namespace temper::splits
