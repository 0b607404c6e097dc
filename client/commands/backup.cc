// temper backup, and temper restore. A backup is a folder with the store, the
// weights and, written last, a manifest of every file's checksum.
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "client/commands/shared_flags.h"
#include "client/connection.h"
#include "client/render/live.h"
#include "common/api/names.h"
#include "common/base/subprocess.h"
#include "common/net/transfer.h"
#include "common/spec/estimate.h"

namespace temper::client {
namespace {

constexpr std::string_view kManifest = "manifest.json";
constexpr int kFormat = 1;

class Collector {
 public:
  explicit Collector(Path root) : root_(std::move(root)) {}

  // Has `download` fill the folder at `relative`.
  absl::Status Fetch(
      const Path& relative,
      const std::function<absl::Status(const Connection::TakeChunk&)>&
          download) {
    net::FolderReceiver receiver(root_ / relative);
    RETURN_IF_ERROR(download([&](const v1::FileChunk& chunk) {
      display_.Show(spec::FormatBytes(bytes_ += chunk.data().size()));
      return StopRequested() ? absl::CancelledError("interrupted")
                             : receiver.Add(chunk);
    }));
    for (const auto& [name, digest] : receiver.checksums()) {
      checksums_[relative / name] = digest;
    }
    return receiver.Finish();
  }

  // `tokens` are the names of those that a restore would bring back.
  absl::Status Finish(const std::vector<std::string>& tokens) {
    display_.Show("");
    return WriteFile(root_ / kManifest, DumpJson({{"format", kFormat},
                                                  {"files", checksums_},
                                                  {"tokens", tokens}},
                                                 1));
  }

  int64_t bytes() const { return bytes_; }

 private:
  Path root_;
  LiveDisplay display_;
  Checksums checksums_;
  int64_t bytes_ = 0;
};

// The runs that may have stored weights.
absl::StatusOr<std::vector<v1::Run>> RunsWithWeights(Connection& connection) {
  std::vector<v1::Run> runs;
  ASSIGN_OR_RETURN(const auto all, connection.Call<v1::ListCampaignsResponse>(
                                       v1::ListCampaignsRequest()));
  for (const v1::Campaign& campaign : all.campaigns()) {
    ASSIGN_OR_RETURN(const auto prs, connection.ListPrs(campaign.name()));
    for (const v1::Pr& pr : prs) {
      std::ranges::copy_if(pr.runs(), std::back_inserter(runs),
                           [](const v1::Run& run) {
                             return api::KeepsWeights(run) &&
                                    run.state() == v1::RUN_STATE_SCORED;
                           });
    }
  }
  return runs;
}

absl::StatusOr<std::vector<std::string>> LiveTokens(Connection& connection) {
  ASSIGN_OR_RETURN(const auto list, connection.Call<v1::ListTokensResponse>(
                                        v1::ListTokensRequest()));
  std::vector<std::string> names;
  for (const v1::Token& token : list.tokens()) {
    if (!token.revoked()) names.push_back(token.name());
  }
  return names;
}

// Returns how many of the runs still had weights. Damaged ones are left out,
// and added to `damage`.
absl::StatusOr<int> FetchWeights(Connection& connection,
                                 const std::vector<v1::Run>& runs,
                                 Collector& collector,
                                 std::vector<std::string>& damage) {
  int count = 0;
  for (const v1::Run& run : runs) {
    const absl::Status fetched = collector.Fetch(
        Path(kWeightStoreFolder) /
            WeightsName(run.id(), run.attempt().number()),
        [&](const auto& take) {
          return connection.GetWeights(run, /*accept_adapter=*/true, take);
        });
    if (absl::IsDataLoss(fetched)) damage.emplace_back(fetched.message());
    if (absl::IsFailedPrecondition(fetched) || absl::IsDataLoss(fetched)) {
      continue;
    }
    RETURN_IF_ERROR(fetched);
    ++count;
  }
  return count;
}

absl::Status CheckPath(const std::string& relative) {
  const std::vector<std::string> parts = absl::StrSplit(relative, '/');
  for (const std::string& part : parts) {
    RETURN_IF_ERROR(net::CheckFileName(part));
  }
  if (parts[0] == kStoreFolder || parts[0] == kWeightStoreFolder) {
    return absl::OkStatus();
  }
  return BadInput("'", relative, "' is no part of a backup");
}

// Verifies the copies' checksums, since the copies are what will be used.
absl::Status CopyBackup(const Path& backup, const Path& to) {
  if (!Exists(backup / kManifest)) {
    return BadInput(backup.string(), " has no ", kManifest,
                    ", so it is not a whole backup");
  }
  ASSIGN_OR_RETURN(const Json manifest, ReadJsonObject(backup / kManifest));
  if (Member(manifest, "format") != kFormat) {
    return BadInput("this backup has another format; use a newer Temper");
  }
  const Json& files = Member(manifest, "files");
  if (!files.is_object() || !files.contains("store/CURRENT")) {
    return BadInput(kManifest, " lists no store");
  }
  for (const auto& [relative, checksum] : files.items()) {
    RETURN_IF_ERROR(CheckPath(relative));
    RETURN_IF_ERROR(MakeFolder((to / relative).parent_path(), /*secret=*/true));
    RETURN_IF_ERROR(Copy(backup / relative, to / relative));
    const absl::Status whole = net::VerifyFile(
        to / relative, checksum.is_string() ? checksum.get<std::string>() : "");
    if (absl::IsDataLoss(whole)) {
      return absl::DataLossError((backup / relative).string() +
                                 " is damaged; nothing was changed");
    }
    RETURN_IF_ERROR(whole);
  }
  return MakeFolder(to / kWeightStoreFolder);
}

struct BackupFlags : CommandFlags {
  void AddTo(CLI::App& app) override {
    app.add_option("DIR", folder, "A new or empty folder")->required();
    app.add_flag("--no-weights", no_weights, "Copy only the store");
  }

  std::string folder;
  bool no_weights = false;
};

absl::Status Backup(const BackupFlags& flags) {
  const Path folder = flags.folder;
  RETURN_IF_ERROR(RequireUnused(folder));
  ASSIGN_OR_RETURN(Connection connection, Connection::Find());
  ASSIGN_OR_RETURN(const auto tokens, LiveTokens(connection));
  CatchStopSignals();
  RETURN_IF_ERROR(MakeFolder(folder, /*secret=*/true));
  std::error_code ignored;  // Some file systems have no owners.
  std::filesystem::permissions(folder, std::filesystem::perms::owner_all,
                               ignored);
  // List the runs before copying the store. Weights newer than the store would
  // belong to a run id that a restored coordinator reuses.
  ASSIGN_OR_RETURN(const auto runs, flags.no_weights
                                        ? std::vector<v1::Run>()
                                        : RunsWithWeights(connection));
  Collector collector(folder);
  RETURN_IF_ERROR(collector.Fetch(
      kStoreFolder, [&](const auto& take) { return connection.Backup(take); }));
  std::vector<std::string> damage;
  ASSIGN_OR_RETURN(const int weights,
                   FetchWeights(connection, runs, collector, damage));
  RETURN_IF_ERROR(collector.Finish(tokens));
  RETURN_IF_ERROR(Emit(
      flags,
      {{"folder", folder},
       {"bytes", collector.bytes()},
       {"weights", weights},
       {"damage", damage}},
      absl::StrCat(
          "Wrote the store and the weights of ", Count(weights, "PR"), " to ",
          folder.string(), " (", spec::FormatBytes(collector.bytes()),
          ").\nWhoever can read it can read every campaign's secret.\n")));
  if (damage.empty()) return absl::OkStatus();
  return absl::DataLossError("the backup is usable, but left something out: " +
                             absl::StrJoin(damage, "; "));
}

const Command kBackupCommand({"backup",
                              "Copy a running coordinator's store and weights",
                              "backup backups/monday", Topic::kFleet},
                             Backup);

// A home remembers its own revocations, but not those of the home that it
// replaces.
std::string RestoredTokensText(const Json& tokens) {
  if (tokens.is_array() && tokens.empty()) return "";
  return absl::StrCat(
      "The backup has ",
      tokens.is_array() ? "the tokens " + Printable(DumpJson(tokens))
                        : "the tokens of its day",
      ". Any that was revoked in this home stays revoked; check the rest with "
      "`temper token list`.\n");
}

struct RestoreFlags : CommandFlags {
  void AddTo(CLI::App& app) override {
    app.add_option("DIR", folder, "A folder that `temper backup` wrote")
        ->required();
    app.add_flag("--force", force, "Move an existing store aside");
  }

  std::string folder;
  bool force = false;
};

absl::Status Restore(const RestoreFlags& flags) {
  const Path home = HomeFolder();
  RETURN_IF_ERROR(MakeFolder(home, /*secret=*/true));
  ASSIGN_OR_RETURN(const File lock, Annotate(LockFolder(home, /*wait=*/false),
                                             "stop the coordinator first"));
  const bool replaces = Exists(home / kStoreFolder);
  if (replaces && !flags.force) {
    return BadInput(home.string(),
                    " already has a store; --force sets it aside, or set "
                    "TEMPER_HOME to another folder");
  }
  ASSIGN_OR_RETURN(const auto copy, ScratchFolder::In(home / kScratchFolder));
  RETURN_IF_ERROR(CopyBackup(flags.folder, copy.path()));
  ASSIGN_OR_RETURN(const Json manifest,
                   ReadJsonObject(Path(flags.folder) / kManifest));
  const Json& tokens = Member(manifest, "tokens");
  Path aside;
  // The weights go with their store: run ids after the backup will be reused.
  for (const std::string_view part : {kStoreFolder, kWeightStoreFolder}) {
    if (!Exists(home / part)) continue;
    if (aside.empty()) {
      ASSIGN_OR_RETURN(aside, MakeUniqueFolder(home, "replaced-"));
    }
    RETURN_IF_ERROR(Rename(home / part, aside / part));
  }
  for (const std::string_view part : {kWeightStoreFolder, kStoreFolder}) {
    RETURN_IF_ERROR(Rename(copy.path() / part, home / part));
  }
  return Emit(
      flags,
      {{"home", home},
       {"replaced", If(!aside.empty(), aside)},
       {"tokens", tokens}},
      absl::StrCat(
          "Restored ", home.string(), ". Serve it with `temper up`.\n",
          aside.empty() ? "" : "What was there is in " + aside.string() + ".\n",
          RestoredTokensText(tokens)));
}

const Command kRestoreCommand({"restore", "Restore a backup into TEMPER_HOME",
                               "restore backups/monday", Topic::kFleet},
                              Restore);

}  // namespace
}  // namespace temper::client
