#include "base/tls_files.h"

#include <openssl/pem.h>

#include <cerrno>
#include <cstring>
#include <memory>

#include "base/error.h"

namespace tomoseg {
namespace {

template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

Owned<BIO> Open(const std::filesystem::path& path, const std::string& option) {
  Owned<BIO> file(BIO_new_file(path.c_str(), "r"), BIO_free_all);
  if (!file) throw Refusal(option + " " + path.string() + ": " + std::strerror(errno));
  return file;
}

Owned<X509> ReadCertificate(const std::filesystem::path& path, const std::string& option) {
  Owned<X509> first(PEM_read_bio_X509(Open(path, option).get(), nullptr, nullptr, nullptr),
                    X509_free);
  if (!first) throw Refusal(option + " " + path.string() + ": it is no certificate in PEM form");
  return first;
}

}  // namespace

void CheckIdentity(const std::filesystem::path& certificate, const std::filesystem::path& key) {
  if (certificate.empty() || key.empty()) throw Refusal("--tls-cert and --tls-key go together");
  const Owned<X509> leaf = ReadCertificate(certificate, "--tls-cert");
  const auto no_password = [](char* /*to*/, int /*size*/, int /*writes*/, void* /*data*/) {
    return -1;
  };
  const Owned<EVP_PKEY> secret(
      PEM_read_bio_PrivateKey(Open(key, "--tls-key").get(), nullptr, no_password, nullptr),
      EVP_PKEY_free);
  if (!secret)
    throw Refusal("--tls-key " + key.string() + ": it is no unencrypted key in PEM form");
  if (X509_check_private_key(leaf.get(), secret.get()) != 1) {
    throw Refusal("--tls-key is not the key of the first certificate in --tls-cert");
  }
}

void CheckAuthority(const std::filesystem::path& certificates, const std::string& option) {
  ReadCertificate(certificates, option);
}

}  // namespace tomoseg
