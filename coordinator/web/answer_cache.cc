#include "coordinator/web/answer_cache.h"

#include "common/base/status.h"

namespace temper::coordinator {

absl::StatusOr<Json> AnswerCache::Get(
    const Ledger& ledger, const std::string& key,
    const std::function<absl::StatusOr<Json>()>& compute) {
  constexpr size_t kMostAnswers = 64;
  const absl::MutexLock lock(mutex_);
  const int64_t cursor = ledger.cursor();
  const absl::Time start = ledger.clock().Steady();
  if (const auto found = answers_.find(key);
      found != answers_.end() &&
      (found->second.cursor == cursor || start < found->second.stands_until)) {
    return found->second.json;
  }
  ASSIGN_OR_RETURN(Json json, compute());
  if (answers_.size() >= kMostAnswers) answers_.clear();
  json["cursor"] = cursor;
  answers_[key] = {json, cursor,
                   start + 10 * (ledger.clock().Steady() - start)};
  return json;
}

}  // namespace temper::coordinator
