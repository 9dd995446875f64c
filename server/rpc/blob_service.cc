#include "server/rpc/blob_service.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"

namespace tomoseg {

v1::BlobStatus BlobService::StatusOf(const Caller& caller, const std::string& digest) {
  v1::BlobStatus status;
  std::error_code absent;
  const auto partial =
      std::filesystem::file_size(store_.blobs().UploadPath(caller.owner, digest), absent);
  const std::optional<int64_t> whole = store_.blobs().Size(caller.owner, digest);
  status.set_complete(whole.has_value());
  status.set_stored_bytes(whole.value_or(absent ? 0 : partial));
  return status;
}

void BlobService::CheckSize(int64_t bytes) const {
  if (bytes < 0 || bytes > max_file_bytes_) {
    throw Refusal(fmt::format("the file has {} bytes; the server's limit is {} (--max-file-size)",
                              bytes, max_file_bytes_));
  }
}

std::unique_ptr<Upload> BlobService::StartTemporaryUpload() {
  return std::make_unique<Upload>(store_.blobs().TemporaryUploadPath(), Upload::Kind::kTemporary);
}

void BlobService::Receive(Upload& upload, const std::string& data) {
  CheckSize(upload.size() + std::ssize(data));
  disk_.CheckRoom(std::ssize(data));
  upload.Append(AsBytes(data));
  metrics_.CountUploaded(data.size());
}

void BlobService::Stream(const Caller& caller, const std::string& digest, int64_t offset,
                         const std::function<void(std::string&)>& send) {
  constexpr int64_t kChunkBytes = 1 << 20;
  const File file(store_.blobs().Path(caller.owner, digest));
  const int64_t size = file.Size();
  if (offset < 0 || offset > size) throw Refusal("the offset is outside the blob");
  gate_.Audit(caller, {.action = "fetch", .blobs = {digest}});
  std::string chunk;
  do {
    const int64_t count = std::min(kChunkBytes, size - offset);
    chunk.resize(count);
    file.ReadAt(offset, std::as_writable_bytes(std::span(chunk)));
    send(chunk);
    metrics_.CountDownloaded(count);
    offset += count;
  } while (offset < size);
}

grpc::Status BlobService::GetBlob(grpc::ServerContext* context, const v1::GetBlobRequest* request,
                                  v1::BlobStatus* status) {
  return gate_.Serve(*context,
                     [&](const Caller& caller) { *status = StatusOf(caller, request->digest()); });
}

void BlobService::Continue(const Caller& caller, v1::UploadBlobRequest& request,
                           grpc::ServerReader<v1::UploadBlobRequest>& reader) {
  const v1::Blob blob = request.blob();
  Upload upload(store_.blobs().UploadPath(caller.owner, blob.digest()), Upload::Kind::kResumable);
  if (request.offset() != upload.size()) {
    throw Refusal(Refusal::Kind::kBusy, fmt::format("the upload is at offset {}", upload.size()));
  }
  Quotas::Reservation room(quotas_, caller.owner, blob.digest());
  const auto drop = [&] {
    room.Release();
    upload.Drop();
    throw Refusal("the bytes sent do not match the blob's size and digest");
  };
  room.Leave(upload.size());
  room.Cover(std::max(blob.size(), upload.size()));
  do {
    if (upload.size() + std::ssize(request.data()) > blob.size()) drop();
    Receive(upload, request.data());
    room.Leave(upload.size());
  } while (reader.Read(&request));
  if (upload.size() < blob.size()) return;

  const SealedFile file = upload.Seal();
  if (file.digest != blob.digest()) drop();
  store_.database().Transact([&] {
    store_.blobs().Keep(caller.owner, file);
    room.Release();
  });
  gate_.Audit(caller, {.action = "send", .blobs = {file.digest}});
}

grpc::Status BlobService::UploadBlob(grpc::ServerContext* context,
                                     grpc::ServerReader<v1::UploadBlobRequest>* reader,
                                     v1::BlobStatus* status) {
  return gate_.ServeStream(*context, [&](const Caller& caller) {
    v1::UploadBlobRequest request;
    if (!reader->Read(&request)) throw Refusal("the upload has no first message");
    const v1::Blob blob = request.blob();
    CheckSize(blob.size());
    *status = StatusOf(caller, blob.digest());
    if (status->complete()) return;
    disk_.CheckRoom(blob.size() - status->stored_bytes());
    Continue(caller, request, *reader);
    *status = StatusOf(caller, blob.digest());
  });
}

grpc::Status BlobService::DownloadBlob(grpc::ServerContext* context,
                                       const v1::DownloadBlobRequest* request,
                                       grpc::ServerWriter<v1::DownloadBlobResponse>* writer) {
  return gate_.ServeStream(*context, [&](const Caller& caller) {
    v1::DownloadBlobResponse response;
    Stream(caller, request->digest(), request->offset(), [&](std::string& chunk) {
      response.mutable_data()->swap(chunk);
      Send(*writer, response);
    });
  });
}

}  // namespace tomoseg
