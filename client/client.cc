#include "client/client.h"

#include <fmt/format.h>

#include <algorithm>
#include <thread>
#include <utility>
#include <vector>

#include "base/sha256.h"
#include "base/sleep.h"
#include "client/channel.h"

namespace tomoseg {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;

constexpr int64_t kChunkBytes = 1 << 20;
/// Each file costs two round trips and a sync of the server's disk, which overlap on several
/// streams. That matters for a folder of slices, and not for a few large files.
constexpr size_t kMostStreams = 4;
constexpr size_t kFilesPerStream = 4;

bool MayPass(grpc::StatusCode code) {
  // A server that shuts down cancels its calls.
  return code == grpc::UNAVAILABLE || code == grpc::ABORTED || code == grpc::CANCELLED;
}

}  // namespace

Client::Client(const std::string& address, ClientOptions options)
    : address_(address),
      options_(std::move(options)),
      channel_(OpenChannel(address, options_.credentials)),
      blobs_(v1::Blobs::NewStub(channel_)),
      jobs_(v1::Jobs::NewStub(channel_)) {}

void Client::Retry(const std::stop_token& stop, const Attempt& attempt, bool interrupt) {
  const Clock::time_point start = Clock::now();
  for (milliseconds pause(10);; pause = std::min(pause * 2, milliseconds(500))) {
    grpc::ClientContext context;
    if (const std::string token = options_.credentials.Token(); !token.empty()) {
      context.AddMetadata("authorization", "Bearer " + token);
    }
    const std::stop_callback on_stop(stop, [&] {
      if (interrupt) context.TryCancel();
    });
    const grpc::Status status = attempt(context);
    if (status.ok()) return NoteAnswer();
    if (!MayPass(status.error_code())) throw CallError(status.error_code(), status.error_message());
    if (status.error_code() == grpc::ABORTED) NoteAnswer();

    const Clock::time_point answer = last_answer_;
    const auto patience =
        answer == Clock::time_point() ? options_.connect_patience : options_.reconnect_patience;
    if (!SleepUnlessStopped(stop, pause)) throw CallError(grpc::CANCELLED, "interrupted");
    if (Clock::now() - std::max(start, answer) > patience) {
      throw CallError(grpc::UNAVAILABLE, fmt::format("cannot reach the server at {}: {}", address_,
                                                     status.error_message()));
    }
    if (options_.before_retry && status.error_code() != grpc::ABORTED) {
      const std::scoped_lock lock(calling_back_);
      options_.before_retry();
    }
    // Without a call in flight, only this makes the channel try again soon.
    channel_->WaitForConnected(std::chrono::system_clock::now() + milliseconds(200));
  }
}

grpc::Status Client::SendFrom(grpc::ClientContext& context, const File& file, const v1::Blob& blob,
                              int64_t offset, const OnTransfer& on_transfer) {
  v1::BlobStatus result;
  const auto writer = blobs_->UploadBlob(&context, &result);
  v1::UploadBlobRequest request;
  *request.mutable_blob() = blob;
  request.set_offset(offset);
  do {
    std::string& data = *request.mutable_data();
    data.resize(std::clamp<int64_t>(blob.size() - offset, 0, kChunkBytes));
    file.ReadAt(offset, std::as_writable_bytes(std::span(data)));
    if (!writer->Write(request)) break;
    NoteAnswer();
    offset += std::ssize(data);
    if (on_transfer) on_transfer(offset, blob.size());
  } while (offset < blob.size());
  writer->WritesDone();
  return writer->Finish();
}

v1::Blob Client::Upload(const std::filesystem::path& path, const OnTransfer& on_transfer,
                        const std::stop_token& stop) {
  const File file(path);
  v1::Blob blob;
  blob.set_size(file.Size());
  blob.set_digest(Sha256().Add(file).Finish());
  v1::GetBlobRequest query;
  query.set_digest(blob.digest());
  v1::BlobStatus stored;
  // Each attempt makes one call: it asks where the upload stands, or sends the rest.
  bool knows_offset = false;
  while (!stored.complete()) {
    Retry(stop, [&](grpc::ClientContext& context) {
      knows_offset = !knows_offset;
      if (knows_offset) {
        grpc::Status status = blobs_->GetBlob(&context, query, &stored);
        knows_offset = status.ok();
        return status;
      }
      grpc::Status status = SendFrom(context, file, blob, stored.stored_bytes(), on_transfer);
      stored.set_complete(status.ok());
      return status;
    });
  }
  return blob;
}

std::vector<v1::Blob> Client::UploadAll(std::span<const LocalInput> inputs,
                                        const OnTransfer& on_transfer,
                                        const std::stop_token& stop) {
  int64_t total = 0;
  for (const LocalInput& input : inputs) total += std::filesystem::file_size(input.path);
  std::vector<v1::Blob> blobs(inputs.size());
  int64_t done = 0;
  std::stop_source give_up;
  const std::stop_callback on_stop(stop, [&] { give_up.request_stop(); });

  const auto upload = [&](const std::filesystem::path& path) {
    int64_t counted = 0;
    const auto on_file = [&](int64_t bytes, int64_t /*size*/) {
      const std::scoped_lock lock(calling_back_);
      done += bytes - std::exchange(counted, bytes);
      if (on_transfer) on_transfer(done, total);
    };
    try {
      v1::Blob blob = Upload(path, on_file, give_up.get_token());
      on_file(blob.size(), blob.size());  // The server may have had it.
      return blob;
    } catch (const CallError& error) {
      if (error.code() != grpc::INVALID_ARGUMENT) throw;
      throw CallError(error.code(), path.string() + ": " + error.what());
    }
  };
  std::atomic<size_t> next = 0;
  std::once_flag has_failed;
  std::exception_ptr failure;
  const auto work = [&] {
    try {
      for (size_t i = next++; i < inputs.size(); i = next++) blobs[i] = upload(inputs[i].path);
    } catch (...) {
      std::call_once(has_failed, [&] { failure = std::current_exception(); });
      give_up.request_stop();
    }
  };
  const size_t streams = std::min(inputs.size() / kFilesPerStream, kMostStreams);
  std::vector<std::jthread> others;
  while (others.size() + 1 < streams) others.emplace_back(work);
  work();
  others.clear();
  if (failure) std::rethrow_exception(failure);
  return blobs;
}

void Client::Download(const v1::Blob& blob, const File& file, const OnTransfer& on_transfer,
                      const std::stop_token& stop) {
  v1::DownloadBlobRequest request;
  request.set_digest(blob.digest());
  Sha256 hash;
  Retry(stop, [&](grpc::ClientContext& context) {
    const auto reader = blobs_->DownloadBlob(&context, request);
    for (v1::DownloadBlobResponse response; reader->Read(&response);) {
      NoteAnswer();
      file.WriteAt(request.offset(), AsBytes(response.data()));
      hash.Add(AsBytes(response.data()));
      request.set_offset(request.offset() + std::ssize(response.data()));
      if (on_transfer) on_transfer(request.offset(), blob.size());
    }
    return reader->Finish();
  });
  if (hash.Finish() != blob.digest()) {
    throw CallError(grpc::DATA_LOSS, "the result does not match its digest");
  }
}

v1::Job Client::Submit(v1::JobSpec spec, std::span<const LocalInput> inputs,
                       const OnTransfer& on_transfer, const std::stop_token& stop) {
  if (spec.request_id().empty()) spec.set_request_id(RandomId());
  // A blob that the server had may be deleted with another job before ours refers to it.
  constexpr int kTries = 3;
  for (int tries = 1;; ++tries) {
    v1::CreateJobRequest request;
    *request.mutable_spec() = spec;
    const std::vector<v1::Blob> blobs = UploadAll(inputs, on_transfer, stop);
    for (size_t i = 0; i < inputs.size(); ++i) {
      v1::Input& added = *request.mutable_spec()->add_inputs();
      added.set_role(inputs[i].role);
      added.set_name(inputs[i].name);
      added.set_digest(blobs[i].digest());
    }
    try {
      v1::Job job;
      Retry(
          stop,
          [&](grpc::ClientContext& context) { return jobs_->CreateJob(&context, request, &job); },
          /*interrupt=*/false);
      return job;
    } catch (const CallError& error) {
      if (error.code() != grpc::NOT_FOUND || tries == kTries) throw;
    }
  }
}

v1::Job Client::Wait(const std::string& id, const std::function<void(const v1::Job&)>& on_snapshot,
                     const std::stop_token& stop) {
  v1::WatchJobRequest request;
  request.set_id(id);
  v1::Job job;
  Retry(stop, [&](grpc::ClientContext& context) {
    const auto reader = jobs_->WatchJob(&context, request);
    while (reader->Read(&job)) {
      NoteAnswer();
      if (on_snapshot) on_snapshot(job);
    }
    return reader->Finish();
  });
  return job;
}

v1::ListJobsResponse Client::List(const std::string& page_token, const std::stop_token& stop) {
  v1::ListJobsRequest request;
  request.set_page_token(page_token);
  return Find(request, stop);
}

v1::ListJobsResponse Client::Find(const v1::ListJobsRequest& request, const std::stop_token& stop) {
  v1::ListJobsResponse page;
  Retry(stop,
        [&](grpc::ClientContext& context) { return jobs_->ListJobs(&context, request, &page); });
  return page;
}

v1::Job Client::Cancel(const std::string& id, const std::stop_token& stop) {
  v1::CancelJobRequest request;
  request.set_id(id);
  v1::Job job;
  Retry(stop,
        [&](grpc::ClientContext& context) { return jobs_->CancelJob(&context, request, &job); });
  return job;
}

void Client::Delete(const std::string& id, const std::stop_token& stop) {
  v1::DeleteJobRequest request;
  request.set_id(id);
  google::protobuf::Empty nothing;
  Retry(stop, [&](grpc::ClientContext& context) {
    return jobs_->DeleteJob(&context, request, &nothing);
  });
}

}  // namespace tomoseg
