#include "common/spec/attachments.h"

#include <map>

#include "common/base/files.h"
#include "common/base/sorted.h"
#include "common/base/status.h"
#include "common/formats/document.h"
#include "common/spec/trainer.h"

namespace temper::spec {
namespace {

namespace fs = std::filesystem;

class Disk final : public FileSource {
 public:
  absl::StatusOr<std::vector<Path>> List(const Path& path) const override {
    std::error_code error;
    if (fs::is_regular_file(path, error)) return std::vector{path};
    std::vector<Path> paths;
    for (fs::recursive_directory_iterator at(path, error), end;
         !error && at != end && paths.size() <= kMaxTrainerFiles;
         at.increment(error)) {
      if (IsHiddenOrCache(at->path().filename())) {
        at.disable_recursion_pending();
      } else if (std::error_code ignored; at->is_regular_file(ignored)) {
        paths.push_back(at->path());
      }
    }
    return paths;
  }

  absl::StatusOr<std::string> Read(const Path& path,
                                   size_t max_bytes) const override {
    return ReadFile(path, max_bytes);
  }
};

}  // namespace

absl::Status GatherProgram(const formats::Node& program, const Path& folder,
                           const FileSource& source, Attachments& attachments) {
  ASSIGN_OR_RETURN(const std::vector<std::string> names, NamedPaths(program));
  size_t bytes = 0;
  size_t count = 0;
  for (const std::string& name : names) {
    const Path named = (folder / name).lexically_normal();
    ASSIGN_OR_RETURN(const std::vector<Path> paths, source.List(named));
    for (const Path& path : paths) {
      const std::string relative =
          path.lexically_relative(folder.lexically_normal() / ".");
      if (!IsMeantBy(program, relative) ||
          attachments.by_name.contains(relative)) {
        continue;
      }
      ASSIGN_OR_RETURN(std::string content,
                       source.Read(path, kMaxAttachmentBytes));
      RETURN_IF_ERROR(CheckTrainerSize(++count, bytes += content.size()));
      attachments.by_name[relative] = std::move(content);
    }
  }
  return absl::OkStatus();
}

const FileSource& ThisDisk() {
  static const auto* const disk = new Disk;
  return *disk;
}

absl::StatusOr<Attachments> GatherFiles(const formats::Node& root,
                                        const Path& folder,
                                        const FileSource& source) {
  Attachments attachments;
  for (const char* key : {"replay.file", "kl.file"}) {
    const formats::Node* name = root.FindPath(key);
    if (name == nullptr || name->text.empty()) continue;
    // A name on the command line is relative to where it was typed.
    const Path from = name->where.starts_with("--set") ? Path() : folder;
    ASSIGN_OR_RETURN(
        attachments.by_name[name->text],
        Annotate(source.Read(from / name->text, kMaxAttachmentBytes),
                 name->where));
  }
  if (const formats::Node* trainer = root.Find("trainer")) {
    RETURN_IF_ERROR(Annotate(
        GatherProgram(*trainer, folder, source, attachments), trainer->where));
  }
  return attachments;
}

std::map<std::string, std::string> FilesOf(const v1::Recipe& recipe) {
  std::map<std::string, std::string> files = Sorted(recipe.trainer().files());
  for (const v1::Anchor* anchor : {&recipe.replay(), &recipe.kl()}) {
    if (!anchor->file().empty()) files[anchor->file()] = anchor->file_digest();
  }
  return files;
}

}  // namespace temper::spec
