#include "server/rpc/gate.h"

#include <spdlog/spdlog.h>

#include "base/error.h"
#include "server/jobs/errors.h"
#include "server/rpc/tls.h"

namespace tomoseg {
namespace {

/// Counts itself while it lives.
class Tally {
 public:
  explicit Tally(std::atomic<int>& count) : count_(count), number_(++count) {}
  Tally(const Tally&) = delete;
  ~Tally() { --count_; }

  int number() const { return number_; }

 private:
  std::atomic<int>& count_;
  int number_;
};

}  // namespace

/// Turns strangers away on their headers, before the server takes in and parses their messages.
class Gate::Doorstep final : public grpc::AuthMetadataProcessor {
 public:
  explicit Doorstep(Gate& gate) : gate_(gate) {}

  bool IsBlocking() const override { return false; }

  grpc::Status Process(const InputMetadata& metadata, grpc::AuthContext* connection,
                       OutputMetadata* /*consumed*/, OutputMetadata* /*response*/) override {
    return gate_.StatusOf({}, [&] { gate_.Identify(connection, metadata); });
  }

 private:
  Gate& gate_;
};

Gate::Gate(const AccessSettings& settings, Quotas& quotas, const AuditLog& audit, Metrics& metrics)
    : settings_(settings),
      quotas_(quotas),
      audit_(audit),
      metrics_(metrics),
      authenticator_(settings_),
      credentials_(grpc::InsecureServerCredentials()) {
  if (!settings.HasTls()) return;
  credentials_ = TlsCredentials(settings.tls, /*needs_client_certificate=*/settings.tokens.empty());
  credentials_->SetAuthMetadataProcessor(std::make_shared<Doorstep>(*this));
}

Caller Gate::Identify(const grpc::AuthContext* connection,
                      const Authenticator::Metadata& metadata) try {
  return authenticator_.Identify(connection, metadata);
} catch (const std::system_error& error) {
  spdlog::error("--tokens: {}", error.what());
  throw CallEnded{{grpc::StatusCode::UNAVAILABLE, "the server cannot read its tokens"}};
}

void Gate::Reauthenticate(const grpc::ServerContext& context) {
  Identify(context.auth_context().get(), context.client_metadata());
}

grpc::Status Gate::Serve(const grpc::ServerContext& context, const Handler& handler) {
  Caller caller{.address = context.peer()};
  return StatusOf(caller, [&] {
    caller = Identify(context.auth_context().get(), context.client_metadata());
    caller.address = context.peer();
    handler(caller);
  });
}

grpc::Status Gate::ServeStream(const grpc::ServerContext& context, const Handler& handler) {
  return Serve(context, [&](const Caller& caller) {
    const File place = quotas_.OpenStream(caller.owner);
    const Tally stream(open_streams_);
    if (stream.number() > settings_.max_streams) {
      throw Denial(Denial::Cause::kMaxStreams,
                   fmt::format("the server is at its limit of {} open streams: try again later",
                               settings_.max_streams));
    }
    handler(caller);
  });
}

grpc::Status Gate::StatusOf(const Caller& caller, const std::function<void()>& work) {
  try {
    work();
    return grpc::Status::OK;
  } catch (const CallEnded& ended) {
    return ended.status;
  } catch (const Denial& denial) {
    return Deny(caller, denial);
  } catch (const std::exception& exception) {
    if (dynamic_cast<const Refusal*>(&exception) == nullptr) {
      spdlog::error("a call failed: {}", exception.what());
    }
    const v1::Error error = ToError(exception);
    return {static_cast<grpc::StatusCode>(error.code()), error.message()};
  }
}

grpc::Status Gate::Deny(const Caller& caller, const Denial& denial) {
  metrics_.Count(denial);
  // Strangers get one line a second between them, so that they cannot fill the disk.
  const std::time_t now = std::time(nullptr);
  if (!caller.name.empty() || last_stranger_at_.exchange(now) != now) {
    Audit(caller, {.action = "denied", .cause = denial.name()});
  }
  switch (denial.cause()) {
    case Denial::Cause::kUnauthenticated:
      return {grpc::StatusCode::UNAUTHENTICATED, denial.what()};
    case Denial::Cause::kForbidden:
      return {grpc::StatusCode::PERMISSION_DENIED, denial.what()};
    default:
      return {grpc::StatusCode::RESOURCE_EXHAUSTED, denial.what()};
  }
}

void Gate::Audit(const Caller& caller, AuditEntry entry) const {
  entry.who = caller.name;
  entry.address = caller.address;
  audit_.Record(entry);
}

void Gate::RefreshMetrics() {
  metrics_.SetOpenStreams(open_streams_);
  if (settings_.HasTls()) metrics_.SetCertificateExpiry(ExpiryOf(settings_.tls.certificate));
}

}  // namespace tomoseg
