// Checks training rows one at a time, and measures them, in bounded memory.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "common/base/json_file.h"
#include "worker/runner/data/near_repeats.h"
#include "worker/runner/tasks/shared/splits.h"
#include "worker/runner/text/rows.h"

namespace temper::tasks {

class RowChecker {
 public:
  // No row may have one of the questions in `quizzes`.
  RowChecker(const text::RowEncoder& encoder, int max_tokens,
             const Quizzes& quizzes);

  // `written` is the row as WriteRow gives it. INVALID_ARGUMENT if the model
  // cannot be trained on it.
  absl::Status Add(const text::Row& row, std::string_view written,
                   const std::string& file, int64_t line);

  // INVALID_ARGUMENT if any row was too long, or had a question.
  absl::Status Finish() const;

  // The rows' kinds, lengths and repeats. docs/your-data.md has the keys.
  Json Summary();

  // How many of the questions a row's prompt nearly repeats.
  int near_questions() const { return near_questions_; }

 private:
  struct Tally {
    void Add(const std::string& file, int64_t line, int more);
    int64_t count = 0;
    std::string first;
  };

  absl::Status Tokenize(const text::Row& row, bool measure,
                        const std::string& file, int64_t line);
  int CountQuestions(std::string_view text);

  const text::RowEncoder& encoder_;
  const int max_tokens_;
  // The number of questions with each text. Zeroed once found in a row.
  std::map<std::string, int> questions_;
  data::NearIndex near_;
  std::set<std::string> layouts_;
  int64_t bytes_ = 0;
  int64_t rows_ = 0;
  int64_t documents_ = 0;
  int64_t reasoning_ = 0;
  int near_questions_ = 0;
  Tally overlaps_;
  Tally too_long_;
  std::vector<int> lengths_;  // Of the rows that were measured.
  int64_t trained_tokens_ = 0;
  std::deque<size_t> hashes_;
};

}  // namespace temper::tasks
