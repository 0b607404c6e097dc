#include "coordinator/store/store.h"

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "common/base/status.h"
#include "coordinator/store/migration.h"

namespace temper::coordinator {
namespace {

constexpr const char* kFormatKey = "format";
constexpr const char* kFormat = "3";
constexpr const char* kCountersKey = "counters";

// Padded, so that keys sort as their numbers do.
std::string Key(std::string_view prefix, int64_t number) {
  return absl::StrFormat("%s%019d", prefix, number);
}

// A log chunk's key is its end offset, so a seek finds the chunk that holds
// any offset.
std::string LogPrefix(int run) { return Key("log/", run) + "/"; }

absl::Status CheckFormat(const Path& folder, const std::string& format) {
  if (format == "1" || format == "2" || format == kFormat) {
    return absl::OkStatus();
  }
  return absl::FailedPreconditionError(absl::StrCat(
      folder.string(), " has format ", format, ", and this Temper reads up to ",
      kFormat, "; use a newer Temper"));
}

// One record at a time, so that loading needs no room for a second copy.
template <typename Record>
absl::Status LoadAll(const Database& database, std::string_view prefix,
                     std::vector<Record> Change::* records, State& state) {
  Change change;
  Record& record = (change.*records).emplace_back();
  absl::Status parsed;
  RETURN_IF_ERROR(database.Scan(
      prefix, "", [&](std::string_view key, std::string_view value) {
        parsed = ParseRecord(key, value, record);
        if (parsed.ok()) state.Apply(change);
        return parsed.ok();
      }));
  return parsed;
}

// Every key of the campaign. Only the record of its deletion stays.
absl::StatusOr<std::vector<std::string>> KeysOf(const Database& database,
                                                const Deletion& deletion) {
  const std::string& name = deletion.campaign;
  std::vector<std::string> keys = {"campaign/" + name};
  std::vector<std::string> prefixes = {"study/" + name + "/",
                                       "head/" + name + "/"};
  for (const int pr : deletion.prs) keys.push_back(Key("pr/", pr));
  for (const int run : deletion.runs) {
    keys.insert(keys.end(), {Key("run/", run), Key("detail/", run)});
    prefixes.push_back(LogPrefix(run));
  }
  for (const int number : deletion.hypotheses) {
    keys.push_back(Key("hypothesis/", number));
  }
  for (const int note : deletion.notes) keys.push_back(Key("note/", note));
  for (const std::string& digest : deletion.attachments) {
    keys.push_back("attachment/" + digest);
  }
  for (const std::string& prefix : prefixes) {
    RETURN_IF_ERROR(
        database.Scan(prefix, "", [&](std::string_view key, std::string_view) {
          keys.emplace_back(key);
          return true;
        }));
  }
  v1::Event event;
  RETURN_IF_ERROR(database.Scan(
      "event/", "", [&](std::string_view key, std::string_view value) {
        if (event.ParseFromString(value) && event.campaign() == name &&
            event.kind() != v1::EVENT_KIND_CAMPAIGN_DELETED) {
          keys.emplace_back(key);
        }
        return true;
      }));
  return keys;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Store>> Store::Open(const Path& folder,
                                                   rocksdb::Env* env) {
  std::unique_ptr<Store> store(new Store(folder, env));
  RETURN_IF_ERROR(Annotate(store->Reopen(), folder.string()));
  ASSIGN_OR_RETURN(const auto format, store->database_.Get(kFormatKey));
  if (format == kFormat) return store;
  if (format) RETURN_IF_ERROR(CheckFormat(folder, *format));
  // In one write, so that a store is never half migrated.
  ASSIGN_OR_RETURN(Database::Batch batch, MigratedRecords(store->database_));
  batch.emplace_back(kFormatKey, kFormat);
  RETURN_IF_ERROR(store->database_.Write(batch));
  return store;
}

absl::StatusOr<std::unique_ptr<Store>> Store::OpenToVerify(const Path& folder) {
  std::unique_ptr<Store> store(new Store(folder, nullptr));
  RETURN_IF_ERROR(store->database_.OpenToVerify());
  ASSIGN_OR_RETURN(const std::string format, store->Require(kFormatKey));
  RETURN_IF_ERROR(CheckFormat(folder, format));
  return store;
}

absl::StatusOr<State> Store::Load() const {
  State state;
  ASSIGN_OR_RETURN(const auto counters, database_.Get(kCountersKey));
  Change first;
  RETURN_IF_ERROR(ParseRecord(kCountersKey, counters.value_or(""),
                              first.counters.emplace()));
  state.Apply(first);
  RETURN_IF_ERROR(LoadAll(database_, "campaign/", &Change::campaigns, state));
  RETURN_IF_ERROR(LoadAll(database_, "pr/", &Change::prs, state));
  RETURN_IF_ERROR(LoadAll(database_, "run/", &Change::runs, state));
  RETURN_IF_ERROR(LoadAll(database_, "study/", &Change::studies, state));
  RETURN_IF_ERROR(
      LoadAll(database_, "hypothesis/", &Change::hypotheses, state));
  RETURN_IF_ERROR(LoadAll(database_, "token/", &Change::tokens, state));
  RETURN_IF_ERROR(LoadAll(database_, "note/", &Change::notes, state));
  RETURN_IF_ERROR(LoadAll(database_, "head/", &Change::heads, state));
  RETURN_IF_ERROR(LoadAll(database_, "launch/", &Change::launches, state));
  Change latest;
  absl::Status parsed;
  RETURN_IF_ERROR(database_.VisitLast(
      "event/", [&](std::string_view key, std::string_view value) {
        parsed = ParseRecord(key, value, latest.events.emplace_back());
        return false;
      }));
  RETURN_IF_ERROR(parsed);
  state.Apply(latest);
  return state;
}

absl::Status Store::Commit(const Change& change) {
  Database::Batch batch;
  const auto put = [&](const std::string& key,
                       const google::protobuf::Message& record) {
    batch.emplace_back(key, record.SerializeAsString());
  };
  for (const auto& c : change.campaigns) put("campaign/" + c.name(), c);
  for (const auto& pr : change.prs) put(Key("pr/", pr.number()), pr);
  for (const auto& run : change.runs) put(Key("run/", run.id()), run);
  for (const auto& study : change.studies) {
    put(absl::StrCat("study/", study.campaign(), "/", study.name()), study);
  }
  for (const auto& h : change.hypotheses) {
    put(Key("hypothesis/", h.number()), h);
  }
  for (const auto& token : change.tokens) put("token/" + token.name(), token);
  for (const auto& note : change.notes) put(Key("note/", note.number()), note);
  for (const auto& head : change.heads) {
    put(absl::StrCat("head/", head.campaign(), "/", head.ref()), head);
  }
  for (const auto& launch : change.launches) {
    put(Key("launch/", launch.id()), launch);
  }
  for (const auto& event : change.events) {
    put(Key("event/", event.cursor()), event);
  }
  for (const auto& [run, detail] : change.details) {
    put(Key("detail/", run), detail);
  }
  for (const auto& [request, receipt] : change.receipts) {
    put("receipt/" + request, receipt);
  }
  for (const auto& [digest, bytes] : change.attachments) {
    batch.emplace_back("attachment/" + digest, bytes);
  }
  for (const LogPiece& piece : change.logs) {
    batch.emplace_back(
        Key(LogPrefix(piece.run), piece.offset + piece.bytes.size()),
        piece.bytes);
  }
  if (change.counters) put(kCountersKey, *change.counters);
  if (!change.deletion) return database_.Write(batch);
  ASSIGN_OR_RETURN(const auto keys, KeysOf(database_, *change.deletion));
  return database_.Write(batch, keys);
}

absl::StatusOr<std::vector<v1::Event>> Store::Events(int64_t since,
                                                     int limit) const {
  std::vector<v1::Event> events;
  absl::Status parsed;
  RETURN_IF_ERROR(
      database_.Scan("event/", Key("event/", since + 1),
                     [&](std::string_view key, std::string_view value) {
                       parsed = ParseRecord(key, value, events.emplace_back());
                       return parsed.ok() && std::ssize(events) < limit;
                     }));
  RETURN_IF_ERROR(parsed);
  return events;
}

absl::StatusOr<std::string> Store::Require(const std::string& key) const {
  ASSIGN_OR_RETURN(auto value, database_.Get(key));
  if (value) return *std::move(value);
  return absl::DataLossError(absl::StrCat("the record ", key, " is missing"));
}

absl::StatusOr<v1::Detail> Store::DetailOf(int run) const {
  const std::string key = Key("detail/", run);
  ASSIGN_OR_RETURN(const std::string value, Require(key));
  v1::Detail detail;
  RETURN_IF_ERROR(ParseRecord(key, value, detail));
  return detail;
}

absl::StatusOr<std::string> Store::Attachment(const std::string& digest) const {
  return Require("attachment/" + digest);
}

absl::StatusOr<std::optional<v1::Receipt>> Store::ReceiptFor(
    const std::string& request) const {
  ASSIGN_OR_RETURN(const auto value, database_.Get("receipt/" + request));
  std::optional<v1::Receipt> receipt;
  if (value) RETURN_IF_ERROR(ParseRecord("receipt", *value, receipt.emplace()));
  return receipt;
}

absl::StatusOr<std::string> Store::ReadLog(int run, int64_t offset,
                                           size_t max_bytes) const {
  const std::string prefix = LogPrefix(run);
  std::string log;
  RETURN_IF_ERROR(database_.Scan(
      prefix, Key(prefix, offset + 1),
      [&](std::string_view key, std::string_view piece) {
        int64_t end = 0;
        if (!absl::SimpleAtoi(key.substr(prefix.size()), &end)) return false;
        log += piece.substr(std::max<int64_t>(offset - end + piece.size(), 0));
        return log.size() < max_bytes;
      }));
  return log;
}

}  // namespace temper::coordinator
