// A campaign's large files. Each is transferred in pieces named by their
// SHA-256, and stored in the "data" folder of a run or, unless it is secret, of
// the machine's cache.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/digest.h"
#include "common/base/files.h"
#include "temper/v1/resources.pb.h"

namespace temper::run {

inline constexpr size_t kPieceBytes = 4 << 20;
inline constexpr int kMaxPieces = 1024;

struct CampaignData {
  v1::DataFile file;
  bool secret = false;
};

// The files whose pieces `campaign` lists.
std::vector<CampaignData> DataOf(const v1::Campaign& campaign);

// Whether one of those files has the piece with this SHA-256.
bool HasPiece(const v1::Campaign& campaign, const std::string& sha256);

// Where `file` lies in a run's folder, or in the cache.
Path DataIn(const Path& folder, const v1::DataFile& file);

// Whether the file at a path from DataIn has the contents that it is named for.
bool DataIsIntact(const Path& path);

// The files in the data folder of a run, or of the cache, that are not.
std::vector<Path> DamagedData(const Path& folder);

// Looks in the run's folder, then in the cache, and reads the file through to
// check it. A damaged copy is removed, and a sound one is marked as used.
absl::StatusOr<Path> FindData(const v1::DataFile& file, const Path& run_folder);

// Writes a file in `folder` atomically.
class DataWriter {
 public:
  static absl::StatusOr<DataWriter> In(const Path& folder);

  // INVALID_ARGUMENT past kMaxPieces.
  absl::Status Write(std::string_view bytes);
  absl::StatusOr<v1::DataFile> Finish();

 private:
  DataWriter(Path folder, ScratchFolder scratch, File file)
      : folder_(std::move(folder)),
        scratch_(std::move(scratch)),
        file_(std::move(file)) {}
  absl::Status Flush();

  Path folder_;
  ScratchFolder scratch_;
  File file_;
  std::string piece_;
  v1::DataFile written_;
};

// Moves `file` from a run's folder to the cache, and clears out what has not
// been used for a month.
absl::Status CacheData(const v1::DataFile& file, const Path& run_folder);

// Gives `send` each piece of the file at `path`.
absl::Status SendData(const Path& path,
                      const std::function<absl::Status(std::string)>& send);

// Downloads the file unless FindData already finds it. `get` returns a piece by
// its SHA-256. DATA_LOSS if a piece does not match.
absl::Status FetchData(
    const CampaignData& data, const Path& run_folder,
    const std::function<absl::StatusOr<std::string>(const std::string&)>& get);

}  // namespace temper::run
