// RocksDB, as durable batches of keys and values.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "common/files.h"

namespace rocksdb {
class DB;
class Env;
}  // namespace rocksdb

namespace temper {

// Thread-safe, but for one writer at a time.
class Database {
 public:
  using Batch = std::vector<std::pair<std::string, std::string>>;
  using Visitor =
      std::function<bool(std::string_view key, std::string_view value)>;

  // `env` is for tests that stand between RocksDB and the disk.
  Database(Path folder, rocksdb::Env* env);
  ~Database();

  // Creates it if there is none, and closes it first if it is open. DATA_LOSS
  // if anything that Write acknowledged is damaged or missing.
  absl::Status Open();

  // All or nothing, and synced on return. After an error it is not known which,
  // and only Open makes it usable again.
  absl::Status Write(const Batch& batch);

  absl::StatusOr<std::optional<std::string>> Get(const std::string& key) const;

  // Visits keys with `prefix`, from `first`, while `visit` returns true.
  absl::Status Scan(std::string_view prefix, std::string_view first,
                    const Visitor& visit) const;

  // Visits the last key with `prefix`, if there is one.
  absl::Status VisitLast(const std::string& prefix, const Visitor& visit) const;

  // Makes the new folder `to` a consistent copy, with hard links if it can.
  absl::Status Snapshot(const Path& to) const;

 private:
  absl::Status Use(const std::function<absl::Status(rocksdb::DB&)>& use) const;

  const Path folder_;
  rocksdb::Env* const env_;
  mutable absl::Mutex mutex_;  // Held alone to open, and shared otherwise.
  std::unique_ptr<rocksdb::DB> db_;
  std::optional<File> mark_;
};

}  // namespace temper
