#pragma once

#include <grpcpp/security/auth_context.h>

#include <map>
#include <optional>
#include <string>

#include "server/access/settings.h"
#include "server/access/tokens.h"

namespace tomoseg {

struct Caller {
  /// Such as "token:alice", or "local" where callers are not authenticated.
  std::string name;
  /// Of the jobs and blobs that the call may touch: the name, or for an operator "local".
  std::string owner;
  /// Whether it may have the server fetch any series that a PACS holds.
  bool may_fetch = false;
  std::string address;
};

/// Tells callers by their token or certificate. Thread-safe.
class Authenticator {
 public:
  using Metadata = std::multimap<grpc::string_ref, grpc::string_ref>;

  /// `settings` must outlive this.
  explicit Authenticator(const AccessSettings& settings);

  /// Throws a Denial for a stranger. The address is left empty.
  Caller Identify(const grpc::AuthContext* connection, const Metadata& metadata);

 private:
  std::string NameOf(const grpc::AuthContext* connection, const Metadata& metadata);

  const AccessSettings& settings_;
  std::optional<Tokens> tokens_;
};

}  // namespace tomoseg
