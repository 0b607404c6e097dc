#include "common/spec/committed_recipe.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "common/base/files.h"
#include "common/base/git_repository.h"
#include "common/base/limits.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/formats/document.h"
#include "common/spec/attachments.h"
#include "common/spec/submission.h"

namespace temper::spec {
namespace {

class CommitFiles final : public FileSource {
 public:
  CommitFiles(const Repository& repository, std::string sha)
      : repository_(repository), sha_(std::move(sha)) {}

  absl::StatusOr<std::vector<Path>> List(const Path& path) const override {
    ASSIGN_OR_RETURN(const auto files, Find(path));
    std::vector<Path> paths(files.size());
    std::ranges::transform(files, paths.begin(), &TreeFile::path);
    return paths;
  }

  absl::StatusOr<std::string> Read(const Path& path,
                                   size_t max_bytes) const override {
    ASSIGN_OR_RETURN(const auto files, Find(path));
    const std::string name = Shorten(Printable(path.string()), 200);
    if (files.size() != 1 || files[0].path != path.lexically_normal()) {
      return BadInput("commit ", sha_.substr(0, 12), " has no file ", name);
    }
    if (!files[0].regular) return BadInput(name, " is a link; commit the file");
    if (std::cmp_greater(files[0].bytes, max_bytes)) {
      return BadInput(name, " is larger than the limit of ", max_bytes / 1024,
                      " KiB");
    }
    return repository_.Read(files[0]);
  }

 private:
  absl::StatusOr<std::vector<TreeFile>> Find(const Path& path) const {
    const Path inside = path.lexically_normal();
    if (inside.empty() || inside.is_absolute() || *inside.begin() == "..") {
      return std::vector<TreeFile>();
    }
    return repository_.List(sha_, inside);
  }

  const Repository& repository_;
  std::string sha_;
};

// At most `max_bytes` of `text`, in whole characters.
std::string Cut(std::string text, size_t max_bytes) {
  if (text.size() <= max_bytes) return text;
  while ((text[max_bytes] & 0xC0) == 0x80) --max_bytes;
  text.resize(max_bytes);
  return text;
}

}  // namespace

absl::StatusOr<v1::SubmitRequest> SubmissionAt(
    const Repository& repository, const std::string& sha,
    const std::string& path, std::vector<std::string> overrides) {
  const CommitFiles files(repository, sha);
  v1::InputFile recipe;
  recipe.set_name(Printable(path));
  ASSIGN_OR_RETURN(*recipe.mutable_content(),
                   files.Read(path, formats::kMaxDocumentBytes));
  ASSIGN_OR_RETURN(const formats::Node root,
                   formats::ParseDocument(recipe.name(), recipe.content()));
  ASSIGN_OR_RETURN(const CommitFacts facts, repository.Describe(sha));
  const auto otherwise = [&](const std::string& key, const std::string& text) {
    const formats::Node* own = root.Find(key);
    if (text.empty() ||
        (own != nullptr && own->kind != formats::Node::Kind::kNull)) {
      return;
    }
    overrides.insert(overrides.begin(), absl::StrCat(key, "=", text));
  };
  otherwise("title", Cut(facts.subject, kMaxTitleBytes));
  otherwise("hypothesis", Cut(facts.body, kMaxHypothesisBytes));
  ASSIGN_OR_RETURN(v1::SubmitRequest request,
                   SubmissionOf(recipe, overrides, files));
  request.mutable_commit()->set_sha(sha);
  request.set_author(Cut(facts.author, 90));
  return request;
}

}  // namespace temper::spec
