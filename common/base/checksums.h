// The SHA-256 of some files, kept so that damage to them can be found later.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/base/files.h"

namespace temper {

// Digests in hexadecimal, by path relative to a folder.
using Checksums = std::map<std::string, std::string>;

absl::StatusOr<Checksums> ChecksumsOf(const Path& folder,
                                      const std::vector<std::string>& files);

// The error for a file that is not what its checksum says.
absl::Status FileDamaged(const std::string& name, bool missing = false);

// DATA_LOSS, naming the first file that is missing, unreadable or changed.
absl::Status CheckFiles(const Path& folder, const Checksums& expected);

// The file is JSON. Reading gives DATA_LOSS if it is missing or malformed.
absl::Status WriteChecksums(const Path& file, const Checksums& checksums,
                            WriteOptions options = {});
absl::StatusOr<Checksums> ReadChecksums(const Path& file);

}  // namespace temper
