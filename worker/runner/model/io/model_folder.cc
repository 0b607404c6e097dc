#include "worker/runner/model/io/model_folder.h"

#include <sys/stat.h>

#include "common/base/digest.h"
#include "common/base/home.h"
#include "common/base/json_file.h"
#include "common/base/status.h"
#include "worker/runner/model/io/safetensors.h"

namespace temper::model {
namespace {

// Remembers the digests of large files for as long as they are unchanged, so
// that each run does not read its model twice.
absl::StatusOr<std::string> Digest(const Path& path) {
  constexpr off_t kLargeBytes = 64 << 20;
  struct stat info{};
  if (stat(path.c_str(), &info) != 0) {
    return BadInput(path.string(),
                    " is missing; a model needs config.json, "
                    "tokenizer.json and safetensors weights");
  }
  if (info.st_size < kLargeBytes) return Sha256OfFile(path);
  const Path memo = CacheFolder() / "digests" /
                    Sha256Hex(absl::StrCat(
                        path.string(), " ", info.st_ino, " ", info.st_size, " ",
                        info.st_ctim.tv_sec, " ", info.st_ctim.tv_nsec));
  if (auto digest = ReadFile(memo); digest.ok()) return digest;
  ASSIGN_OR_RETURN(std::string digest, Sha256OfFile(path));
  if (MakeFolder(memo.parent_path()).ok()) {
    WriteFile(memo, digest).IgnoreError();
  }
  return digest;
}

}  // namespace

absl::StatusOr<std::string> ContentHash(
    const Path& folder, const std::map<std::string, std::string>& known) {
  ASSIGN_OR_RETURN(std::vector<std::string> names, ListShards(folder));
  for (const std::string_view& name : kCompanionFiles) {
    const bool required = &name - kCompanionFiles < 2;
    if (required || Exists(folder / name)) names.emplace_back(name);
  }
  std::map<std::string, std::string> digests = known;
  for (const std::string& name : names) {
    if (digests.contains(name)) continue;
    ASSIGN_OR_RETURN(digests[name], Digest(folder / name));
  }
  Sha256 hash;
  for (const auto& [name, digest] : digests) {
    hash.Add(absl::StrCat(digest, "  ", name, "\n"));
  }
  return hash.Finish();
}

absl::Status CopyCompanions(const Path& from, const Path& to,
                            std::string_view type_name) {
  for (const std::string_view name : kCompanionFiles) {
    if (!Exists(from / name)) continue;
    ASSIGN_OR_RETURN(const std::string bytes, ReadFile(from / name));
    RETURN_IF_ERROR(WriteFile(to / name, bytes, {.sync = false}));
  }
  // Transformers converts weights to this type as it loads them.
  ASSIGN_OR_RETURN(Json config, ReadJsonObject(from / "config.json"));
  config["dtype"] = type_name;
  if (config.contains("torch_dtype")) config["torch_dtype"] = type_name;
  return WriteFile(to / "config.json", DumpJson(config, 2), {.sync = false});
}

}  // namespace temper::model
