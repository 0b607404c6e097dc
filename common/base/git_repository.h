// Reading git repositories, through the git program, so that its user's keys
// and credential helpers apply. Nothing is ever checked out.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "common/base/files.h"

namespace temper {

struct CommitFacts {
  std::string author;
  absl::Time time;  // When it was committed.
  std::string subject;
  std::string body;
};

struct TreeFile {
  std::string path;
  std::string blob;
  int64_t bytes = 0;
  bool regular = false;  // Neither a link nor a submodule.
};

// If git fails, methods return ABORTED with git's error message.
class Repository {
 public:
  // One that is on this machine already.
  explicit Repository(Path folder) : folder_(std::move(folder)) {}

  // A bare repository to fetch into, made if need be.
  static absl::StatusOr<Repository> Mirror(const Path& folder);

  // With `shallow`, only the commits named. Refs that are gone are removed.
  absl::Status Fetch(const std::string& url,
                     const std::vector<std::string>& refspecs,
                     bool shallow) const;

  // Where its folder is in its work tree, such as "tries/a/". Empty at the top.
  absl::StatusOr<std::string> Prefix() const;

  // Commits by ref.
  absl::StatusOr<std::map<std::string, std::string>> Refs() const;

  // The full SHA of a commit.
  absl::StatusOr<std::string> Resolve(const std::string& revision) const;

  absl::StatusOr<CommitFacts> Describe(const std::string& sha) const;

  // The file at `path` in a commit, or all those below it.
  absl::StatusOr<std::vector<TreeFile>> List(const std::string& sha,
                                             const std::string& path) const;

  absl::StatusOr<std::string> Read(const TreeFile& file) const;

 private:
  absl::StatusOr<std::string> Git(
      const std::vector<std::string>& words,
      absl::Duration timeout = absl::Minutes(1)) const;

  Path folder_;
};

// `url` without the user name and password that an HTTP one may have.
std::string WithoutCredentials(std::string_view url);

}  // namespace temper
