"""The API as an integrator has it: stubs that grpcio generates from the .proto files."""

import sys

import grpc
from harness import ROOT

sys.path.append(str(ROOT / "proto"))
blobs, blob_services = grpc.protos_and_services("tomoseg/v1/blobs.proto")
jobs, job_services = grpc.protos_and_services("tomoseg/v1/jobs.proto")
Job = grpc.protos("tomoseg/v1/job.proto").Job


def get_job(server, job_id):
    return job_services.JobsStub(server.channel).GetJob(jobs.GetJobRequest(id=job_id))


def list_jobs(server):
    return job_services.JobsStub(server.channel).ListJobs(jobs.ListJobsRequest()).jobs


def is_segmenting(job):
    return job.state == Job.STATE_RUNNING and job.stage == Job.STAGE_SEGMENT and job.progress > 0
