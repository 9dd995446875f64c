#include "server/pacs/gateway/tls.h"

#include <dcmtk/dcmtls/tlslayer.h>
#include <fmt/format.h>
#include <openssl/ssl.h>

#include "base/error.h"

namespace tomoseg::pacs {
namespace {

std::unique_ptr<DcmTLSTransportLayer> MakeTls(T_ASC_NetworkRole role, const TlsFiles& files) {
  auto layer = std::make_unique<DcmTLSTransportLayer>(role, nullptr, /*initializeOpenSSL=*/OFTrue);
  const auto check = [](bool is_sound, const std::filesystem::path& file, const char* wanted) {
    if (!is_sound) throw Refusal(fmt::format("{} must hold {}, in PEM", file.string(), wanted));
  };
  layer->setPrivateKeyPasswd("");  // Or OpenSSL would ask for one at the terminal.
  check(layer->setCertificateFile(files.certificate.c_str(), DCF_Filetype_PEM).good(),
        files.certificate, "a certificate");
  check(layer->setPrivateKeyFile(files.key.c_str(), DCF_Filetype_PEM).good() &&
            layer->checkPrivateKeyMatchesCertificate(),
        files.key, "the certificate's key without a password");
  // DCMTK's own function reads only the first certificate of a bundle.
  check(SSL_CTX_load_verify_file(layer->getNativeHandle(), files.authorities.c_str()) == 1,
        files.authorities, "certificates");
  layer->setCertificateVerification(DCV_requireCertificate);
  // The profile's own suites need an RSA key.
  if (layer->setTLSProfile(TSP_Profile_BCP195_ND).bad() ||
      layer->addCipherSuite("TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256").bad() ||
      layer->addCipherSuite("TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384").bad() ||
      layer->activateCipherSuites().bad()) {
    throw std::runtime_error("OpenSSL lacks the cipher suites of BCP 195");
  }
  return layer;
}

}  // namespace

std::unique_ptr<DcmTransportLayer> MakeListeningTls(const TlsFiles& files) {
  return MakeTls(NET_ACCEPTOR, files);
}

std::unique_ptr<DcmTransportLayer> MakeCallingTls(const TlsFiles& files,
                                                  const std::string& peer_name) {
  auto layer = MakeTls(NET_REQUESTOR, files);
  // DCMTK checks no name.
  X509_VERIFY_PARAM* demands = SSL_CTX_get0_param(layer->getNativeHandle());
  if (X509_VERIFY_PARAM_set1_ip_asc(demands, peer_name.c_str()) != 1 &&
      X509_VERIFY_PARAM_set1_host(demands, peer_name.c_str(), peer_name.size()) != 1) {
    throw std::runtime_error("OpenSSL cannot check a peer's name");
  }
  return layer;
}

}  // namespace tomoseg::pacs
