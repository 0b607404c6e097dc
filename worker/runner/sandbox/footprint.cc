#include "worker/runner/sandbox/footprint.h"

#include <sys/stat.h>

#include <set>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "common/base/files.h"

namespace temper::sandbox {
namespace {

namespace fs = std::filesystem;

constexpr int kMostEntries = 20'000;
constexpr int kMostDepth = 32;
constexpr int64_t kBlockBytes = 512;

// The number after `label` in a file of /proc.
std::optional<int64_t> NumberAfter(const std::string& text,
                                   std::string_view label) {
  const size_t at = text.find(label);
  if (at == std::string::npos) return std::nullopt;
  return std::strtoll(text.c_str() + at + label.size(), nullptr, 10);
}

int64_t BytesOf(const Path& process) {
  // Prefer PSS. A process can hide it from us, and is then charged its whole
  // RSS.
  const auto shared =
      NumberAfter(ReadFile(process / "smaps_rollup").value_or(""), "\nPss:");
  return 1024 * (shared ? *shared
                        : NumberAfter(ReadFile(process / "status").value_or(""),
                                      "\nVmRSS:")
                              .value_or(0));
}

std::vector<Path> ProcessesBelow(pid_t root) {
  std::multimap<int64_t, int64_t> children;
  for (const std::string& name : ListFolder("/proc")) {
    int64_t pid = 0;
    if (!absl::SimpleAtoi(name, &pid)) continue;
    const std::string status =
        ReadFile(Path("/proc") / name / "status").value_or("");
    children.emplace(NumberAfter(status, "\nPPid:").value_or(0), pid);
  }
  std::vector<Path> found;
  for (std::vector<int64_t> open = {root}; !open.empty();) {
    const int64_t pid = open.back();
    open.pop_back();
    found.emplace_back(absl::StrCat("/proc/", pid));
    while (const auto child = children.extract(pid)) {
      open.push_back(child.mapped());
    }
  }
  return found;
}

}  // namespace

Footprint MeasureFootprint(pid_t root, const Path& folder) {
  Footprint footprint;
  struct stat about{};
  std::set<std::pair<dev_t, ino_t>> counted;
  const auto count_file = [&] {
    if (counted.emplace(about.st_dev, about.st_ino).second) {
      footprint.disk_bytes += about.st_blocks * kBlockBytes;
    }
  };
  for (const Path& process : ProcessesBelow(root)) {
    ++footprint.processes;
    footprint.memory_bytes += BytesOf(process);
    for (const std::string& fd : ListFolder(process / "fd")) {
      if (stat((process / "fd" / fd).c_str(), &about) == 0 &&
          about.st_nlink == 0) {
        count_file();
      }
    }
  }
  int entries = 0;
  std::error_code error;
  for (fs::recursive_directory_iterator at(folder, error), end;
       !error && at != end && footprint.measurable; at.increment(error)) {
    const bool seen = lstat(at->path().c_str(), &about) == 0;
    const bool hidden = !seen && errno != ENOENT && errno != ENOTDIR;
    if (seen) count_file();
    footprint.measurable =
        !hidden && ++entries <= kMostEntries && at.depth() <= kMostDepth;
  }
  // Any other error is a folder that was deleted during the scan.
  if (error == std::errc::permission_denied) footprint.measurable = false;
  return footprint;
}

}  // namespace temper::sandbox
