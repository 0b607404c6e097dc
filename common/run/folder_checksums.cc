#include "common/run/folder_checksums.h"

#include <fcntl.h>

#include <algorithm>
#include <atomic>
#include <thread>

#include "absl/strings/str_join.h"
#include "absl/synchronization/mutex.h"
#include "common/base/digest.h"
#include "common/base/json_file.h"
#include "common/base/status.h"
#include "common/run/machine.h"

namespace temper::run {
namespace {

constexpr int64_t kChecksumPieceBytes = 64 << 20;
// More would outrun any disk.
constexpr int kMostHashingThreads = 16;

struct FileRange {
  Path file;
  int64_t offset = 0;
  int64_t bytes = 0;
};

using RangeDigests = std::vector<absl::StatusOr<std::string>>;

absl::StatusOr<int64_t> SizeOnDisk(const Path& file) {
  std::error_code error;
  const int64_t bytes = std::filesystem::file_size(file, error);
  if (!error) return bytes;
  return absl::ErrnoToStatus(error.value(), "cannot read " + file.string());
}

absl::StatusOr<std::string> HashRange(
    const FileRange& range, const std::function<void(int64_t)>& note_read) {
  ASSIGN_OR_RETURN(File file, File::Open(range.file, O_RDONLY));
  RETURN_IF_ERROR(file.Seek(range.offset));
  Sha256 hash;
  std::string buffer(std::min<int64_t>(range.bytes, 1 << 18), '\0');
  for (int64_t left = range.bytes; left > 0;) {
    ASSIGN_OR_RETURN(
        const size_t count,
        file.Read(buffer.data(), std::min<size_t>(left, buffer.size())));
    if (count == 0) {
      return absl::DataLossError(range.file.string() +
                                 " shrank as it was read");
    }
    hash.Add({buffer.data(), count});
    left -= count;
    note_read(count);
  }
  return hash.Finish();
}

RangeDigests HashRanges(const std::vector<FileRange>& ranges,
                        const ProgressFn& progress) {
  int64_t total = 0;
  for (const FileRange& range : ranges) total += range.bytes;
  absl::Mutex mutex;
  int64_t done = 0;
  const auto note_read = [&](int64_t bytes) {
    const absl::MutexLock lock(mutex);
    done += bytes;
    if (done % kChecksumPieceBytes < bytes) {
      progress({"checksum", done >> 20, total >> 20});
    }
  };
  RangeDigests digests(ranges.size());
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    for (size_t i = next++; i < ranges.size(); i = next++) {
      digests[i] = HashRange(ranges[i], note_read);
    }
  };
  const auto threads =
      std::min<int64_t>({AvailableCores(), kMostHashingThreads,
                         std::ssize(ranges), 1 + total / kChecksumPieceBytes});
  {
    std::vector<std::jthread> others(std::max<int64_t>(threads - 1, 0));
    for (std::jthread& thread : others) thread = std::jthread(work);
    work();
  }
  return digests;
}

// A file's entry in a record.
absl::StatusOr<Json> ChecksumOf(const Path& file, const ProgressFn& progress) {
  ASSIGN_OR_RETURN(const int64_t bytes, SizeOnDisk(file));
  std::vector<FileRange> pieces;
  for (int64_t at = 0; at < bytes; at += kChecksumPieceBytes) {
    pieces.push_back({file, at, std::min(kChecksumPieceBytes, bytes - at)});
  }
  Json digests = Json::array();
  for (const auto& digest : HashRanges(pieces, progress)) {
    RETURN_IF_ERROR(digest.status());
    digests.push_back(*digest);
  }
  return Json{{"bytes", bytes}, {"sha256", digests}};
}

// Empty if nothing is wrong.
std::string DamageTo(const Path& file, const Json& written,
                     const ProgressFn& progress) {
  if (!Exists(file)) return file.string() + " is missing";
  const absl::StatusOr<Json> found = ChecksumOf(file, progress);
  if (!found.ok()) return std::string(found.status().message());
  if (found->at("bytes") != Member(written, "bytes")) {
    return absl::StrCat(file.string(), " is damaged: it has ",
                        DumpJson(found->at("bytes")), " bytes, and had ",
                        DumpJson(Member(written, "bytes")), " when written");
  }
  if (found->at("sha256") == Member(written, "sha256")) return "";
  return file.string() + " is damaged: its SHA-256 is not what was written";
}

}  // namespace

absl::StatusOr<std::vector<std::string>> Sha256OfFiles(
    const std::vector<Path>& files, const ProgressFn& progress) {
  std::vector<FileRange> ranges;
  for (const Path& file : files) {
    ASSIGN_OR_RETURN(const int64_t bytes, SizeOnDisk(file));
    ranges.push_back({file, 0, bytes});
  }
  std::vector<std::string> digests;
  for (const auto& digest : HashRanges(ranges, progress)) {
    RETURN_IF_ERROR(digest.status());
    digests.push_back(*digest);
  }
  return digests;
}

absl::Status WriteChecksums(const Path& folder, const Path& record,
                            const ProgressFn& progress,
                            std::string_view prefix) {
  Json files = Json::object();
  for (const std::string& name : ListFolder(folder)) {
    std::error_code error;
    if (!name.starts_with(prefix) || folder / name == record ||
        !std::filesystem::is_regular_file(folder / name, error)) {
      continue;
    }
    ASSIGN_OR_RETURN(files[name], ChecksumOf(folder / name, progress));
  }
  // Not synced: a record that a power cut spoils only has its files made again.
  return WriteFile(record, DumpJson(Json{{"files", files}}), {.sync = false});
}

std::vector<std::string> FilesUnlikeChecksums(const Path& folder,
                                              const Path& record,
                                              const ProgressFn& progress) {
  const Json json = ReadJsonObject(record).value_or(Json::object());
  const Json& files = Member(json, "files");
  if (!files.is_object()) {
    return {record.string() + (Exists(record) ? " is damaged" : " is missing")};
  }
  std::vector<std::string> lines;
  for (const auto& [name, written] : files.items()) {
    std::string damage = DamageTo(folder / name, written, progress);
    if (!damage.empty()) lines.push_back(std::move(damage));
  }
  return lines;
}

absl::Status VerifyChecksums(const Path& folder, const Path& record,
                             const ProgressFn& progress) {
  const auto lines = FilesUnlikeChecksums(folder, record, progress);
  return lines.empty() ? absl::OkStatus()
                       : absl::DataLossError(absl::StrJoin(lines, "; "));
}

}  // namespace temper::run
