#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>

#include "base/file.h"

struct evp_md_ctx_st;

namespace tomoseg {

/// A running SHA-256.
class Sha256 {
 public:
  Sha256();

  Sha256& Add(std::span<const std::byte> bytes);
  /// Adds all that `file` holds.
  Sha256& Add(const File& file);
  /// The digest in lower-case hexadecimal. Nothing may be added afterwards.
  std::string Finish();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

/// 128 unguessable bits in hexadecimal.
std::string RandomId();

}  // namespace tomoseg
