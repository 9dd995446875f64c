#pragma once

#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server_context.h>

#include <atomic>
#include <functional>
#include <memory>
#include <string>

#include "server/access/denial.h"
#include "server/access/quotas.h"
#include "server/metrics/metrics.h"
#include "server/rpc/authenticator.h"
#include "server/store/audit_log.h"

namespace tomoseg {

/// Thrown by a handler to end its call with a status that is no Refusal.
struct CallEnded {
  grpc::Status status;
};

/// What every call passes: it finds out who is calling, counts their streams, and turns what a
/// handler throws into a status. Thread-safe.
class Gate {
 public:
  using Handler = std::function<void(const Caller&)>;

  Gate(const AccessSettings& settings, Quotas& quotas, const AuditLog& audit, Metrics& metrics);

  /// For the port that the calls come in on.
  std::shared_ptr<grpc::ServerCredentials> credentials() const { return credentials_; }

  grpc::Status Serve(const grpc::ServerContext& context, const Handler& handler);
  grpc::Status ServeStream(const grpc::ServerContext& context, const Handler& handler);
  /// Ends a long call whose token has been withdrawn.
  void Reauthenticate(const grpc::ServerContext& context);
  /// Records `entry` as the caller's doing.
  void Audit(const Caller& caller, AuditEntry entry) const;

  void RefreshMetrics();

 private:
  class Doorstep;

  Caller Identify(const grpc::AuthContext* connection, const Authenticator::Metadata& metadata);
  /// Runs `work`, which may fill in `caller` on the way.
  grpc::Status StatusOf(const Caller& caller, const std::function<void()>& work);
  grpc::Status Deny(const Caller& caller, const Denial& denial);

  const AccessSettings settings_;
  Quotas& quotas_;
  const AuditLog& audit_;
  Metrics& metrics_;
  Authenticator authenticator_;
  std::shared_ptr<grpc::ServerCredentials> credentials_;
  std::atomic<int> open_streams_ = 0;
  std::atomic<std::time_t> last_stranger_at_ = 0;
};

/// Sends `message`, or ends the call if its client has gone.
template <typename Stream, typename Message>
void Send(Stream& stream, const Message& message) {
  if (!stream.Write(message)) throw CallEnded{grpc::Status::CANCELLED};
}

}  // namespace tomoseg
