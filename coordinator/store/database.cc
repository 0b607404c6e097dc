#include "coordinator/store/database.h"

#include <fcntl.h>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "common/base/status.h"
#include "rocksdb/db.h"
#include "rocksdb/utilities/checkpoint.h"

namespace temper::coordinator {
namespace {

// Holds the sequence number of a synced write. RocksDB mistakes some corruption
// of its write-ahead log for a torn write, and drops everything after it; this
// file detects that. It need not be synced itself, since it may lag.
constexpr std::string_view kMarkFile = "ACKNOWLEDGED";

absl::Status Damaged(std::string_view how) {
  return absl::DataLossError(absl::StrCat(
      "the store is damaged (", how,
      "); put a backup in its place with `temper restore DIR --force`"));
}

absl::Status FromRocks(const rocksdb::Status& status) {
  if (status.ok()) return absl::OkStatus();
  if (status.IsCorruption()) return Damaged(status.ToString());
  return absl::InternalError(
      absl::StrCat(status.IsNoSpace() ? "the coordinator's disk is full: "
                                      : "the store failed: ",
                   status.ToString()));
}

rocksdb::Options RocksOptions(rocksdb::Env* env) {
  rocksdb::Options options;
  if (env != nullptr) options.env = env;
  options.create_if_missing = true;
  options.keep_log_file_num = 3;
  options.db_host_id = "";  // A backup need not name its machine.
  options.max_file_opening_threads = 1;
  options.write_buffer_size = 16 << 20;
  // The default would quietly drop everything after a damaged record.
  options.wal_recovery_mode =
      rocksdb::WALRecoveryMode::kTolerateCorruptedTailRecords;
  return options;
}

uint64_t AcknowledgedIn(const Path& folder) {
  uint64_t sequence = 0;
  return absl::SimpleAtoi(ReadFile(folder / kMarkFile).value_or(""), &sequence)
             ? sequence
             : 0;
}

// Read-only, since opening to write would discard a damaged log.
absl::StatusOr<std::unique_ptr<rocksdb::DB>> OpenIfWhole(const Path& folder,
                                                         rocksdb::Env* env) {
  const uint64_t acknowledged = AcknowledgedIn(folder);
  std::unique_ptr<rocksdb::DB> db;
  const rocksdb::Status opened =
      rocksdb::DB::OpenForReadOnly(RocksOptions(env), folder, &db);
  if (opened.IsPathNotFound() || opened.IsNotFound()) {
    return Damaged(opened.ToString());
  }
  RETURN_IF_ERROR(FromRocks(opened));
  if (db->GetLatestSequenceNumber() < acknowledged) {
    return Damaged("writes that were acknowledged are missing from its log");
  }
  return db;
}

}  // namespace

Database::Database(Path folder, rocksdb::Env* env)
    : folder_(std::move(folder)), env_(env) {}
Database::~Database() = default;

absl::Status Database::Open() {
  const absl::MutexLock lock(mutex_);
  db_.reset();
  RETURN_IF_ERROR(MakeFolder(folder_, /*secret=*/true));
  if (AcknowledgedIn(folder_) > 0) {
    RETURN_IF_ERROR(OpenIfWhole(folder_, env_).status());
  }
  std::unique_ptr<rocksdb::DB> db;
  RETURN_IF_ERROR(
      FromRocks(rocksdb::DB::Open(RocksOptions(env_), folder_, &db)));
  ASSIGN_OR_RETURN(mark_, File::Open(folder_ / kMarkFile, O_WRONLY | O_CREAT));
  db_ = std::move(db);
  return absl::OkStatus();
}

absl::Status Database::OpenToVerify() {
  const absl::MutexLock lock(mutex_);
  ASSIGN_OR_RETURN(db_, OpenIfWhole(folder_, env_));
  // This goes through the open files, which a compaction cannot take away.
  const std::unique_ptr<rocksdb::Iterator> at(db_->NewIterator({}));
  for (at->SeekToFirst(); at->Valid();) at->Next();
  return FromRocks(at->status());
}

absl::Status Database::Use(
    const std::function<absl::Status(rocksdb::DB&)>& use) const {
  const absl::ReaderMutexLock lock(mutex_);
  return db_ ? use(*db_)
             : absl::InternalError(
                   "the store is closed until its disk works again");
}

absl::Status Database::Write(const Batch& batch,
                             const std::vector<std::string>& removals) {
  if (batch.empty() && removals.empty()) return absl::OkStatus();
  rocksdb::WriteBatch whole;
  for (const std::string& key : removals) {
    RETURN_IF_ERROR(FromRocks(whole.Delete(key)));
  }
  for (const auto& [key, value] : batch) {
    RETURN_IF_ERROR(FromRocks(whole.Put(key, value)));
  }
  rocksdb::WriteOptions synced;
  synced.sync = true;
  return Use([&](rocksdb::DB& db) {
    RETURN_IF_ERROR(FromRocks(db.Write(synced, &whole)));
    if (mark_->Seek(0).ok()) {
      mark_->Write(absl::StrFormat("%020d\n", db.GetLatestSequenceNumber()))
          .IgnoreError();
    }
    return absl::OkStatus();
  });
}

absl::Status Database::Compact() const {
  return Use([](rocksdb::DB& db) {
    return FromRocks(db.CompactRange({}, nullptr, nullptr));
  });
}

absl::StatusOr<std::optional<std::string>> Database::Get(
    const std::string& key) const {
  std::optional<std::string> value = "";
  RETURN_IF_ERROR(Use([&](rocksdb::DB& db) {
    const rocksdb::Status found = db.Get({}, key, &*value);
    if (!found.IsNotFound()) return FromRocks(found);
    value.reset();
    return absl::OkStatus();
  }));
  return value;
}

absl::Status Database::Scan(std::string_view prefix, std::string_view first,
                            const Visitor& visit) const {
  return Use([&](rocksdb::DB& db) {
    rocksdb::ReadOptions once;
    once.fill_cache = false;
    const std::unique_ptr<rocksdb::Iterator> at(db.NewIterator(once));
    for (at->Seek(std::max(prefix, first));
         at->Valid() && at->key().starts_with(prefix); at->Next()) {
      if (!visit(at->key().ToStringView(), at->value().ToStringView())) break;
    }
    return FromRocks(at->status());
  });
}

absl::Status Database::VisitLast(const std::string& prefix,
                                 const Visitor& visit) const {
  return Use([&](rocksdb::DB& db) {
    const std::unique_ptr<rocksdb::Iterator> at(db.NewIterator({}));
    at->SeekForPrev(prefix + "\xff");
    if (at->Valid() && at->key().starts_with(prefix)) {
      visit(at->key().ToStringView(), at->value().ToStringView());
    }
    return FromRocks(at->status());
  });
}

absl::Status Database::Snapshot(const Path& to) const {
  return Use([&](rocksdb::DB& db) {
    rocksdb::Checkpoint* made = nullptr;
    RETURN_IF_ERROR(FromRocks(rocksdb::Checkpoint::Create(&db, &made)));
    return FromRocks(
        std::unique_ptr<rocksdb::Checkpoint>(made)->CreateCheckpoint(to));
  });
}

}  // namespace temper::coordinator
