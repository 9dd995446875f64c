#include "client/cli/session.h"

#include <grpc/grpc.h>
#include <grpc/support/log.h>

#include <cstdlib>
#include <thread>

#include "base/error.h"
#include "base/process.h"
#include "base/sleep.h"

namespace tomoseg {

bool IsRefusal(const std::exception& error) {
  const auto* call = dynamic_cast<const CallError*>(&error);
  if (call == nullptr) return dynamic_cast<const Refusal*>(&error) != nullptr;
  const grpc::StatusCode code = call->code();
  return code == grpc::INVALID_ARGUMENT || code == grpc::NOT_FOUND ||
         code == grpc::FAILED_PRECONDITION;
}

Session::Session(const NamedServer& server) {
  OnStopSignal([interrupt = interrupt_]() mutable {
    if (!interrupt.request_stop()) std::_Exit(EXIT_FAILURE);  // The second Ctrl-C.
  });
  // gRPC would print a line for each handshake that fails.
  if (std::getenv("GRPC_VERBOSITY") == nullptr) gpr_set_log_function([](gpr_log_func_args*) {});
  // Never undone: shutting the library down can take ten seconds, and the process is ending then.
  grpc_init();
  if (server.address.empty()) private_server_.emplace(UserDataFolder() / "private");
  ClientOptions options;
  if (!private_server_) options.credentials = server.credentials;
  options.before_retry = [this] {
    bar_.Show("reconnecting", 0);
    if (private_server_) private_server_->Revive();
  };
  // Another command's private server may still be starting.
  if (private_server_) options.connect_patience = std::chrono::seconds(60);
  client_.emplace(private_server_ ? private_server_->Address() : server.address, options);
}

Client::OnTransfer Session::Showing(const std::string& activity) {
  return [this, activity](int64_t done, int64_t total) {
    bar_.Show(activity, total > 0 ? static_cast<double>(done) / total : 1);
  };
}

v1::Job Session::Submit(const v1::JobSpec& spec, std::span<const LocalInput> files) {
  v1::Job job = client_->Submit(spec, files, Showing("uploading"), stop());
  bar_.Clear();
  return job;
}

v1::Job Session::Await(const std::string& id, const InputPaths& inputs,
                       const OnSnapshot& on_snapshot) {
  const auto follow = [&](const v1::Job& now) {
    bar_.Show(now);
    if (on_snapshot) on_snapshot(now);
  };
  v1::Job job = client_->Wait(id, follow, stop());
  bar_.Clear();
  if (job.state() == v1::Job::STATE_SUCCEEDED) return job;
  if (job.state() == v1::Job::STATE_CANCELLED) throw std::runtime_error("the job was cancelled");

  const v1::Error& error = job.error();
  if (error.code() == grpc::INTERNAL)
    throw std::runtime_error("the job failed: " + error.message());
  if (error.input().empty()) throw Refusal(error.message());
  const auto file = inputs.find(error.input());
  throw Refusal((file != inputs.end() ? file->second.string() : error.input()) + ": " +
                error.message());
}

v1::Job Session::Run(const v1::JobSpec& spec, std::span<const LocalInput> files,
                     const InputPaths& inputs, const OnSnapshot& on_snapshot) {
  const std::string id = Submit(spec, files).id();
  try {
    return Await(id, inputs, on_snapshot);
  } catch (const CallError& error) {
    if (!interrupt_.stop_requested()) {
      throw CallError(error.code(), std::string(error.what()) + " (job " + id + ")");
    }
  }
  std::stop_source give_up;
  const std::jthread timer([&](const std::stop_token& done) {
    if (SleepUnlessStopped(done, std::chrono::seconds(3))) give_up.request_stop();
  });
  try {
    client_->Cancel(id, give_up.get_token());
  } catch (const CallError&) {
    throw std::runtime_error("interrupted, and the server could not be told to cancel job " + id);
  }
  throw std::runtime_error("interrupted: the job was cancelled");
}

void Session::Download(const v1::Blob& blob, const File& file) {
  client_->Download(blob, file, Showing("downloading"), stop());
  bar_.Clear();
}

}  // namespace tomoseg
