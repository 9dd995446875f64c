#pragma once

#include <grpcpp/support/status.h>

#include <chrono>
#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <vector>

#include "base/file.h"
#include "client/credentials.h"
#include "tomoseg/v1/blobs.grpc.pb.h"
#include "tomoseg/v1/jobs.grpc.pb.h"

namespace tomoseg {

/// A call that the server refused, or that could not reach it.
class CallError : public std::runtime_error {
 public:
  CallError(grpc::StatusCode code, const std::string& message)
      : std::runtime_error(message), code_(code) {}
  grpc::StatusCode code() const { return code_; }

 private:
  grpc::StatusCode code_;
};

struct ClientOptions {
  /// How long a server may be out of reach before it first answers, and afterwards.
  std::chrono::seconds connect_patience{5};
  std::chrono::seconds reconnect_patience{300};
  /// Called before each new try at a server that is out of reach, by one thread at a time.
  std::function<void()> before_retry;
  Credentials credentials;
};

struct LocalInput {
  std::string role;
  std::filesystem::path path;
  /// See Input.name in spec.proto.
  std::string name;
};

/// A connection to a server that outlasts broken streams and restarts: each method repeats or
/// resumes its calls by itself. Methods throw CallError; a requested stop gives the code CANCELLED.
/// Credentials that cannot be used give a Refusal. Thread-safe.
class Client {
 public:
  /// Called with the bytes moved so far and their total.
  using OnTransfer = std::function<void(int64_t, int64_t)>;

  /// `address` is HOST:PORT or unix:PATH.
  explicit Client(const std::string& address, ClientOptions options = {});

  /// Sends the file unless the server has it.
  v1::Blob Upload(const std::filesystem::path& path, const OnTransfer& on_transfer = {},
                  const std::stop_token& stop = {});
  /// Fills the empty `file`, and verifies its digest.
  void Download(const v1::Blob& blob, const File& file, const OnTransfer& on_transfer = {},
                const std::stop_token& stop = {});

  /// Uploads `inputs`, adds them to `spec` and creates the job, exactly once. A stop that comes
  /// while the job is being created lets that finish, so that the caller can cancel it. Many files
  /// go side by side, so `on_transfer` may be called from other threads, though one at a time.
  v1::Job Submit(v1::JobSpec spec, std::span<const LocalInput> inputs,
                 const OnTransfer& on_transfer = {}, const std::stop_token& stop = {});
  /// Returns the job in its final state, whichever that is.
  v1::Job Wait(const std::string& id, const std::function<void(const v1::Job&)>& on_snapshot = {},
               const std::stop_token& stop = {});
  v1::ListJobsResponse List(const std::string& page_token = {}, const std::stop_token& stop = {});
  /// As List, for a request that may name a study or an accession number.
  v1::ListJobsResponse Find(const v1::ListJobsRequest& request, const std::stop_token& stop = {});
  v1::Job Cancel(const std::string& id, const std::stop_token& stop = {});
  void Delete(const std::string& id, const std::stop_token& stop = {});

 private:
  using Attempt = std::function<grpc::Status(grpc::ClientContext&)>;

  /// Repeats `attempt` while its failure may pass. `interrupt` also breaks off a running one.
  void Retry(const std::stop_token& stop, const Attempt& attempt, bool interrupt = true);
  grpc::Status SendFrom(grpc::ClientContext& context, const File& file, const v1::Blob& blob,
                        int64_t offset, const OnTransfer& on_transfer);
  std::vector<v1::Blob> UploadAll(std::span<const LocalInput> inputs, const OnTransfer& on_transfer,
                                  const std::stop_token& stop);
  void NoteAnswer() { last_answer_ = std::chrono::steady_clock::now(); }

  std::string address_;
  ClientOptions options_;
  std::shared_ptr<grpc::Channel> channel_;
  std::unique_ptr<v1::Blobs::Stub> blobs_;
  std::unique_ptr<v1::Jobs::Stub> jobs_;
  std::atomic<std::chrono::steady_clock::time_point> last_answer_;
  std::mutex calling_back_;
};

}  // namespace tomoseg
