#include "server/rpc/tls.h"

#include <openssl/pem.h>

#include <algorithm>
#include <ctime>

#include "base/tls_files.h"

namespace tomoseg {

std::shared_ptr<grpc::ServerCredentials> TlsCredentials(const TlsFiles& files,
                                                        bool needs_client_certificate) {
  CheckIdentity(files.certificate, files.key);
  if (!files.client_ca.empty()) CheckAuthority(files.client_ca, "--client-ca");
  constexpr int kRefreshS = 1;
  grpc::experimental::TlsServerCredentialsOptions options(
      std::make_shared<grpc::experimental::FileWatcherCertificateProvider>(
          files.key, files.certificate, files.client_ca, kRefreshS));
  options.watch_identity_key_cert_pairs();
  if (!files.client_ca.empty()) {
    options.watch_root_certs();
    options.set_cert_request_type(needs_client_certificate
                                      ? GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY
                                      : GRPC_SSL_REQUEST_CLIENT_CERTIFICATE_AND_VERIFY);
  }
  return grpc::experimental::TlsServerCredentials(options);
}

double ExpiryOf(const std::filesystem::path& certificate) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> file(BIO_new_file(certificate.c_str(), "r"),
                                                       BIO_free);
  const std::unique_ptr<X509, decltype(&X509_free)> leaf(
      file ? PEM_read_bio_X509(file.get(), nullptr, nullptr, nullptr) : nullptr, X509_free);
  std::tm end{};
  if (!leaf || ASN1_TIME_to_tm(X509_get0_notAfter(leaf.get()), &end) != 1) return 0;
  return timegm(&end);
}

std::optional<std::string> CertifiedName(const grpc::AuthContext& connection) {
  const auto first = [&](const char* property) {
    const auto values = connection.FindPropertyValues(property);
    return values.empty() ? "" : std::string(values[0].begin(), values[0].end());
  };
  // Workloads with a SPIFFE id share one subject. The subject counts whole, since two people in
  // different departments may have one common name; without that, it names only an organisation.
  std::string name = first(GRPC_PEER_URI_PROPERTY_NAME);
  if (name.empty()) {
    name = first(first(GRPC_X509_CN_PROPERTY_NAME).empty() ? GRPC_X509_SAN_PROPERTY_NAME
                                                           : GRPC_X509_SUBJECT_PROPERTY_NAME);
  }
  // A subject comes escaped (RFC 2253), and the other names are ASCII unless they are malformed.
  const bool is_text = std::ranges::all_of(name, [](char c) { return c >= ' ' && c <= '~'; });
  if (name.empty() || name.size() > 1024 || !is_text) return std::nullopt;
  return name;
}

}  // namespace tomoseg
