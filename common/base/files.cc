#include "common/base/files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <memory>

#include "common/base/digest.h"
#include "common/base/status.h"

namespace temper {
namespace {

namespace fs = std::filesystem;

absl::Status FileError(int error, std::string_view verb, const Path& path) {
  if (error == 0) return absl::OkStatus();
  return absl::ErrnoToStatus(error,
                             absl::StrCat("cannot ", verb, " ", path.string()));
}

}  // namespace

absl::StatusOr<File> File::Open(const Path& path, int flags, bool secret) {
  const int fd = open(path.c_str(), flags | O_CLOEXEC, secret ? 0600 : 0666);
  if (fd < 0) return FileError(errno, "open", path);
  return File(path, fd);
}

File& File::operator=(File&& other) noexcept {
  std::swap(path_, other.path_);
  std::swap(fd_, other.fd_);
  return *this;
}

File::~File() {
  if (fd_ >= 0) close(fd_);
}

absl::StatusOr<size_t> File::Read(void* into, size_t size) {
  size_t done = 0;
  while (done < size) {
    const ssize_t count =
        read(fd_, static_cast<char*>(into) + done, size - done);
    if (count == 0) break;
    if (count < 0 && errno != EINTR) return FileError(errno, "read", path_);
    done += std::max<ssize_t>(count, 0);
  }
  return done;
}

absl::StatusOr<std::string> File::Read(size_t size) {
  // Callers ask for megabytes of files that may be tiny, so nothing is zeroed.
  const auto buffer = std::make_unique_for_overwrite<char[]>(size);
  ASSIGN_OR_RETURN(size, Read(buffer.get(), size));
  return std::string(buffer.get(), size);
}

absl::Status File::Seek(int64_t offset) {
  return FileError(lseek(fd_, offset, SEEK_SET) < 0 ? errno : 0, "seek in",
                   path_);
}

absl::Status File::Write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(fd_, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) return FileError(errno, "write", path_);
    bytes.remove_prefix(std::max<ssize_t>(count, 0));
  }
  return absl::OkStatus();
}

absl::Status File::Sync() {
  return FileError(fsync(fd_) != 0 ? errno : 0, "sync", path_);
}

absl::Status File::Lock(bool wait) {
  if (flock(fd_, LOCK_EX | (wait ? 0 : LOCK_NB)) == 0) return absl::OkStatus();
  if (errno != EWOULDBLOCK) return FileError(errno, "lock", path_);
  return absl::FailedPreconditionError(
      absl::StrCat("another process holds ", path_.string()));
}

absl::StatusOr<std::string> ReadFile(const Path& path, size_t max_bytes) {
  if (std::error_code error; fs::is_directory(path, error)) {
    return BadInput(path.string(), " is a folder; name a file");
  }
  ASSIGN_OR_RETURN(File file, File::Open(path, O_RDONLY));
  std::string bytes;
  while (bytes.size() <= max_bytes) {
    ASSIGN_OR_RETURN(const std::string piece, file.Read(1 << 16));
    if (piece.empty()) return bytes;
    bytes += piece;
  }
  return BadInput(path.string(), " is larger than the limit of ",
                  max_bytes / 1024, " KiB");
}

absl::Status WriteFile(const Path& path, std::string_view bytes,
                       WriteOptions options) {
  // Thread ids repeat among the machines and containers that share a folder.
  const Path partial = absl::StrCat(path.string(), ".", RandomHex(4), ".part");
  ASSIGN_OR_RETURN(File file, File::Open(partial, O_WRONLY | O_CREAT | O_TRUNC,
                                         options.secret));
  if (absl::Status written = file.Write(bytes); !written.ok()) {
    RemoveAll(partial);
    return written;
  }
  if (!options.sync) {
    return FileError(rename(partial.c_str(), path.c_str()) != 0 ? errno : 0,
                     "replace", path);
  }
  RETURN_IF_ERROR(file.Sync());
  return Rename(partial, path);
}

absl::Status MakeFolder(const Path& path, bool secret) {
  std::error_code error;
  if (fs::create_directories(path, error) && secret) {
    fs::permissions(path, fs::perms::owner_all, error);
  }
  return FileError(error.value(), "create", path);
}

absl::StatusOr<Path> MakeUniqueFolder(const Path& parent,
                                      std::string_view prefix) {
  RETURN_IF_ERROR(MakeFolder(parent));
  std::string name = parent / absl::StrCat(prefix, "XXXXXX");
  if (mkdtemp(name.data()) == nullptr) return FileError(errno, "create", name);
  return name;
}

absl::StatusOr<ScratchFolder> ScratchFolder::In(const Path& parent) {
  ASSIGN_OR_RETURN(Path path, MakeUniqueFolder(parent, ".temper-"));
  return ScratchFolder(std::move(path));
}

ScratchFolder::~ScratchFolder() { RemoveAll(path_); }

absl::StatusOr<File> LockFolder(const Path& folder, bool wait) {
  ASSIGN_OR_RETURN(File lock, File::Open(folder / "lock", O_RDWR | O_CREAT));
  RETURN_IF_ERROR(lock.Lock(wait));
  return lock;
}

absl::Status SyncFile(const Path& path) {
  ASSIGN_OR_RETURN(File file, File::Open(path, O_RDONLY));
  return file.Sync();
}

absl::Status Rename(const Path& from, const Path& to) {
  if (rename(from.c_str(), to.c_str()) != 0) {
    return FileError(errno, "replace", to);
  }
  ASSIGN_OR_RETURN(File folder,
                   File::Open(fs::absolute(to).parent_path(), O_RDONLY));
  return folder.Sync();
}

absl::Status Copy(const Path& from, const Path& to) {
  std::error_code error;
  fs::copy_file(from, to, fs::copy_options::overwrite_existing, error);
  return FileError(error.value(), "copy", from);
}

bool Exists(const Path& path) {
  std::error_code error;
  return fs::exists(path, error);
}

void RemoveAll(const Path& path) {
  std::error_code error;
  fs::remove_all(path, error);
}

int64_t FreeDiskBytes(const Path& path) {
  std::error_code error;
  const fs::space_info space = fs::space(path, error);
  if (!error) return space.available;
  return path.has_relative_path() ? FreeDiskBytes(path.parent_path()) : 0;
}

int64_t FolderBytes(const Path& folder) {
  int64_t total = 0;
  for (const std::string& name : ListFolder(folder)) {
    std::error_code error;
    const int64_t bytes = fs::file_size(folder / name, error);
    if (!error) total += bytes;
  }
  return total;
}

std::vector<std::string> ListFolder(const Path& path) {
  std::vector<std::string> names;
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(path, error)) {
    names.push_back(entry.path().filename());
  }
  std::ranges::sort(names);
  return names;
}

absl::Status RequireUnused(const Path& path) {
  std::error_code error;
  if (!Exists(path) ||
      (fs::is_directory(path, error) && fs::is_empty(path, error))) {
    return absl::OkStatus();
  }
  return BadInput(path.string(), " already exists; name a new or empty folder");
}

}  // namespace temper
