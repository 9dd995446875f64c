#include "server/rpc/job_service.h"

#include <fmt/format.h>

#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "base/error.h"
#include "server/jobs/spec.h"

namespace tomoseg {
namespace {

/// Often enough that no proxy takes the stream for idle.
constexpr std::chrono::seconds kHeartbeat(4);

grpc::Status OutcomeOf(const v1::Job& job) {
  if (job.state() == v1::Job::STATE_CANCELLED) {
    return {grpc::StatusCode::CANCELLED, "the job was cancelled"};
  }
  const v1::Error& error = job.error();
  return {static_cast<grpc::StatusCode>(error.code()),
          error.input().empty() ? error.message() : error.input() + ": " + error.message()};
}

}  // namespace

v1::Job JobService::Follow(const Caller& caller, const std::string& id,
                           const std::function<void(const v1::Job&)>& send) {
  Changes::Watch watch(changes_, id);
  do {
    v1::Job job = jobs_.Get(caller.name, id);
    send(job);
    if (HasEnded(job)) return job;
  } while (watch.Wait(kHeartbeat));
  throw CallEnded{{grpc::StatusCode::UNAVAILABLE, "the server is stopping; the job will resume"}};
}

v1::Job JobService::CreateFromStream(grpc::ServerContext& context, const Caller& caller,
                                     RunStream& stream) {
  std::optional<v1::JobSpec> spec;
  std::vector<std::unique_ptr<Upload>> uploads;
  std::vector<SealedFile> files;
  google::protobuf::RepeatedPtrField<v1::Input> inputs;
  std::pair<std::string, uint32_t> current;
  for (v1::RunRequest request; stream.Read(&request);) {
    if (request.has_spec()) {
      if (spec) throw Refusal("the stream has more than one spec");
      spec = request.spec();
    }
    if (!request.has_chunk()) continue;
    const std::pair file(request.chunk().role(), request.chunk().file_number());
    if (uploads.empty() || file != current) {
      if (uploads.size() == kMaxInputFiles) {
        throw Refusal(fmt::format("a job has at most {} files", kMaxInputFiles));
      }
      if (!uploads.empty()) files.push_back(uploads.back()->Seal());
      uploads.push_back(blobs_.StartTemporaryUpload());
      current = file;
      v1::Input& input = *inputs.Add();
      input.set_role(request.chunk().role());
      input.set_name(request.chunk().name());
    }
    blobs_.Receive(*uploads.back(), request.chunk().data());
  }
  if (!uploads.empty()) files.push_back(uploads.back()->Seal());
  // A read also ends when the client dies, and then files may be missing.
  if (context.IsCancelled()) throw CallEnded{grpc::Status::CANCELLED};
  if (!spec) throw Refusal("the stream has no spec");
  for (int i = 0; i < inputs.size(); ++i) inputs[i].set_digest(files[i].digest);
  spec->mutable_inputs()->MergeFrom(inputs);
  return jobs_.Create(caller.name, *spec, files);
}

grpc::Status JobService::Run(grpc::ServerContext* context, RunStream* stream) {
  return Serve(*context, [&](const Caller& caller) {
    const auto send_file = [&](const std::string& role, uint32_t number, const v1::Blob& blob) {
      v1::RunResponse response;
      response.mutable_chunk()->set_role(role);
      response.mutable_chunk()->set_file_number(number);
      blobs_.Stream(caller, blob.digest(), 0, [&](std::string& chunk) {
        response.mutable_chunk()->mutable_data()->swap(chunk);
        Send(*stream, response);
      });
    };
    const std::string id = CreateFromStream(*context, caller, *stream).id();
    std::set<uint32_t> sent;
    const v1::Job job = Follow(caller, id, [&](const v1::Job& snapshot) {
      v1::RunResponse response;
      *response.mutable_job() = snapshot;
      Send(*stream, response);
      for (const v1::Part& part : snapshot.parts()) {
        if (sent.insert(part.time_point()).second) {
          send_file("time_point", part.time_point(), part.labels());
        }
      }
    });
    if (job.state() != v1::Job::STATE_SUCCEEDED) throw CallEnded{OutcomeOf(job)};
    for (const v1::Output& output : job.outputs()) send_file(output.role(), 0, output.blob());
  });
}

grpc::Status JobService::CreateJob(grpc::ServerContext* context,
                                   const v1::CreateJobRequest* request, v1::Job* job) {
  return Serve(*context,
               [&](const Caller& caller) { *job = jobs_.Create(caller.name, request->spec()); });
}

grpc::Status JobService::GetJob(grpc::ServerContext* context, const v1::GetJobRequest* request,
                                v1::Job* job) {
  return Serve(*context,
               [&](const Caller& caller) { *job = jobs_.Get(caller.name, request->id()); });
}

grpc::Status JobService::ListJobs(grpc::ServerContext* context, const v1::ListJobsRequest* request,
                                  v1::ListJobsResponse* page) {
  return Serve(*context, [&](const Caller& caller) { *page = jobs_.List(caller.name, *request); });
}

grpc::Status JobService::WatchJob(grpc::ServerContext* context, const v1::WatchJobRequest* request,
                                  grpc::ServerWriter<v1::Job>* writer) {
  return Serve(*context, [&](const Caller& caller) {
    Follow(caller, request->id(), [&](const v1::Job& job) { Send(*writer, job); });
  });
}

grpc::Status JobService::CancelJob(grpc::ServerContext* context,
                                   const v1::CancelJobRequest* request, v1::Job* job) {
  return Serve(*context,
               [&](const Caller& caller) { *job = jobs_.Cancel(caller.name, request->id()); });
}

grpc::Status JobService::DeleteJob(grpc::ServerContext* context,
                                   const v1::DeleteJobRequest* request,
                                   google::protobuf::Empty* /*nothing*/) {
  return Serve(*context, [&](const Caller& caller) { jobs_.Delete(caller.name, request->id()); });
}

}  // namespace tomoseg
