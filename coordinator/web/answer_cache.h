// The latest answers of the slow routes, so that many open pages cost no more
// than one.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "absl/base/thread_annotations.h"
#include "absl/synchronization/mutex.h"
#include "common/base/json_file.h"
#include "coordinator/store/ledger.h"

namespace temper::coordinator {

// Thread-safe.
class AnswerCache {
 public:
  // Calls `compute`, one caller at a time, unless nothing has happened since
  // the last answer for `key`. After a change, an answer still stands for ten
  // times as long as it took.
  absl::StatusOr<Json> Get(
      const Ledger& ledger, const std::string& key,
      const std::function<absl::StatusOr<Json>()>& compute);

 private:
  struct Answer {
    Json json;
    int64_t cursor = 0;
    absl::Time stands_until;
  };

  absl::Mutex mutex_;
  std::map<std::string, Answer> answers_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace temper::coordinator
