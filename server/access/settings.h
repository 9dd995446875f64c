#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>

namespace tomoseg {

/// Owns the gateway's jobs, and all others while callers are not authenticated. An authenticated
/// caller's name has one of the two prefixes, and so is never this.
inline constexpr const char* kLocalOwner = "local";
inline constexpr const char* kCertificatePrefix = "cert:";
inline constexpr const char* kTokenPrefix = "token:";

/// A bound on what each owner may use. Zero is none.
struct Quota {
  /// Where nothing is set, for all but the local owner.
  int64_t by_default = 0;
  std::optional<int64_t> for_all;
  std::map<std::string, int64_t> by_owner;

  int64_t Of(const std::string& owner) const {
    if (const auto own = by_owner.find(owner); own != by_owner.end()) return own->second;
    return for_all.value_or(owner == kLocalOwner ? 0 : by_default);
  }
};

struct QuotaSettings {
  Quota bytes{int64_t{1} << 40};
  Quota jobs{2000};
  Quota streams{256};
};

/// PEM files. An empty path is one that was not given.
struct TlsFiles {
  std::filesystem::path certificate;
  std::filesystem::path key;
  std::filesystem::path client_ca;
};

/// Who may call and how much they may use; server/access_options.cc explains each setting.
struct AccessSettings {
  TlsFiles tls;
  std::filesystem::path tokens;
  bool insecure = false;
  std::set<std::string> operators;
  std::set<std::string> may_fetch;
  QuotaSettings quotas;
  int max_streams = 2048;
  int64_t max_buffer_bytes = int64_t{1} << 30;

  bool HasTls() const { return !tls.certificate.empty(); }
  bool Authenticates() const { return !tls.client_ca.empty() || !tokens.empty(); }
};

}  // namespace tomoseg
