#pragma once

#include <grpcpp/server_builder.h>

#include "server/access/settings.h"

namespace tomoseg {

/// Bounds what gRPC takes in before any handler runs, and keeps connections honest. It also lets
/// the process open as many files as it may, since each stream needs several.
void ConfigureTransport(grpc::ServerBuilder& builder, const AccessSettings& settings);

}  // namespace tomoseg
