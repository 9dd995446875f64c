#pragma once

#include <grpcpp/server_context.h>

#include <functional>
#include <string>

namespace tomoseg {

/// Who is calling.
struct Caller {
  /// The owner of the jobs and blobs that the call may touch.
  std::string name;
};

/// Thrown by a handler to end its call with a status that is no Refusal.
struct CallEnded {
  grpc::Status status;
};

/// Runs a handler for the caller of `context`, and turns what it throws into a status.
grpc::Status Serve(grpc::ServerContext& context, const std::function<void(const Caller&)>& handler);

/// Sends `message`, or ends the call if its client has gone.
template <typename Stream, typename Message>
void Send(Stream& stream, const Message& message) {
  if (!stream.Write(message)) throw CallEnded{grpc::Status::CANCELLED};
}

}  // namespace tomoseg
