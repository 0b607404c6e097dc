#include "common/base/digest.h"

#include <fcntl.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>

#include "absl/crc/crc32c.h"
#include "absl/log/absl_check.h"
#include "absl/strings/escaping.h"
#include "common/base/status.h"

namespace temper {
namespace {

// By default OpenSSL frees its state at exit, under gRPC's threads, which may
// still be in a handshake.
[[gnu::constructor]] void ForgoCleanUpAtExit() {
  OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, nullptr);
}

constexpr int kDigestBytes = 32;

unsigned char* Writable(std::string& bytes) {
  return reinterpret_cast<unsigned char*>(bytes.data());
}

}  // namespace

Sha256::Sha256() : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  ABSL_CHECK(EVP_DigestInit(context_.get(), EVP_sha256()));
}

void Sha256::Add(std::string_view bytes) {
  ABSL_CHECK(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()));
}

std::string Sha256::Finish() {
  std::string digest(kDigestBytes, '\0');
  ABSL_CHECK(EVP_DigestFinal(context_.get(), Writable(digest), nullptr));
  *this = Sha256();
  return absl::BytesToHexString(digest);
}

std::string Sha256Hex(std::string_view bytes) {
  Sha256 hash;
  hash.Add(bytes);
  return hash.Finish();
}

absl::StatusOr<std::string> Sha256OfFile(const Path& path) {
  ASSIGN_OR_RETURN(File file, File::Open(path, O_RDONLY));
  Sha256 hash;
  while (true) {
    ASSIGN_OR_RETURN(const std::string piece, file.Read(1 << 20));
    if (piece.empty()) return hash.Finish();
    hash.Add(piece);
  }
}

std::string HmacSha256(std::string_view key, std::string_view message) {
  std::string digest(kDigestBytes, '\0');
  ABSL_CHECK(HMAC(EVP_sha256(), key.data(), key.size(),
                  reinterpret_cast<const unsigned char*>(message.data()),
                  message.size(), Writable(digest), nullptr));
  return digest;
}

uint32_t Crc32c(std::string_view bytes) {
  return static_cast<uint32_t>(absl::ComputeCrc32c(bytes));
}

std::string RandomHex(int bytes) {
  std::string random(bytes, '\0');
  ABSL_CHECK_EQ(RAND_bytes(Writable(random), bytes), 1);
  return absl::BytesToHexString(random);
}

}  // namespace temper
