#include "common/run/data_files.h"

#include <fcntl.h>

#include <algorithm>
#include <chrono>
#include <functional>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_join.h"
#include "common/base/digest.h"
#include "common/base/files.h"
#include "common/base/home.h"
#include "common/base/status.h"

namespace temper::run {
namespace {

namespace fs = std::filesystem;

constexpr const char* kDataFolder = "data";
constexpr const char* kPartial = "partial";

void SweepCache() {
  const Path folder = CacheFolder() / kDataFolder;
  const auto before = fs::file_time_type::clock::now() - std::chrono::days(30);
  for (const std::string& name : ListFolder(folder)) {
    std::error_code error;
    if (fs::last_write_time(folder / name, error) < before && !error) {
      RemoveAll(folder / name);
    }
  }
}

}  // namespace

std::vector<CampaignData> DataOf(const v1::Campaign& campaign) {
  std::vector<CampaignData> all;
  for (const v1::OptionSpec& spec : campaign.task().campaign_options()) {
    const auto found = campaign.options().find(spec.name());
    if (found == campaign.options().end() ||
        found->second.data().pieces().empty()) {
      continue;
    }
    all.push_back(
        {found->second.data(), spec.split() != v1::SPLIT_UNSPECIFIED &&
                                   spec.split() != v1::SPLIT_PUBLIC});
  }
  return all;
}

bool HasPiece(const v1::Campaign& campaign, const std::string& sha256) {
  return std::ranges::any_of(DataOf(campaign), [&](const CampaignData& data) {
    return std::ranges::count(data.file.pieces(), sha256) > 0;
  });
}

Path DataIn(const Path& folder, const v1::DataFile& file) {
  return folder / kDataFolder / Sha256Hex(absl::StrJoin(file.pieces(), " "));
}

bool DataIsIntact(const Path& path) {
  std::vector<std::string> pieces;
  const absl::Status read = SendData(path, [&](const std::string& piece) {
    pieces.push_back(Sha256Hex(piece));
    return absl::OkStatus();
  });
  return read.ok() && path.filename() == Sha256Hex(absl::StrJoin(pieces, " "));
}

std::vector<Path> DamagedData(const Path& folder) {
  std::vector<Path> damaged;
  for (const std::string& name : ListFolder(folder / kDataFolder)) {
    const Path path = folder / kDataFolder / name;
    std::error_code ignored;
    if (fs::is_regular_file(path, ignored) && !DataIsIntact(path)) {
      damaged.push_back(path);
    }
  }
  return damaged;
}

absl::StatusOr<Path> FindData(const v1::DataFile& file,
                              const Path& run_folder) {
  for (const Path& folder : {run_folder, CacheFolder()}) {
    Path path = fs::absolute(DataIn(folder, file));
    if (!Exists(path)) continue;
    if (!DataIsIntact(path)) {
      RemoveAll(path);
      continue;
    }
    std::error_code ignored;
    fs::last_write_time(path, fs::file_time_type::clock::now(), ignored);
    return path;
  }
  return absl::NotFoundError(
      "a data file of the campaign did not come with the job, or was damaged "
      "on this machine");
}

absl::StatusOr<DataWriter> DataWriter::In(const Path& folder) {
  RETURN_IF_ERROR(MakeFolder(folder / kDataFolder, /*secret=*/true));
  ASSIGN_OR_RETURN(ScratchFolder scratch,
                   ScratchFolder::In(folder / kDataFolder));
  ASSIGN_OR_RETURN(File file,
                   File::Open(scratch.path() / kPartial, O_WRONLY | O_CREAT));
  return DataWriter(folder, std::move(scratch), std::move(file));
}

absl::Status DataWriter::Flush() {
  if (written_.pieces_size() == kMaxPieces) {
    return BadInput("the file is over the limit of ",
                    kMaxPieces * kPieceBytes >> 30, " GiB");
  }
  written_.add_pieces(Sha256Hex(piece_));
  return file_.Write(std::exchange(piece_, ""));
}

absl::Status DataWriter::Write(std::string_view bytes) {
  while (!bytes.empty()) {
    const std::string_view part = bytes.substr(0, kPieceBytes - piece_.size());
    piece_ += part;
    bytes.remove_prefix(part.size());
    if (piece_.size() == kPieceBytes) RETURN_IF_ERROR(Flush());
  }
  return absl::OkStatus();
}

absl::StatusOr<v1::DataFile> DataWriter::Finish() {
  if (!piece_.empty()) RETURN_IF_ERROR(Flush());
  RETURN_IF_ERROR(file_.Sync());
  RETURN_IF_ERROR(
      Rename(scratch_.path() / kPartial, DataIn(folder_, written_)));
  return written_;
}

absl::Status CacheData(const v1::DataFile& file, const Path& run_folder) {
  SweepCache();
  RETURN_IF_ERROR(MakeFolder(CacheFolder() / kDataFolder, /*secret=*/true));
  return Rename(DataIn(run_folder, file), DataIn(CacheFolder(), file));
}

absl::Status SendData(const Path& path,
                      const std::function<absl::Status(std::string)>& send) {
  ASSIGN_OR_RETURN(File file, File::Open(path, O_RDONLY));
  while (true) {
    ASSIGN_OR_RETURN(std::string piece, file.Read(kPieceBytes));
    if (piece.empty()) return absl::OkStatus();
    RETURN_IF_ERROR(send(std::move(piece)));
  }
}

absl::Status FetchData(
    const CampaignData& data, const Path& run_folder,
    const std::function<absl::StatusOr<std::string>(const std::string&)>& get) {
  if (FindData(data.file, run_folder).ok()) return absl::OkStatus();
  SweepCache();
  ASSIGN_OR_RETURN(DataWriter writer,
                   DataWriter::In(data.secret ? run_folder : CacheFolder()));
  for (const std::string& name : data.file.pieces()) {
    ASSIGN_OR_RETURN(const std::string piece, get(name));
    if (Sha256Hex(piece) != name) {
      return absl::DataLossError(
          "a piece of a data file was damaged on its way");
    }
    RETURN_IF_ERROR(writer.Write(piece));
  }
  return writer.Finish().status();
}

}  // namespace temper::run
