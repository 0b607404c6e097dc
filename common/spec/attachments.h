// The files that travel with a recipe, and where they are read from.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/base/files.h"
#include "common/formats/document.h"
#include "temper/v1/recipe.pb.h"

namespace temper::spec {

// Of one file of transcripts, and of all a trainer's files together.
inline constexpr size_t kMaxAttachmentBytes = 8 << 20;
inline constexpr size_t kMaxTrainerFiles = 200;

struct Attachments {
  // As the author saved them.
  std::map<std::string, std::string> by_name;
  // Those that the recipe uses, in canonical form. Reading the recipe fills it.
  std::map<std::string, std::string> by_digest;
};

// A disk, or a commit.
class FileSource {
 public:
  virtual ~FileSource() = default;
  // The file at `path`, or those below it. Empty if there are none.
  virtual absl::StatusOr<std::vector<Path>> List(const Path& path) const = 0;
  virtual absl::StatusOr<std::string> Read(const Path& path,
                                           size_t max_bytes) const = 0;
};

const FileSource& ThisDisk();

// Reads the files that a trainer's or evaluator's keys name.
absl::Status GatherProgram(const formats::Node& program, const Path& folder,
                           const FileSource& source, Attachments& attachments);

// Reads the files that the recipe `root` names. They lie relative to `folder`.
absl::StatusOr<Attachments> GatherFiles(const formats::Node& root,
                                        const Path& folder,
                                        const FileSource& source);

// The digest of each file that `recipe` uses, by its name.
std::map<std::string, std::string> FilesOf(const v1::Recipe& recipe);

}  // namespace temper::spec
