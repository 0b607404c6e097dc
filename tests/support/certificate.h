// A certificate for tests of TLS.
#pragma once

#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <memory>

#include "common/base/files.h"

namespace temper {

// A certificate for 127.0.0.1 that vouches for itself, and its key.
inline void WriteCertificate(const Path& certificate_file,
                             const Path& key_file) {
  EVP_PKEY* key = EVP_EC_gen("P-256");
  X509* certificate = X509_new();
  X509_set_version(certificate, X509_VERSION_3);
  X509_gmtime_adj(X509_getm_notBefore(certificate), -60);
  X509_gmtime_adj(X509_getm_notAfter(certificate), 3600);
  X509_NAME_add_entry_by_txt(
      X509_get_subject_name(certificate), "CN", MBSTRING_ASC,
      reinterpret_cast<const unsigned char*>("test"), -1, -1, 0);
  X509_set_issuer_name(certificate, X509_get_subject_name(certificate));
  X509_set_pubkey(certificate, key);
  X509_EXTENSION* names = X509V3_EXT_conf_nid(
      nullptr, nullptr, NID_subject_alt_name, "IP:127.0.0.1");
  X509_add_ext(certificate, names, -1);
  X509_sign(certificate, key, EVP_sha256());
  using Bio = std::unique_ptr<BIO, decltype(&BIO_free)>;
  PEM_write_bio_X509(
      Bio(BIO_new_file(certificate_file.c_str(), "w"), BIO_free).get(),
      certificate);
  PEM_write_bio_PrivateKey(
      Bio(BIO_new_file(key_file.c_str(), "w"), BIO_free).get(), key, nullptr,
      nullptr, 0, nullptr, nullptr);
  X509_EXTENSION_free(names);
  X509_free(certificate);
  EVP_PKEY_free(key);
}

}  // namespace temper
