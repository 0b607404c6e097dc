// The files that a campaign's option means: files, folders and globs.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/base/files.h"
#include "temper/v1/task.pb.h"

namespace temper::data {

enum class FileKind { kTable, kParquet, kMarkdown, kText };

// By the file's extension, after any ".gz". Any unknown one is a table.
FileKind KindOf(const Path& path);

struct Sources {
  std::vector<Path> files;  // Each once. A folder's and a glob's are sorted.
  // Files in its folders that are not read, since they are of no known kind.
  std::vector<Path> skipped;
};

// INVALID_ARGUMENT for a folder or a glob with no file to read.
absl::StatusOr<Sources> ListSources(const v1::DataFile& option);

// The option's files in a few words: "a.jsonl, b.md".
std::string NameOfSources(const v1::DataFile& option);

}  // namespace temper::data
