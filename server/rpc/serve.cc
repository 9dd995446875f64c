#include "server/rpc/serve.h"

#include <spdlog/spdlog.h>

#include "base/error.h"
#include "server/jobs/errors.h"

namespace tomoseg {

grpc::Status Serve(grpc::ServerContext& /*context*/,
                   const std::function<void(const Caller&)>& handler) {
  try {
    // Whoever can reach the server's address is its one user.
    handler(Caller{"local"});
    return grpc::Status::OK;
  } catch (const CallEnded& ended) {
    return ended.status;
  } catch (const std::exception& exception) {
    if (dynamic_cast<const Refusal*>(&exception) == nullptr) {
      spdlog::error("a call failed: {}", exception.what());
    }
    const v1::Error error = ToError(exception);
    return {static_cast<grpc::StatusCode>(error.code()), error.message()};
  }
}

}  // namespace tomoseg
