// RocksDB, as durable batches of keys and values.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "common/base/files.h"
#include "google/protobuf/message.h"

namespace rocksdb {
class DB;
class Env;
}  // namespace rocksdb

namespace temper::coordinator {

// Thread-safe, but for one writer at a time.
class Database {
 public:
  using Batch = std::vector<std::pair<std::string, std::string>>;
  using Visitor =
      std::function<bool(std::string_view key, std::string_view value)>;

  // `env` lets tests inject disk faults.
  Database(Path folder, rocksdb::Env* env);
  ~Database();

  // Creates it if there is none, and closes it first if it is open. DATA_LOSS
  // if anything that Write acknowledged is damaged or missing.
  absl::Status Open();

  // Opens it only to read, even while another process has it open, and checks
  // the checksum of every block.
  absl::Status OpenToVerify();

  // Atomic, and synced on return. After an error the batch may or may not be on
  // disk, and only Open makes the database usable again.
  // It first removes the keys in `removals`.
  absl::Status Write(const Batch& batch,
                     const std::vector<std::string>& removals = {});

  // Gives the disk back that removed keys took. It may take minutes.
  absl::Status Compact() const;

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
  mutable absl::Mutex mutex_;  // Exclusive in Open, and shared otherwise.
  std::unique_ptr<rocksdb::DB> db_ ABSL_GUARDED_BY(mutex_);
  // Replaced only under the exclusive lock. Only the writer uses it.
  std::optional<File> mark_;
};

inline absl::Status ParseRecord(std::string_view key, std::string_view value,
                                google::protobuf::Message& message) {
  if (message.ParseFromString(value)) return absl::OkStatus();
  return absl::DataLossError(absl::StrCat("the record ", key, " is damaged"));
}

}  // namespace temper::coordinator
