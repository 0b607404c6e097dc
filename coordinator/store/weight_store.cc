#include "coordinator/store/weight_store.h"

#include <algorithm>
#include <limits>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "common/api/names.h"
#include "common/base/home.h"
#include "common/base/status.h"
#include "common/net/transfer.h"
#include "coordinator/ranking/replication.h"

namespace temper::coordinator {
namespace {

using Next = std::function<bool(v1::PutWeightsRequest*)>;

constexpr int kKept = -1;
constexpr int kUnranked = std::numeric_limits<int>::max();

// Longer than the longest pause between a worker's tries.
constexpr absl::Duration kFailureLasts = absl::Minutes(2);

absl::StatusOr<Checksums> VerifyInbox(const Path& folder,
                                      v1::PutWeightsRequest& piece,
                                      const Next& next) {
  Checksums files;
  do {
    RETURN_IF_ERROR(net::CheckFileName(piece.chunk().name()));
    RETURN_IF_ERROR(
        net::VerifyFile(folder / piece.chunk().name(), piece.chunk().sha256()));
    files[piece.chunk().name()] = piece.chunk().sha256();
  } while (next(&piece));
  if (files.size() == ListFolder(folder).size()) return files;
  return absl::DataLossError("the transfer ended early");
}

Checksums UploadedChecksums(const v1::Run& run) {
  const auto& kept = run.attempt().weight_checksums();
  return {kept.begin(), kept.end()};
}

// For weights with no checksums. Every other file of a model folder is JSON, a
// tokenizer's text or a template.
absl::Status RequireTensors(const Path& folder) {
  for (const std::string& name : ListFolder(folder)) {
    std::error_code error;
    if ((name.ends_with(".safetensors") || !Path(name).has_extension()) &&
        std::filesystem::file_size(folder / name, error) > 0 && !error) {
      return absl::OkStatus();
    }
  }
  return FileDamaged("the file of tensors", /*missing=*/true);
}

absl::Status Explained(const v1::Run& run, const Path& folder,
                       const absl::Status& status) {
  if (!absl::IsDataLoss(status)) return status;
  return absl::DataLossError(absl::StrCat(
      "the stored weights of PR ", run.pr(), " are damaged: ", status.message(),
      ". On the coordinator, replace ", kWeightStoreFolder, "/",
      folder.filename().string(),
      " from a backup, or delete it; `temper run` with its recipe trains them "
      "again"));
}

// By PR: its place on its board, or kKept.
std::map<int, int> Places(const State& state) {
  std::map<int, int> places;
  for (const auto& [name, campaign] : state.campaigns()) {
    for (const auto& [group, contest] : state.index(name).contests) {
      const Standing& standing = contest.standing();
      for (int place = 0; place < standing.size(); ++place) {
        places[standing.at(place).pr] = place == 0 ? kKept : place;
      }
      for (const int pr : Finalists(contest, campaign.finalists())) {
        places[pr] = kKept;
      }
    }
    for (const v1::Final::Heat& heat : campaign.final().heats()) {
      for (const int pr : heat.prs()) places[pr] = kKept;
    }
  }
  for (const auto& [number, pr] : state.prs()) {
    if (pr.weights_from() != 0 &&
        api::IsActive(*state.RunsOf(pr.campaign(), number).front())) {
      places[pr.copied_from()] = kKept;
    }
  }
  return places;
}

// The PR's place, or kKept, or kUnranked for one that will get none.
int PlaceOf(const State& state, const std::map<int, int>& places, int run_id) {
  const auto run = state.FindRun(run_id);
  if (!run.ok()) return kUnranked;
  const v1::Pr& pr = state.PrOf(**run);
  if (places.contains(pr.number())) return places.at(pr.number());
  // Its score is newer than the ranking.
  if (pr.number() != 0 && state.HasHeldOutScore(pr)) return kKept;
  return std::ranges::any_of(state.RunsOf(pr.campaign(), pr.number()),
                             [](const v1::Run* own) {
                               return api::IsActive(*own) ||
                                      api::IsParked(*own);
                             })
             ? kKept
             : kUnranked;
}

}  // namespace

absl::Status CheckWeights(const v1::Run& run, const Path& folder) {
  const Checksums expected = UploadedChecksums(run);
  return Explained(
      run, folder,
      expected.empty() ? RequireTensors(folder) : CheckFiles(folder, expected));
}

absl::Status SendWeights(const v1::Run& run, const Path& folder,
                         const std::function<bool(v1::FileChunk)>& send) {
  const Checksums expected = UploadedChecksums(run);
  if (!expected.empty()) {
    return Explained(run, folder, net::SendFiles(folder, expected, send));
  }
  RETURN_IF_ERROR(CheckWeights(run, folder));
  return net::SendFolder(folder, send);
}

WeightStore::WeightStore(Path folder, int64_t budget_bytes)
    : folder_(std::move(folder)),
      inbox_(folder_ / ("inbox-" + RandomHex(12))),
      budget_bytes_(budget_bytes) {
  for (const std::string& name : ListFolder(folder_)) {
    const std::vector<std::string> words = absl::StrSplit(name, '-');
    int run = 0;
    int attempt = 0;
    if (name.ends_with(".part") || words[0] == "inbox") {
      RemoveAll(folder_ / name);
    } else if (words.size() == 4 && absl::SimpleAtoi(words[1], &run) &&
               absl::SimpleAtoi(words[3], &attempt) &&
               name == WeightsName(run, attempt)) {
      Note(run, attempt);
    }
  }
  // If this fails, workers upload their weights instead.
  MakeFolder(inbox_).IgnoreError();
}

absl::StatusOr<Checksums> WeightStore::Receive(
    v1::PutWeightsRequest& piece, const Next& next,
    const std::function<absl::Status()>& wanted) {
  const v1::AttemptId id = piece.attempt();
  const std::string name = WeightsName(id.run(), id.number());
  const bool shared = piece.in_inbox();
  net::FolderReceiver receiver(folder_ / name);
  RETURN_IF_ERROR(wanted());
  Checksums files;
  if (shared) {
    ASSIGN_OR_RETURN(files, VerifyInbox(inbox_ / name, piece, next));
  } else {
    do {
      RETURN_IF_ERROR(Written(receiver.Add(piece.chunk())));
    } while (next(&piece));
    files = receiver.checksums();
  }
  RETURN_IF_ERROR(wanted());
  RemoveAll(folder_ / name);
  RETURN_IF_ERROR(Written(shared ? Rename(inbox_ / name, folder_ / name)
                                 : receiver.Finish()));
  Note(id.run(), id.number());
  return files;
}

absl::Status WeightStore::Written(const absl::Status& status) {
  if (status.ok() || absl::IsInvalidArgument(status) ||
      absl::IsDataLoss(status)) {
    return status;
  }
  const absl::MutexLock lock(mutex_);
  failure_time_ = SteadyNow();
  return failure_ = absl::ResourceExhaustedError(absl::StrCat(
             "the coordinator cannot store weights: ", status.message()));
}

absl::Status WeightStore::health() const {
  const absl::MutexLock lock(mutex_);
  return SteadyNow() - failure_time_ < kFailureLasts ? failure_
                                                     : absl::OkStatus();
}

void WeightStore::Note(int run, int attempt) {
  const int64_t bytes = FolderBytes(folder_ / WeightsName(run, attempt));
  const absl::MutexLock lock(mutex_);
  failure_ = absl::OkStatus();
  Item& item = items_[run];
  if (item.attempt != 0 && item.attempt != attempt) {
    RemoveAll(folder_ / WeightsName(run, std::min(item.attempt, attempt)));
  }
  if (attempt < item.attempt) return;
  bytes_ += bytes - item.bytes;
  item = {attempt, bytes};
}

std::optional<Path> WeightStore::Find(const v1::Run& run) const {
  const Path path = folder_ / WeightsName(run.id(), run.attempt().number());
  return Exists(path) ? std::optional(path) : std::nullopt;
}

int64_t WeightStore::bytes() const {
  const absl::MutexLock lock(mutex_);
  return bytes_;
}

int64_t WeightStore::Sweep(const Ledger& ledger) {
  std::vector<int> runs;
  {
    const absl::MutexLock lock(mutex_);
    for (const auto& [run, item] : items_) runs.push_back(run);
  }
  ledger.Read([&](const State& state) {
    // One beyond the counter is newer than a store that was restored.
    std::erase_if(runs, [&](int run) {
      return run > state.counters().runs() || state.runs().contains(run);
    });
  });
  const absl::MutexLock lock(mutex_);
  const int64_t before = bytes_;
  for (const int run : runs) Remove(run);
  return before - bytes_;
}

void WeightStore::Remove(int run) {
  const auto item = items_.extract(run);
  if (!item) return;
  RemoveAll(folder_ / WeightsName(run, item.mapped().attempt));
  bytes_ -= item.mapped().bytes;
}

void WeightStore::Prune(const Ledger& ledger) {
  const int64_t cursor = ledger.cursor();
  std::vector<std::pair<int, int>> order;  // (place, run)
  {
    const absl::MutexLock lock(mutex_);
    if (bytes_ <= budget_bytes_ ||
        std::exchange(pruned_at_, cursor) == cursor) {
      return;
    }
    for (const auto& [run, item] : items_) order.emplace_back(0, run);
  }
  ledger.Read([&](const State& state) {
    const std::map<int, int> places = Places(state);
    for (auto& [place, run] : order) place = PlaceOf(state, places, run);
  });
  std::ranges::sort(order, std::greater());
  const absl::MutexLock lock(mutex_);
  for (const auto& [place, run] : order) {
    if (place == kKept || bytes_ <= budget_bytes_) break;
    Remove(run);
  }
}

}  // namespace temper::coordinator
