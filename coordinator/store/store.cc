#include "coordinator/store/store.h"

#include <functional>
#include <limits>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "common/status.h"
#include "rocksdb/db.h"

namespace temper {
namespace {

constexpr std::string_view kFormatKey = "format";
constexpr std::string_view kFormat = "1";

// Padded, so that keys sort as their numbers do.
std::string Key(std::string_view prefix, int64_t number) {
  return absl::StrFormat("%s%019d", prefix, number);
}

// A piece of a log is filed under its end, so a seek finds the one that holds
// any offset.
std::string LogPrefix(int run) { return Key("log/", run) + "/"; }

absl::Status FromRocks(const rocksdb::Status& status) {
  if (status.ok()) return absl::OkStatus();
  return absl::InternalError("the store failed: " + status.ToString());
}

absl::Status Parse(std::string_view key, std::string_view value,
                   google::protobuf::Message& message) {
  if (message.ParseFromString(value)) return absl::OkStatus();
  return absl::DataLossError(absl::StrCat("the record ", key, " is damaged"));
}

// Visits keys with `prefix`, from `first`, for as long as `visit` returns true.
absl::Status Scan(
    rocksdb::DB& db, std::string_view prefix, std::string_view first,
    const std::function<bool(std::string_view, std::string_view)>& visit) {
  const std::unique_ptr<rocksdb::Iterator> at(db.NewIterator({}));
  for (at->Seek(first); at->Valid() && at->key().starts_with(prefix);
       at->Next()) {
    if (!visit(at->key().ToStringView(), at->value().ToStringView())) break;
  }
  return FromRocks(at->status());
}

template <typename Record>
absl::StatusOr<std::vector<Record>> ScanRecords(
    rocksdb::DB& db, std::string_view prefix, std::string_view first = "",
    size_t limit = std::numeric_limits<size_t>::max()) {
  std::vector<Record> records;
  absl::Status parsed;
  RETURN_IF_ERROR(Scan(db, prefix, std::max(prefix, first),
                       [&](std::string_view key, std::string_view value) {
                         parsed = Parse(key, value, records.emplace_back());
                         return parsed.ok() && records.size() < limit;
                       }));
  RETURN_IF_ERROR(parsed);
  return records;
}

absl::Status Write(rocksdb::DB& db, rocksdb::WriteBatch& batch) {
  rocksdb::WriteOptions synced;
  synced.sync = true;
  return FromRocks(db.Write(synced, &batch));
}

}  // namespace

Store::Store(std::unique_ptr<rocksdb::DB> db) : db_(std::move(db)) {}
Store::~Store() = default;

absl::StatusOr<std::unique_ptr<Store>> Store::Open(const Path& folder) {
  RETURN_IF_ERROR(MakeFolder(folder, /*secret=*/true));
  rocksdb::Options options;
  options.create_if_missing = true;
  options.keep_log_file_num = 3;
  // The default would quietly drop everything after a damaged record.
  options.wal_recovery_mode =
      rocksdb::WALRecoveryMode::kTolerateCorruptedTailRecords;
  std::unique_ptr<rocksdb::DB> db;
  RETURN_IF_ERROR(Annotate(FromRocks(rocksdb::DB::Open(options, folder, &db)),
                           folder.string()));
  std::string format;
  const rocksdb::Status found = db->Get({}, kFormatKey, &format);
  if (found.IsNotFound()) {
    rocksdb::WriteBatch batch;
    batch.Put(kFormatKey, kFormat);
    RETURN_IF_ERROR(Write(*db, batch));
  } else if (format != kFormat) {
    RETURN_IF_ERROR(FromRocks(found));
    return absl::FailedPreconditionError(absl::StrCat(
        folder.string(), " has format ", format, ", and this Temper reads ",
        kFormat, "; use a newer Temper"));
  }
  return std::unique_ptr<Store>(new Store(std::move(db)));
}

absl::StatusOr<Change> Store::Load() const {
  Change all;
  ASSIGN_OR_RETURN(all.campaigns, ScanRecords<v1::Campaign>(*db_, "campaign/"));
  ASSIGN_OR_RETURN(all.prs, ScanRecords<v1::Pr>(*db_, "pr/"));
  ASSIGN_OR_RETURN(all.runs, ScanRecords<v1::Run>(*db_, "run/"));
  const std::unique_ptr<rocksdb::Iterator> at(db_->NewIterator({}));
  at->SeekForPrev(Key("event/", std::numeric_limits<int64_t>::max()));
  RETURN_IF_ERROR(FromRocks(at->status()));
  if (at->Valid() && at->key().starts_with("event/")) {
    RETURN_IF_ERROR(Parse(at->key().ToStringView(), at->value().ToStringView(),
                          all.events.emplace_back()));
  }
  return all;
}

absl::Status Store::Commit(const Change& change) {
  rocksdb::WriteBatch batch;
  const auto put = [&](const std::string& key, const auto& record) {
    batch.Put(key, record.SerializeAsString());
  };
  for (const auto& c : change.campaigns) put("campaign/" + c.name(), c);
  for (const auto& pr : change.prs) put(Key("pr/", pr.number()), pr);
  for (const auto& run : change.runs) put(Key("run/", run.id()), run);
  for (const auto& event : change.events) {
    put(Key("event/", event.cursor()), event);
  }
  for (const auto& [run, detail] : change.details) {
    put(Key("detail/", run), detail);
  }
  for (const auto& [digest, bytes] : change.attachments) {
    batch.Put("attachment/" + digest, bytes);
  }
  for (const LogPiece& piece : change.logs) {
    batch.Put(Key(LogPrefix(piece.run), piece.offset + piece.bytes.size()),
              piece.bytes);
  }
  return batch.Count() == 0 ? absl::OkStatus() : Write(*db_, batch);
}

absl::StatusOr<std::vector<v1::Event>> Store::Events(int64_t since,
                                                     int limit) const {
  return ScanRecords<v1::Event>(*db_, "event/", Key("event/", since + 1),
                                limit);
}

absl::StatusOr<v1::Detail> Store::DetailOf(int run) const {
  const std::string key = Key("detail/", run);
  std::string value;
  RETURN_IF_ERROR(FromRocks(db_->Get({}, key, &value)));
  v1::Detail detail;
  RETURN_IF_ERROR(Parse(key, value, detail));
  return detail;
}

absl::StatusOr<std::string> Store::Attachment(const std::string& digest) const {
  std::string bytes;
  RETURN_IF_ERROR(FromRocks(db_->Get({}, "attachment/" + digest, &bytes)));
  return bytes;
}

absl::StatusOr<std::string> Store::ReadLog(int run, int64_t offset,
                                           size_t max_bytes) const {
  const std::string prefix = LogPrefix(run);
  std::string log;
  RETURN_IF_ERROR(Scan(
      *db_, prefix, Key(prefix, offset + 1),
      [&](std::string_view key, std::string_view piece) {
        int64_t end = 0;
        if (!absl::SimpleAtoi(key.substr(prefix.size()), &end)) {
          return false;
        }
        log += piece.substr(std::max<int64_t>(offset - end + piece.size(), 0));
        return log.size() < max_bytes;
      }));
  return log;
}

}  // namespace temper
