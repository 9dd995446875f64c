#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "server/metrics/metrics.h"
#include "server/rpc/gate.h"
#include "server/store/disk.h"
#include "server/store/store.h"
#include "tomoseg/v1/blobs.grpc.pb.h"

namespace tomoseg {

/// See blobs.proto.
class BlobService final : public v1::Blobs::Service {
 public:
  BlobService(Gate& gate, Quotas& quotas, Store& store, Metrics& metrics, Disk disk,
              int64_t max_file_bytes)
      : gate_(gate),
        quotas_(quotas),
        store_(store),
        metrics_(metrics),
        disk_(std::move(disk)),
        max_file_bytes_(max_file_bytes) {}

  grpc::Status GetBlob(grpc::ServerContext* context, const v1::GetBlobRequest* request,
                       v1::BlobStatus* status) override;
  grpc::Status UploadBlob(grpc::ServerContext* context,
                          grpc::ServerReader<v1::UploadBlobRequest>* reader,
                          v1::BlobStatus* status) override;
  grpc::Status DownloadBlob(grpc::ServerContext* context, const v1::DownloadBlobRequest* request,
                            grpc::ServerWriter<v1::DownloadBlobResponse>* writer) override;

  // The steps that Jobs.Run shares.

  std::unique_ptr<Upload> StartTemporaryUpload();
  void Receive(Upload& upload, const std::string& data);
  /// Calls `send` with each chunk from `offset` on, which it may take; at least once.
  void Stream(const Caller& caller, const std::string& digest, int64_t offset,
              const std::function<void(std::string&)>& send);

 private:
  v1::BlobStatus StatusOf(const Caller& caller, const std::string& digest);
  void CheckSize(int64_t bytes) const;
  /// Receives the rest of a blob, from its first message `request` on.
  void Continue(const Caller& caller, v1::UploadBlobRequest& request,
                grpc::ServerReader<v1::UploadBlobRequest>& reader);

  Gate& gate_;
  Quotas& quotas_;
  Store& store_;
  Metrics& metrics_;
  Disk disk_;
  int64_t max_file_bytes_;
};

}  // namespace tomoseg
