#pragma once

#include <grpcpp/security/auth_context.h>
#include <grpcpp/security/server_credentials.h>

#include <memory>
#include <optional>
#include <string>

#include "server/access/settings.h"

namespace tomoseg {

/// Credentials that follow their files: each new connection gets what they held a second before.
/// Throws a Refusal if the files cannot be used as they are now.
std::shared_ptr<grpc::ServerCredentials> TlsCredentials(const TlsFiles& files,
                                                        bool needs_client_certificate);

/// When the certificate that is in the file now ends, in seconds since 1970; 0 if there is none.
double ExpiryOf(const std::filesystem::path& certificate);

/// The name in a client's verified certificate, if it showed one that has a name.
std::optional<std::string> CertifiedName(const grpc::AuthContext& connection);

}  // namespace tomoseg
