// Makes questions of some of the training rows, for a campaign that has no file
// of questions.
#pragma once

#include <fstream>
#include <functional>
#include <string_view>

#include "absl/status/statusor.h"
#include "common/base/files.h"
#include "worker/runner/data/set_aside.h"
#include "worker/runner/tasks/shared/splits.h"
#include "worker/runner/text/row.h"

namespace temper::tasks {

// Sets aside conversations or, if there are none, documents.
class RowDivider {
 public:
  // Keeps the rows in `folder` until they are divided.
  explicit RowDivider(const Path& folder);

  // `written` is the row as WriteRow gives it.
  absl::Status Add(const text::Row& row, std::string_view written);

  // For a clone's new file: has every row stay on the side where the original
  // had it. Call it with each of the original's splits, and training rows.
  void KeepSplits(const Quizzes& earlier);
  void KeepTraining(const text::Row& row);

  // Adds about `share` of the rows to the three splits of `quizzes`, and gives
  // `train` the others, in their order.
  absl::Status Divide(
      double share, Quizzes& quizzes,
      const std::function<absl::Status(std::string_view)>& train);

 private:
  // Gives `take` each row's keys: none, if it is of the kind that all trains.
  absl::Status Replay(
      const std::function<absl::Status(const std::vector<std::string>&)>& take)
      const;
  absl::Status DropTrainedTurns(Quizzes& quizzes) const;

  bool has_chats() const { return chats_.rows() > 0; }

  Path folder_;
  std::ofstream rows_;
  std::ofstream keys_;
  data::SetAside chats_;
  data::SetAside documents_;
  std::map<std::string, int> earlier_splits_;  // By key.
  absl::flat_hash_set<uint64_t> earlier_training_;
};

}  // namespace temper::tasks
