#include "common/run/cache_check.h"

#include "common/run/folder_checksums.h"

namespace temper::run {
namespace {

std::vector<Path> ChecksummedFolders(const Path& cache) {
  std::vector<Path> folders;
  const auto add = [&](const Path& parent, std::string_view prefix) {
    for (const std::string& name : ListFolder(parent)) {
      if (name.starts_with(prefix) && Exists(parent / name / kChecksumsFile)) {
        folders.push_back(parent / name);
      }
    }
  };
  add(cache, "practice-");
  add(cache / "transcripts", "");
  for (const std::string& job : ListFolder(cache / "checkpoints")) {
    add(cache / "checkpoints" / job, "");
  }
  return folders;
}

}  // namespace

std::vector<std::string> DamagedCacheFiles(const Path& cache) {
  std::vector<std::string> all;
  for (const Path& folder : ChecksummedFolders(cache)) {
    const Path record = folder / kChecksumsFile;
    const std::vector<std::string> lines = FilesUnlikeChecksums(folder, record);
    // A live run may have just removed its previous checkpoint.
    if (Exists(record)) all.insert(all.end(), lines.begin(), lines.end());
  }
  return all;
}

}  // namespace temper::run
