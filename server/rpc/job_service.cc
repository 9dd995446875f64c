#include "server/rpc/job_service.h"

#include <fmt/format.h>

#include <algorithm>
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
/// Run reserves ahead of its chunks, so that few of them need a transaction.
constexpr int64_t kMostSpareBytes = 256 << 20;
/// Of all the files in a stream, whose names stay in memory.
constexpr size_t kMostNameBytes = 32 << 20;

grpc::Status OutcomeOf(const v1::Job& job) {
  if (job.state() == v1::Job::STATE_CANCELLED) {
    return {grpc::StatusCode::CANCELLED, "the job was cancelled"};
  }
  const v1::Error& error = job.error();
  return {static_cast<grpc::StatusCode>(error.code()),
          error.input().empty() ? error.message() : error.input() + ": " + error.message()};
}

std::vector<std::string> DigestsOf(std::span<const SealedFile> files) {
  std::vector<std::string> digests;
  for (const SealedFile& file : files) digests.push_back(file.digest);
  return digests;
}

}  // namespace

v1::Job JobService::Create(const Caller& caller, const v1::JobSpec& spec,
                           std::span<const SealedFile> files,
                           const std::function<void(const std::string&)>& also) {
  if (spec.has_pacs() && !caller.may_fetch) {
    throw Denial(Denial::Cause::kForbidden,
                 "the server does not let you fetch from a PACS (--may-fetch)");
  }
  v1::Job job =
      jobs_.Create(caller.owner, spec, files, also, [&] { quotas_.CheckNewJob(caller.owner); });
  if (!files.empty()) gate_.Audit(caller, {.action = "send", .blobs = DigestsOf(files)});
  AuditEntry entry{.action = "create", .job = job.id()};
  for (const v1::Input& input : spec.inputs()) entry.blobs.push_back(input.digest());
  gate_.Audit(caller, std::move(entry));
  return Shown(caller, std::move(job));
}

v1::Job JobService::Shown(const Caller& caller, v1::Job job) {
  if (!HasEnded(job) || (!job.has_report() && job.parts().empty())) return job;
  AuditEntry entry{.action = "view", .job = job.id()};
  for (const v1::Part& part : job.parts()) entry.blobs.push_back(part.labels().digest());
  for (const v1::Output& output : job.outputs()) entry.blobs.push_back(output.blob().digest());
  gate_.Audit(caller, std::move(entry));
  return job;
}

v1::Job JobService::Follow(const grpc::ServerContext& context, const Caller& caller,
                           const std::string& id, const std::function<void(const v1::Job&)>& send) {
  Changes::Watch watch(changes_, id);
  do {
    gate_.Reauthenticate(context);
    v1::Job job = Shown(caller, jobs_.Get(caller.owner, id));
    send(job);
    if (HasEnded(job)) return job;
  } while (watch.Wait(kHeartbeat));
  throw CallEnded{{grpc::StatusCode::UNAVAILABLE, "the server is stopping; the job will resume"}};
}

v1::Job JobService::CreateFromStream(grpc::ServerContext& context, const Caller& caller,
                                     RunStream& stream) {
  Quotas::Reservation room(quotas_, caller.owner, RandomId());
  int64_t bytes = 0;
  size_t name_bytes = 0;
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
      name_bytes += request.chunk().role().size() + request.chunk().name().size();
      if (name_bytes > kMostNameBytes) {
        throw Refusal(fmt::format("the files' names take more than {} bytes", kMostNameBytes));
      }
      if (!uploads.empty()) files.push_back(uploads.back()->Seal());
      uploads.push_back(blobs_.StartTemporaryUpload());
      current = file;
      v1::Input& input = *inputs.Add();
      input.set_role(request.chunk().role());
      input.set_name(request.chunk().name());
    }
    bytes += std::ssize(request.chunk().data());
    room.Cover(bytes, /*spare_bytes=*/std::min(bytes, kMostSpareBytes));
    blobs_.Receive(*uploads.back(), request.chunk().data());
  }
  if (!uploads.empty()) files.push_back(uploads.back()->Seal());
  // A read also ends when the client dies, and then files may be missing.
  if (context.IsCancelled()) throw CallEnded{grpc::Status::CANCELLED};
  if (!spec) throw Refusal("the stream has no spec");
  for (int i = 0; i < inputs.size(); ++i) inputs[i].set_digest(files[i].digest);
  spec->mutable_inputs()->MergeFrom(inputs);
  return Create(caller, *spec, files, [&](const std::string& /*id*/) { room.Release(); });
}

grpc::Status JobService::Run(grpc::ServerContext* context, RunStream* stream) {
  return gate_.ServeStream(*context, [&](const Caller& caller) {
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
    const v1::Job job = Follow(*context, caller, id, [&](const v1::Job& snapshot) {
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
  return gate_.Serve(*context,
                     [&](const Caller& caller) { *job = Create(caller, request->spec()); });
}

grpc::Status JobService::GetJob(grpc::ServerContext* context, const v1::GetJobRequest* request,
                                v1::Job* job) {
  return gate_.Serve(*context, [&](const Caller& caller) {
    *job = Shown(caller, jobs_.Get(caller.owner, request->id()));
  });
}

grpc::Status JobService::ListJobs(grpc::ServerContext* context, const v1::ListJobsRequest* request,
                                  v1::ListJobsResponse* page) {
  return gate_.Serve(*context, [&](const Caller& caller) {
    *page = jobs_.List(caller.owner, *request);
    gate_.Audit(caller, {.action = "list"});
  });
}

grpc::Status JobService::WatchJob(grpc::ServerContext* context, const v1::WatchJobRequest* request,
                                  grpc::ServerWriter<v1::Job>* writer) {
  return gate_.ServeStream(*context, [&](const Caller& caller) {
    Follow(*context, caller, request->id(), [&](const v1::Job& job) { Send(*writer, job); });
  });
}

grpc::Status JobService::CancelJob(grpc::ServerContext* context,
                                   const v1::CancelJobRequest* request, v1::Job* job) {
  return gate_.Serve(*context, [&](const Caller& caller) {
    *job = Shown(caller, jobs_.Cancel(caller.owner, request->id()));
    gate_.Audit(caller, {.action = "cancel", .job = job->id()});
  });
}

grpc::Status JobService::DeleteJob(grpc::ServerContext* context,
                                   const v1::DeleteJobRequest* request,
                                   google::protobuf::Empty* /*nothing*/) {
  return gate_.Serve(*context, [&](const Caller& caller) {
    // First, so that no crash leaves a deletion unrecorded.
    gate_.Audit(caller, {.action = "delete", .job = jobs_.Get(caller.owner, request->id()).id()});
    jobs_.Delete(caller.owner, request->id());
  });
}

}  // namespace tomoseg
