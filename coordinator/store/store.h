// The coordinator's records under their keys. docs/architecture.md has the
// layout.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "coordinator/state/state.h"
#include "coordinator/store/database.h"

namespace temper::coordinator {

// Thread-safe, but for one writer at a time.
class Store {
 public:
  // Creates the store if there is none, and migrates one of an earlier format.
  // FAILED_PRECONDITION if a later version of Temper wrote it, and DATA_LOSS if
  // it is damaged.
  static absl::StatusOr<std::unique_ptr<Store>> Open(
      const Path& folder, rocksdb::Env* env = nullptr);

  // Opens it only to read, even while a coordinator has it, after checking all
  // its checksums. The errors are the same.
  static absl::StatusOr<std::unique_ptr<Store>> OpenToVerify(
      const Path& folder);

  // Must be called after a failed Commit.
  absl::Status Reopen() { return database_.Open(); }

  absl::StatusOr<State> Load() const;

  // Writes `change` atomically, synced to disk on return.
  absl::Status Commit(const Change& change);

  absl::StatusOr<std::vector<v1::Event>> Events(int64_t since, int limit) const;
  absl::StatusOr<v1::Detail> DetailOf(int run) const;
  absl::StatusOr<std::string> Attachment(const std::string& digest) const;
  absl::StatusOr<std::optional<v1::Receipt>> ReceiptFor(
      const std::string& request) const;

  // The run's log from `offset`: about `max_bytes`, or all that is left.
  absl::StatusOr<std::string> ReadLog(int run, int64_t offset,
                                      size_t max_bytes) const;

  absl::Status Compact() const { return database_.Compact(); }

  // Makes the new folder `to` a store of its own, as of now.
  absl::Status Snapshot(const Path& to) const { return database_.Snapshot(to); }

 private:
  Store(const Path& folder, rocksdb::Env* env) : database_(folder, env) {}

  absl::StatusOr<std::string> Require(const std::string& key) const;

  Database database_;
};

}  // namespace temper::coordinator
