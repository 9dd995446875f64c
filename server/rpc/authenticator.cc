#include "server/rpc/authenticator.h"

#include <strings.h>

#include "server/access/denial.h"
#include "server/rpc/tls.h"

namespace tomoseg {
namespace {

/// Empty if the header is of another scheme.
std::string_view BearerTokenIn(const grpc::string_ref& header) {
  constexpr std::string_view kScheme = "Bearer ";
  if (header.size() < kScheme.size() ||
      strncasecmp(header.data(), kScheme.data(), kScheme.size()) != 0) {
    return {};
  }
  return std::string_view(header.data(), header.size()).substr(kScheme.size());
}

[[noreturn]] void TurnAway(const std::string& why) {
  throw Denial(Denial::Cause::kUnauthenticated, why);
}

}  // namespace

Authenticator::Authenticator(const AccessSettings& settings) : settings_(settings) {
  if (!settings.tokens.empty()) tokens_.emplace(settings.tokens);
}

Caller Authenticator::Identify(const grpc::AuthContext* connection, const Metadata& metadata) {
  if (!settings_.Authenticates()) return {kLocalOwner, kLocalOwner, /*may_fetch=*/true};
  const std::string name = NameOf(connection, metadata);
  const bool is_operator = settings_.operators.contains(name);
  return {name, is_operator ? kLocalOwner : name,
          is_operator || settings_.may_fetch.contains(name)};
}

std::string Authenticator::NameOf(const grpc::AuthContext* connection, const Metadata& metadata) {
  // A token comes first, and a wrong one is final: the certificate may be that of a proxy.
  if (const size_t headers = metadata.count("authorization"); tokens_ && headers > 0) {
    if (headers > 1) TurnAway("the call has more than one token");
    const auto name = tokens_->NameOf(BearerTokenIn(metadata.find("authorization")->second));
    if (!name) TurnAway("the server does not know this token");
    return kTokenPrefix + *name;
  }
  if (settings_.tls.client_ca.empty()) TurnAway("the server needs a token");
  const auto name = connection != nullptr ? CertifiedName(*connection) : std::nullopt;
  if (name) return kCertificatePrefix + *name;
  TurnAway(tokens_ ? "the server needs a token, or a client certificate with a name"
                   : "the client certificate has no common name and no alternative name");
}

}  // namespace tomoseg
