#pragma once

#include <filesystem>
#include <string>

namespace tomoseg {

/// How a client protects its connection and proves who it is. Anything empty is not used. The files
/// may change while the client runs.
///
/// TLS is used if any of its settings is given, or if a token would otherwise leave this machine in
/// plain. A Unix socket needs none.
struct Credentials {
  /// TLS with the system's authorities, when nothing else calls for TLS.
  bool tls = false;
  /// PEM files: the only authorities to trust, and a client certificate with its key.
  std::filesystem::path tls_ca;
  std::filesystem::path tls_cert;
  std::filesystem::path tls_key;
  /// A file with a bearer token, or else the token itself.
  std::filesystem::path token_file;
  std::string token;
  /// Lets a token go without TLS to another machine, as within a service mesh that encrypts.
  bool insecure = false;

  /// From the variables TOMOSEG_TLS, TOMOSEG_TLS_CA and so on: one for each member.
  static Credentials FromEnvironment();

  bool UsesTls(const std::string& address) const;
  /// The token as it is now. Throws a Refusal if it is malformed.
  std::string Token() const;
};

}  // namespace tomoseg
