#include "common/formats/unpacked_file.h"

#include <fcntl.h>
#include <zlib.h>

#include "common/base/status.h"
#include "common/base/text.h"

namespace temper::formats {
namespace {

constexpr int64_t kHighestDeflateRatio = 1032;

}  // namespace

absl::Status UnpacksPastLimit(std::string_view name) {
  return BadInput(Printable(name), " unpacks to over the limit of ",
                  kMaxUnpackedBytes >> 30, " GiB");
}

absl::StatusOr<UnpackedFile> UnpackedFile::Open(const Path& path) {
  if (Exists(path) && !std::filesystem::is_regular_file(path)) {
    return BadInput(path.string(), " is not a file");
  }
  ASSIGN_OR_RETURN(const File plain, File::Open(path, O_RDONLY));
  UnpackedFile file;
  gzFile opened = gzdopen(fcntl(plain.fd(), F_DUPFD_CLOEXEC, 0), "rb");
  if (opened == nullptr) return absl::ErrnoToStatus(errno, path.string());
  file.file_.reset(opened, gzclose);
  gzbuffer(opened, 1 << 17);
  if (gzdirect(opened) != 0 ||
      std::cmp_less(std::filesystem::file_size(path),
                    kMaxUnpackedBytes / kHighestDeflateRatio)) {
    return file;
  }
  // Unpacking is far quicker than parsing. Any damage is reported by Read.
  gzseek(opened, kMaxUnpackedBytes, SEEK_SET);
  if (gzgetc(opened) >= 0) return UnpacksPastLimit(path.filename().string());
  gzclearerr(opened);
  gzrewind(opened);
  return file;
}

absl::StatusOr<std::string> UnpackedFile::Read(size_t size) {
  std::string bytes(size, '\0');
  bytes.resize(gzfread(bytes.data(), 1, size, file_.get()));
  int error = Z_OK;
  gzerror(file_.get(), &error);
  if (error == Z_OK) return bytes;
  if (error == Z_ERRNO) return absl::ErrnoToStatus(errno, "reading the file");
  return BadInput("the gzip archive is damaged, or was cut short");
}

}  // namespace temper::formats
