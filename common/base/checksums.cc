#include "common/base/checksums.h"

#include <algorithm>

#include "common/base/digest.h"
#include "common/base/json_file.h"
#include "common/base/status.h"

namespace temper {

absl::StatusOr<Checksums> ChecksumsOf(const Path& folder,
                                      const std::vector<std::string>& files) {
  Checksums checksums;
  for (const std::string& name : files) {
    ASSIGN_OR_RETURN(checksums[name], Sha256OfFile(folder / name));
  }
  return checksums;
}

absl::Status FileDamaged(const std::string& name, bool missing) {
  return absl::DataLossError(
      name + (missing ? " is missing" : " does not match its checksum"));
}

absl::Status CheckFiles(const Path& folder, const Checksums& expected) {
  for (const auto& [name, digest] : expected) {
    if (Sha256OfFile(folder / name).value_or("") != digest) {
      return FileDamaged(name, !Exists(folder / name));
    }
  }
  return absl::OkStatus();
}

absl::Status WriteChecksums(const Path& file, const Checksums& checksums,
                            WriteOptions options) {
  return WriteFile(file, DumpJson(checksums), options);
}

absl::StatusOr<Checksums> ReadChecksums(const Path& file) {
  const absl::StatusOr<Json> json = ReadJsonObject(file);
  if (!json.ok() || json->empty() ||
      !std::all_of(json->begin(), json->end(),
                   [](const Json& digest) { return digest.is_string(); })) {
    return absl::DataLossError(file.filename().string() + " cannot be read");
  }
  return json->get<Checksums>();
}

}  // namespace temper
