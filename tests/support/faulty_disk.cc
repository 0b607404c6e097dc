#include "tests/support/faulty_disk.h"

#include <atomic>
#include <map>
#include <mutex>
#include <thread>

#include "rocksdb/env.h"
#include "rocksdb/file_system.h"

namespace temper {
namespace {

using rocksdb::IODebugContext;
using rocksdb::IOOptions;
using rocksdb::IOStatus;

class Files final : public rocksdb::FileSystemWrapper {
 public:
  using FileSystemWrapper::FileSystemWrapper;

  const char* Name() const override { return "FaultyDisk"; }
  IOStatus NewWritableFile(const std::string& name,
                           const rocksdb::FileOptions& options,
                           std::unique_ptr<rocksdb::FSWritableFile>* file,
                           IODebugContext* debug) override;

  IOStatus RenameFile(const std::string& from, const std::string& to,
                      const IOOptions& options,
                      IODebugContext* debug) override {
    const std::scoped_lock lock(mutex);
    synced.erase(to);
    if (auto moved = synced.extract(from)) synced[to] = moved.mapped();
    return target()->RenameFile(from, to, options, debug);
  }

  bool SyncsFail() const {
    return power_cut || full_for == std::this_thread::get_id();
  }
  bool AppendsFail() const {
    return power_cut || (SyncsFail() && !only_at_sync);
  }

  std::mutex mutex;
  std::map<std::string, size_t> synced;  // Bytes, by file.
  std::atomic<std::thread::id> full_for;
  std::atomic<bool> only_at_sync = false;
  std::atomic<bool> power_cut = false;
};

class WrittenFile final : public rocksdb::FSWritableFileOwnerWrapper {
 public:
  WrittenFile(std::unique_ptr<rocksdb::FSWritableFile> file, Files& files,
              std::string name)
      : FSWritableFileOwnerWrapper(std::move(file)),
        files_(files),
        name_(std::move(name)) {}

  IOStatus Append(const rocksdb::Slice& data, const IOOptions& options,
                  IODebugContext* debug) override {
    if (files_.AppendsFail()) return IOStatus::NoSpace();
    size_ += data.size();
    return target()->Append(data, options, debug);
  }

  IOStatus Append(const rocksdb::Slice& data, const IOOptions& options,
                  const rocksdb::DataVerificationInfo& /*info*/,
                  IODebugContext* debug) override {
    return Append(data, options, debug);
  }

  IOStatus Sync(const IOOptions& options, IODebugContext* debug) override {
    if (files_.SyncsFail()) return IOStatus::NoSpace();
    const std::scoped_lock lock(files_.mutex);
    files_.synced[name_] = size_;
    return target()->Flush(options, debug);
  }

  IOStatus Fsync(const IOOptions& options, IODebugContext* debug) override {
    return Sync(options, debug);
  }

 private:
  Files& files_;
  std::string name_;
  size_t size_ = 0;
};

IOStatus Files::NewWritableFile(const std::string& name,
                                const rocksdb::FileOptions& options,
                                std::unique_ptr<rocksdb::FSWritableFile>* file,
                                IODebugContext* debug) {
  IOStatus status = target()->NewWritableFile(name, options, file, debug);
  if (!status.ok()) return status;
  *file = std::make_unique<WrittenFile>(std::move(*file), *this, name);
  const std::scoped_lock lock(mutex);
  synced[name] = 0;
  return status;
}

}  // namespace

struct FaultyDisk::Parts {
  std::unique_ptr<rocksdb::Env> memory;
  std::shared_ptr<Files> files;
  std::unique_ptr<rocksdb::Env> env;
};

FaultyDisk::FaultyDisk(bool in_memory) : parts_(std::make_unique<Parts>()) {
  if (in_memory) {
    parts_->memory.reset(rocksdb::NewMemEnv(rocksdb::Env::Default()));
  }
  parts_->files = std::make_shared<Files>(
      (in_memory ? parts_->memory.get() : rocksdb::Env::Default())
          ->GetFileSystem());
  parts_->env = rocksdb::NewCompositeEnv(parts_->files);
}

FaultyDisk::~FaultyDisk() = default;

rocksdb::Env* FaultyDisk::env() const { return parts_->env.get(); }

void FaultyDisk::SetFull(bool full, bool only_at_sync) {
  parts_->files->only_at_sync = only_at_sync;
  parts_->files->full_for =
      full ? std::this_thread::get_id() : std::thread::id();
}

void FaultyDisk::CutPower() { parts_->files->power_cut = true; }

void FaultyDisk::RestorePower() {
  rocksdb::FileSystem* disk = parts_->files->target();
  for (const auto& [name, size] : parts_->files->synced) {
    std::string bytes;
    if (rocksdb::ReadFileToString(disk, name, &bytes).ok() &&
        bytes.size() > size) {
      rocksdb::WriteStringToFile(disk, bytes.substr(0, size), name)
          .PermitUncheckedError();
    }
  }
  parts_->files->power_cut = false;
}

}  // namespace temper
