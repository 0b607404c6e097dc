// Hashes, keyed hashes and secrets, from OpenSSL.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "common/base/files.h"

struct evp_md_ctx_st;

namespace temper {

// SHA-256 of bytes that arrive in pieces.
class Sha256 {
 public:
  Sha256();
  void Add(std::string_view bytes);
  // The digest in hexadecimal. Starts afresh.
  std::string Finish();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

std::string Sha256Hex(std::string_view bytes);
uint32_t Crc32c(std::string_view bytes);
absl::StatusOr<std::string> Sha256OfFile(const Path& path);

// 32 raw bytes.
std::string HmacSha256(std::string_view key, std::string_view message);

// `bytes` unpredictable bytes, in hexadecimal.
std::string RandomHex(int bytes);

}  // namespace temper
