#include "client/channel.h"

#include <grpcpp/create_channel.h>

#include "base/tls_files.h"

namespace tomoseg {
namespace {

std::shared_ptr<grpc::ChannelCredentials> Tls(const Credentials& credentials) {
  grpc::experimental::TlsChannelCredentialsOptions options;
  const bool has_authority = !credentials.tls_ca.empty();
  const bool has_identity = !credentials.tls_cert.empty() || !credentials.tls_key.empty();
  if (has_authority) {
    CheckAuthority(credentials.tls_ca, "--tls-ca");
    options.watch_root_certs();
  }
  if (has_identity) {
    CheckIdentity(credentials.tls_cert, credentials.tls_key);
    options.watch_identity_key_cert_pairs();
  }
  if (has_authority || has_identity) {
    constexpr int kRefreshS = 1;
    options.set_certificate_provider(
        std::make_shared<grpc::experimental::FileWatcherCertificateProvider>(
            credentials.tls_key, credentials.tls_cert, credentials.tls_ca, kRefreshS));
  }
  return grpc::experimental::TlsCredentials(options);
}

}  // namespace

std::shared_ptr<grpc::Channel> OpenChannel(const std::string& address,
                                           const Credentials& credentials) {
  grpc::ChannelArguments arguments;
  // Scans must not go to a web proxy that the environment happens to name.
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
  // Pings find a connection that died without a word.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 15'000);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  // Calls spread over all replicas that the name stands for.
  arguments.SetLoadBalancingPolicyName("round_robin");
  return grpc::CreateCustomChannel(
      address, credentials.UsesTls(address) ? Tls(credentials) : grpc::InsecureChannelCredentials(),
      arguments);
}

}  // namespace tomoseg
