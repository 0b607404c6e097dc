// The coordinator's records in RocksDB. docs/architecture.md has the layout.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "common/files.h"
#include "coordinator/schedule/state.h"

namespace rocksdb {
class DB;
}

namespace temper {

// Thread-safe.
class Store {
 public:
  // Creates the store if there is none. FAILED_PRECONDITION if a later version
  // of Temper wrote it.
  static absl::StatusOr<std::unique_ptr<Store>> Open(const Path& folder);
  ~Store();

  // Every campaign, PR and run, and the latest event.
  absl::StatusOr<Change> Load() const;

  // All of `change` or none of it, synced to disk on return.
  absl::Status Commit(const Change& change);

  absl::StatusOr<std::vector<v1::Event>> Events(int64_t since, int limit) const;
  absl::StatusOr<v1::Detail> DetailOf(int run) const;
  absl::StatusOr<std::string> Attachment(const std::string& digest) const;

  // The run's log from `offset`: about `max_bytes`, or all that is left.
  absl::StatusOr<std::string> ReadLog(int run, int64_t offset,
                                      size_t max_bytes) const;

 private:
  explicit Store(std::unique_ptr<rocksdb::DB> db);

  std::unique_ptr<rocksdb::DB> db_;
};

}  // namespace temper
