#pragma once

#include <functional>
#include <string>

#include "server/jobs/changes.h"
#include "server/jobs/jobs.h"
#include "server/rpc/blob_service.h"
#include "tomoseg/v1/jobs.grpc.pb.h"

namespace tomoseg {

/// See jobs.proto.
class JobService final : public v1::Jobs::Service {
 public:
  using RunStream = grpc::ServerReaderWriter<v1::RunResponse, v1::RunRequest>;

  JobService(Gate& gate, Quotas& quotas, Jobs& jobs, Changes& changes, BlobService& blobs)
      : gate_(gate), quotas_(quotas), jobs_(jobs), changes_(changes), blobs_(blobs) {}

  grpc::Status Run(grpc::ServerContext* context, RunStream* stream) override;
  grpc::Status CreateJob(grpc::ServerContext* context, const v1::CreateJobRequest* request,
                         v1::Job* job) override;
  grpc::Status GetJob(grpc::ServerContext* context, const v1::GetJobRequest* request,
                      v1::Job* job) override;
  grpc::Status ListJobs(grpc::ServerContext* context, const v1::ListJobsRequest* request,
                        v1::ListJobsResponse* page) override;
  grpc::Status WatchJob(grpc::ServerContext* context, const v1::WatchJobRequest* request,
                        grpc::ServerWriter<v1::Job>* writer) override;
  grpc::Status CancelJob(grpc::ServerContext* context, const v1::CancelJobRequest* request,
                         v1::Job* job) override;
  grpc::Status DeleteJob(grpc::ServerContext* context, const v1::DeleteJobRequest* request,
                         google::protobuf::Empty* nothing) override;

 private:
  v1::Job Create(const Caller& caller, const v1::JobSpec& spec,
                 std::span<const SealedFile> files = {},
                 const std::function<void(const std::string&)>& also = {});
  /// Audits a snapshot that shows results.
  v1::Job Shown(const Caller& caller, v1::Job job);
  v1::Job CreateFromStream(grpc::ServerContext& context, const Caller& caller, RunStream& stream);
  /// Sends snapshots until the job ends, and returns the last.
  v1::Job Follow(const grpc::ServerContext& context, const Caller& caller, const std::string& id,
                 const std::function<void(const v1::Job&)>& send);

  Gate& gate_;
  Quotas& quotas_;
  Jobs& jobs_;
  Changes& changes_;
  BlobService& blobs_;
};

}  // namespace tomoseg
