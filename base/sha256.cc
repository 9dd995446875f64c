#include "base/sha256.h"

#include <fmt/format.h>
#include <openssl/evp.h>
#include <unistd.h>

#include <array>
#include <stdexcept>
#include <vector>

namespace tomoseg {

Sha256::Sha256() : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  if (!context_ || EVP_DigestInit(context_.get(), EVP_sha256()) != 1) {
    throw std::runtime_error("OpenSSL offers no SHA-256");
  }
}

Sha256& Sha256::Add(std::span<const std::byte> bytes) {
  EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size());
  return *this;
}

Sha256& Sha256::Add(const File& file) {
  std::vector<std::byte> buffer(size_t{1} << 18);
  for (int64_t offset = 0, size = file.Size(); offset < size; offset += std::ssize(buffer)) {
    Add(std::span(buffer).first(file.ReadAt(offset, buffer)));
  }
  return *this;
}

std::string Sha256::Finish() {
  std::array<unsigned char, 32> digest{};
  EVP_DigestFinal(context_.get(), digest.data(), nullptr);
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

std::string RandomId() {
  std::array<unsigned char, 16> bytes{};
  CheckErrno(getentropy(bytes.data(), bytes.size()), "cannot get random bytes");
  return fmt::format("{:02x}", fmt::join(bytes, ""));
}

}  // namespace tomoseg
