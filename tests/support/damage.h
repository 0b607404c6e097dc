// The ways in which a file on disk goes bad.
#pragma once

#include <fcntl.h>

#include <algorithm>
#include <filesystem>
#include <string>

#include "absl/log/absl_check.h"
#include "common/base/files.h"

namespace temper {

enum class FileDamage { kCutShort, kZeroed, kDeleted };
inline constexpr FileDamage kEveryFileDamage[] = {
    FileDamage::kCutShort, FileDamage::kZeroed, FileDamage::kDeleted};

// Follows a link. Zeroing the middle keeps the file's size and its time.
inline void DamageFile(const Path& path, FileDamage damage) {
  namespace fs = std::filesystem;
  const Path target = fs::canonical(path);
  const size_t size = fs::file_size(target);
  if (damage == FileDamage::kDeleted) return RemoveAll(target);
  if (damage == FileDamage::kCutShort) return fs::resize_file(target, size / 2);
  const fs::file_time_type written = fs::last_write_time(target);
  File file = File::Open(target, O_WRONLY).value();
  ABSL_CHECK_OK(file.Seek(size / 2));
  ABSL_CHECK_OK(file.Write(std::string(std::min<size_t>(size / 4, 4096), 0)));
  fs::last_write_time(target, written);
}

}  // namespace temper
