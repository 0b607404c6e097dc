#include "common/net/transfer.h"

#include <fcntl.h>

#include "common/base/status.h"

namespace temper::net {
namespace {

// `expected` is its SHA-256, or empty if that is not known.
absl::Status SendFile(const Path& folder, const std::string& name,
                      const std::string& expected,
                      const std::function<bool(v1::FileChunk)>& send) {
  constexpr size_t kChunkBytes = 1 << 20;
  ASSIGN_OR_RETURN(File file, File::Open(folder / name, O_RDONLY));
  Sha256 hash;
  for (bool last = false; !last;) {
    v1::FileChunk chunk;
    chunk.set_name(name);
    ASSIGN_OR_RETURN(*chunk.mutable_data(), file.Read(kChunkBytes));
    hash.Add(chunk.data());
    last = chunk.data().size() < kChunkBytes;
    if (last) chunk.set_sha256(hash.Finish());
    if (last && !expected.empty() && chunk.sha256() != expected) {
      return FileDamaged(name);
    }
    if (!send(std::move(chunk))) {
      return absl::AbortedError("the other side ended the transfer");
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status SendFolder(const Path& folder,
                        const std::function<bool(v1::FileChunk)>& send) {
  for (const std::string& name : ListFolder(folder)) {
    RETURN_IF_ERROR(SendFile(folder, name, "", send));
  }
  return absl::OkStatus();
}

absl::Status SendFiles(const Path& folder, const Checksums& expected,
                       const std::function<bool(v1::FileChunk)>& send) {
  for (const auto& [name, digest] : expected) {
    if (!Exists(folder / name)) return FileDamaged(name, /*missing=*/true);
    RETURN_IF_ERROR(SendFile(folder, name, digest, send));
  }
  return absl::OkStatus();
}

absl::Status CheckFileName(std::string_view name) {
  if (!name.empty() && name[0] != '.' &&
      name.find_first_of(std::string_view("/\0", 2)) ==
          std::string_view::npos) {
    return absl::OkStatus();
  }
  return BadInput("'", name, "' is not a plain file name");
}

absl::Status LinkFolder(const Path& from, const Path& to) {
  RemoveAll(to);
  RETURN_IF_ERROR(MakeFolder(to));
  for (const std::string& name : ListFolder(from)) {
    std::error_code error;
    std::filesystem::create_hard_link(from / name, to / name, error);
    if (error) RETURN_IF_ERROR(Copy(from / name, to / name));
  }
  return absl::OkStatus();
}

absl::Status VerifyFile(const Path& path, std::string_view sha256) {
  ASSIGN_OR_RETURN(File file, File::Open(path, O_RDONLY | O_NOFOLLOW));
  ASSIGN_OR_RETURN(const std::string found, Sha256OfFile(path));
  if (found == sha256) return file.Sync();
  return absl::DataLossError(path.string() + " is damaged");
}

FolderReceiver::FolderReceiver(const Path& target, bool secret)
    : secret_(secret),
      target_(std::filesystem::weakly_canonical(
          std::filesystem::absolute(target))) {
  if (!target_.has_filename()) target_ = target_.parent_path();
  partial_ = absl::StrCat(target_.string(), ".", RandomHex(4), ".part");
}

absl::Status FolderReceiver::Add(const v1::FileChunk& chunk) {
  const std::string& name = chunk.name();
  if (!file_) {
    RETURN_IF_ERROR(CheckFileName(name));
    RETURN_IF_ERROR(MakeFolder(partial_, secret_));
    ASSIGN_OR_RETURN(file_,
                     File::Open(partial_ / name, O_WRONLY | O_CREAT | O_EXCL));
  }
  RETURN_IF_ERROR(file_->Write(chunk.data()));
  hash_.Add(chunk.data());
  if (chunk.sha256().empty()) return absl::OkStatus();
  if (hash_.Finish() != chunk.sha256()) {
    return absl::DataLossError(absl::StrCat(name, " was damaged on its way"));
  }
  RETURN_IF_ERROR(file_->Sync());
  file_.reset();
  checksums_[name] = chunk.sha256();
  return absl::OkStatus();
}

absl::Status FolderReceiver::Finish() {
  if (file_ || !Exists(partial_)) {
    return absl::DataLossError("the transfer ended early");
  }
  return Rename(partial_, target_);
}

}  // namespace temper::net
