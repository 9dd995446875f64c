#include "server/rpc/transport.h"

#include <grpcpp/resource_quota.h>
#include <sys/resource.h>

namespace tomoseg {

void ConfigureTransport(grpc::ServerBuilder& builder, const AccessSettings& settings) {
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
  builder.SetMaxReceiveMessageSize((64 << 20) + (1 << 16));
  // gRPC takes in a whole message, of up to 4 GiB, before it looks at the size.
  constexpr int kMostUnaryCalls = 2048;
  builder.SetResourceQuota(grpc::ResourceQuota()
                               .Resize(settings.max_buffer_bytes)
                               .SetMaxThreads(settings.max_streams + kMostUnaryCalls));
  // A second server on the same port must fail, not take half the calls.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  // Pings find dead peers, whose uploads would stay locked; clients may ping too.
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 20'000);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 5'000);
  // A certificate is checked only by a handshake. Calls under way go on in the old connection.
  if (settings.HasTls()) builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_AGE_MS, 600'000);
}

}  // namespace tomoseg
