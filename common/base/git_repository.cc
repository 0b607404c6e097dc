#include "common/base/git_repository.h"

#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/tool.h"

namespace temper {

absl::StatusOr<std::string> Repository::Git(
    const std::vector<std::string>& words, absl::Duration timeout) const {
  ToolCall call{
      .command = {"git", "-C", folder_, "--literal-pathspecs", "-c",
                  "gc.autoDetach=false"},
      // A hook that calls us has these set for its own repository.
      .environment = {{"GIT_DIR", ""},
                      {"GIT_WORK_TREE", ""},
                      {"GIT_TERMINAL_PROMPT", "0"},
                      {"GIT_ALLOW_PROTOCOL", "file:git:http:https:ssh"}},
      .timeout = timeout};
  call.command.insert(call.command.end(), words.begin(), words.end());
  return RunTool(call);
}

absl::StatusOr<Repository> Repository::Mirror(const Path& folder) {
  RETURN_IF_ERROR(MakeFolder(folder, /*secret=*/true));
  Repository repository(folder);
  RETURN_IF_ERROR(repository.Git({"init", "--quiet", "--bare"}).status());
  return repository;
}

absl::Status Repository::Fetch(const std::string& url,
                               const std::vector<std::string>& refspecs,
                               bool shallow) const {
  std::vector<std::string> words = {"fetch", "--quiet", "--no-tags", "--prune",
                                    "--no-recurse-submodules"};
  if (shallow) words.emplace_back("--depth=1");
  words.insert(words.end(), {"--", url});
  words.insert(words.end(), refspecs.begin(), refspecs.end());
  return Annotate(Git(words, absl::Minutes(10)).status(),
                  "fetching " + WithoutCredentials(url));
}

absl::StatusOr<std::map<std::string, std::string>> Repository::Refs() const {
  ASSIGN_OR_RETURN(const std::string text,
                   Git({"for-each-ref", "--format=%(refname) %(objectname)"}));
  std::map<std::string, std::string> refs;
  for (const std::string_view line :
       absl::StrSplit(text, '\n', absl::SkipEmpty())) {
    const std::pair<std::string, std::string> ref = absl::StrSplit(line, ' ');
    refs.insert(ref);
  }
  return refs;
}

absl::StatusOr<std::string> Repository::Resolve(
    const std::string& revision) const {
  ASSIGN_OR_RETURN(const std::string sha,
                   Git({"rev-parse", "--verify", "--end-of-options",
                        revision + "^{commit}"}));
  return LastLine(sha);
}

absl::StatusOr<std::string> Repository::Prefix() const {
  ASSIGN_OR_RETURN(const std::string line, Git({"rev-parse", "--show-prefix"}));
  return std::string(absl::StripSuffix(line, "\n"));
}

absl::StatusOr<CommitFacts> Repository::Describe(const std::string& sha) const {
  ASSIGN_OR_RETURN(const std::string text,
                   Git({"log", "-1", "--no-show-signature", "--encoding=UTF-8",
                        "--format=%an%x00%ct%x00%s%x00%b", sha, "--"}));
  std::vector<std::string> parts =
      absl::StrSplit(text, absl::MaxSplits(absl::ByChar('\0'), 3));
  parts.resize(4);
  int64_t seconds = 0;
  if (!absl::SimpleAtoi(parts[1], &seconds)) seconds = 0;
  return CommitFacts{
      Printable(parts[0]), absl::FromUnixSeconds(seconds), Printable(parts[2]),
      PrintableLines(absl::StripAsciiWhitespace(std::string_view(parts[3])))};
}

absl::StatusOr<std::vector<TreeFile>> Repository::List(
    const std::string& sha, const std::string& path) const {
  ASSIGN_OR_RETURN(
      const std::string text,
      Git({"ls-tree", "-r", "-z", "--long", "--full-tree", sha, "--", path}));
  std::vector<TreeFile> files;
  // Each is "MODE TYPE OBJECT SIZE", a tab and the path.
  for (const std::string_view entry :
       absl::StrSplit(text, absl::ByChar('\0'), absl::SkipEmpty())) {
    const std::pair<std::string_view, std::string> parts =
        absl::StrSplit(entry, absl::MaxSplits('\t', 1));
    std::vector<std::string> about =
        absl::StrSplit(parts.first, ' ', absl::SkipEmpty());
    about.resize(4);
    TreeFile& file = files.emplace_back(parts.second, about[2]);
    file.regular =
        about[0].starts_with("100") && absl::SimpleAtoi(about[3], &file.bytes);
  }
  return files;
}

absl::StatusOr<std::string> Repository::Read(const TreeFile& file) const {
  return Git({"cat-file", "blob", file.blob});
}

std::string WithoutCredentials(std::string_view url) {
  const size_t host = url.find("://");
  if (!absl::StartsWithIgnoreCase(url, "http") || host == url.npos) {
    return std::string(url);
  }
  const size_t at = url.substr(0, url.find('/', host + 3)).rfind('@');
  return at == url.npos
             ? std::string(url)
             : absl::StrCat(url.substr(0, host + 3), url.substr(at + 1));
}

}  // namespace temper
