"""A server with a gateway, and what the tests of the gateway share."""

import signal
from pathlib import Path

import grpc
import peers
from api import Job, get_job, job_services, jobs, list_jobs
from drawn_ct import PATIENT_ID, PATIENT_NAME
from harness import eventually, processes_of
from peers import HOST, dcmtk, send

Delivery = grpc.protos("tomoseg/v1/pacs.proto").Delivery
Code = grpc.StatusCode
SEG, REPORT, PICTURE = peers.RESULT_CLASSES
NEVER = 3600
# Each series goes on to tomoseg once it is whole, as in docs/pacs.md. So do the results.
FORWARD = """
function OnStableSeries(id)
  RestApiPost('/modalities/tomoseg/store', id)
end
"""


class Site:
    """A server with a gateway, and the port of its one PACS."""

    def __init__(self, start_server, port, pacs_port):
        self.start_server = start_server
        self.port = port
        self.pacs_port = pacs_port
        self.server = None
        self.secrets = [*PATIENT_NAME.split("^"), PATIENT_ID]

    def configure(self, top="", pacs="", peer="", quiet=0.5):
        Path("server.toml").write_text(
            f'{top}\n[pacs]\nlisten = "{HOST}:{self.port}"\nretry-seconds = 0.1\n'
            f"quiet-seconds = {quiet}\n{pacs}\n"
            f'[pacs.peers.main]\nae-title = "PACS"\nhost = "{HOST}"\n'
            f"port = {self.pacs_port}\n{peer}"
        )

    def start(self, **settings):
        """Starts the server, or kills it and starts it again."""
        self.configure(**settings)
        if self.server:
            self.check_privacy()
            self.server.stop(signal.SIGKILL)
            eventually(lambda: not processes_of(self.server.data))
            self.server.start()
        else:
            self.server = self.start_server("--config", Path("server.toml").resolve())
        return self.server

    def check_privacy(self):
        shown = self.server.log.read_text() + " ".join(self.server.metrics())
        for job in list_jobs(self.server):
            shown += job.error.message + job.pacs.delivery.error
        assert not [secret for secret in self.secrets if secret in shown]

    def count(self, name, outcome):
        return self.server.metrics()[f'tomoseg_pacs_{name}_total{{outcome="{outcome}"}}']

    def await_job(self, condition):
        """The newest job, once it meets the condition."""
        found = eventually(lambda: [job for job in list_jobs(self.server)[:1] if condition(job)])
        return get_job(self.server, found[0].id)

    def await_delivery(self, slices):
        """Of the job for the whole series: on a busy machine, a part may have had one before."""

        def is_whole(job):
            return is_delivered(job) and get_job(self.server, job.id).report.image.size[2:] == [
                slices
            ]

        while not is_whole(job := self.await_job(lambda job: is_whole(job) or is_active(job))):
            self.finish(job)  # This may take longer than `eventually` waits.
        return job

    def push(self, instances, **settings):
        """Starts a server that has the instances, and takes them for complete only afterwards."""
        self.start(**{**settings, "quiet": NEVER})
        assert send(self.port, instances) == {0}
        return self.start(**settings)

    def fetch(self, series_uid, kind="vertebrae", request_id="", **source):
        source = {"peer": "main", "series_uid": series_uid, **source}
        spec = {kind: {}, "pacs": source, "request_id": request_id}
        stub = job_services.JobsStub(self.server.channel)
        return stub.CreateJob(jobs.CreateJobRequest(spec=spec))

    def finish(self, job):
        stub = job_services.JobsStub(self.server.channel)
        return list(stub.WatchJob(jobs.WatchJobRequest(id=job.id), timeout=300))[-1]


def is_active(job):
    return job.state in (Job.STATE_QUEUED, Job.STATE_RUNNING)


def is_delivered(job):
    return job.pacs.delivery.state == Delivery.STATE_DELIVERED


def storescu(port, called, folder, *options):
    result = dcmtk("storescu", "-aet", "PACS", "-aec", called, *options, "+sd", HOST, port, folder)
    assert result.returncode == 0, result.stderr


def uids(instances):
    return [each.SOPInstanceUID for each in instances]


def related_series(instance):
    if instance.SOPClassUID == REPORT:
        references = instance.PredecessorDocumentsSequence[0].ReferencedSeriesSequence
    else:
        references = instance.RelatedSeriesSequence
    return {each.SeriesInstanceUID for each in references}
