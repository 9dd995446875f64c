#pragma once

#include <grpcpp/channel.h>

#include <memory>
#include <string>

#include "client/credentials.h"

namespace tomoseg {

/// Connects when it is first used. Throws a Refusal if the files for TLS cannot be used.
std::shared_ptr<grpc::Channel> OpenChannel(const std::string& address,
                                           const Credentials& credentials);

}  // namespace tomoseg
