"""The DICOM gateway against real peers. tests/server/pacs has the bookkeeping, without waits."""

import contextlib
import os
import re
import signal
import socket
import ssl
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import drawn_ct
import grpc
import numpy as np
import peers
import pydicom
import pytest
from api import Job, blob_services, blobs, get_job, job_services, jobs, list_jobs
from drawn_ct import PATIENT_ID, PATIENT_NAME, series
from harness import BIN, DATA, eventually, needs_data, processes_of, refusal, tomoseg
from peers import HOST, dcmtk, send, send_file
from pydicom import uid
from pynetdicom.sop_class import Verification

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


@pytest.fixture
def reserve():
    with contextlib.ExitStack() as stack:
        yield lambda: stack.enter_context(peers.reserved_port())


@pytest.fixture
def site(reserve, start_server):
    """Whatever a test does, it must leave no patient's name or id in the log or the metrics."""
    site = Site(start_server, reserve(), reserve())
    yield site
    if site.server:
        site.check_privacy()


@pytest.fixture
def archive(site):
    archive = peers.Archive(site.pacs_port, site.port)
    archive.start()
    yield archive
    archive.stop()


@pytest.fixture
def start_orthanc(site, reserve, tmp_path):
    with contextlib.ExitStack() as stack:

        def start(lua=""):
            orthanc = peers.Orthanc(tmp_path, site.pacs_port, reserve(), site.port, lua)
            stack.callback(orthanc.stop)
            for port in (orthanc.port, orthanc.http_port):
                assert peers.listening_addresses(port) == {"0100007F"}
            return orthanc

        yield start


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


@pytest.mark.parametrize("scan", ["drawn", pytest.param("chest_ct", marks=needs_data)])
def test_orthanc_forwards_a_ct_and_gets_its_vertebrae_back(site, start_orthanc, scan):
    if scan == "drawn":
        folder, syntax, vertebrae = drawn_ct.save(series(68), Path("ct")), "-xe", range(4, 5)
    else:
        folder, syntax, vertebrae = DATA / "dicom/chest_ct/in", "-xt", range(12, 17)
    ct = [pydicom.dcmread(path, stop_before_pixels=True) for path in folder.iterdir()]
    site.secrets.append(ct[0].PatientID)
    site.start(quiet=2)
    orthanc = start_orthanc(FORWARD)
    storescu(orthanc.port, "PACS", folder, syntax)

    job = site.await_delivery(len(ct))
    results = {
        each.sop_class_uid: orthanc.find(SOPInstanceUID=each.sop_instance_uid)[0]
        for each in job.report.dicom_objects
    }
    assert list(results) == [SEG, REPORT, PICTURE]
    for result in results.values():
        assert result.StudyInstanceUID == ct[0].StudyInstanceUID
        assert result.PatientID == ct[0].PatientID
    seg = results[SEG]
    assert len(seg.SegmentSequence) == len(job.report.vertebrae) in vertebrae
    assert seg.pixel_array.sum() == sum(label.voxels for label in job.report.labels)
    (source,) = seg.ReferencedSeriesSequence
    assert source.SeriesInstanceUID == ct[0].SeriesInstanceUID
    assert {each.ReferencedSOPInstanceUID for each in source.ReferencedInstanceSequence} <= set(
        uids(ct)
    )

    eventually(lambda: site.count("instances", "ignored") >= 3)
    assert {each.pacs.series_uid for each in list_jobs(site.server)} == {ct[0].SeriesInstanceUID}


@pytest.mark.parametrize("way", ["get", "move"])
def test_a_series_is_fetched_from_orthanc_and_its_results_go_back(site, start_orthanc, way):
    ct = series()
    site.start(peer=f'fetch = "{way}"\nmay-push = false')
    orthanc = start_orthanc()
    storescu(orthanc.port, "PACS", drawn_ct.save(ct, Path("ct")))

    job = site.fetch(ct[0].SeriesInstanceUID, request_id="once")
    assert job.stage == Job.STAGE_FETCH
    assert site.await_delivery(len(ct)).id == job.id
    assert len(orthanc.find(StudyInstanceUID=ct[0].StudyInstanceUID)) == len(ct) + 3
    assert site.fetch(ct[0].SeriesInstanceUID, request_id="once").id == job.id
    assert site.finish(site.fetch("1.2.3")).error.code == Code.NOT_FOUND.value[0]


@pytest.mark.parametrize("way", ["get", "move"])
def test_a_fetch_yields_the_whole_series_or_fails(site, archive, way):
    archive.holdings = ct = series()
    site.start(peer=f'fetch = "{way}"')

    def inspect():
        study = {"study_uid": ct[0].StudyInstanceUID, "keep_results": True}
        return site.finish(site.fetch(ct[0].SeriesInstanceUID, "inspect", **study))

    job = inspect()
    assert job.report.series[0].frames == len(ct) and job.study.accession_number == "A-1"
    assert not job.pacs.HasField("delivery")

    archive.retrieve = lambda instances: [(0xFF00, instances[0]), (0xA702, None)]
    assert "and 1 came" in inspect().error.message
    archive.stop()
    assert re.match("cannot fetch from main: .*refused", inspect().error.message)
    assert len(list_jobs(site.server)) == 3 and not archive.received


def test_a_fetch_survives_a_restart_and_can_be_cancelled(site, archive):
    archive.holdings = ct = series()
    halfway, go_on = threading.Semaphore(0), threading.Event()

    def stall(instances):
        for index, instance in enumerate(instances):
            if index == len(ct) // 2:
                halfway.release()
                go_on.wait(300)
            yield 0xFF00, instance

    archive.retrieve = stall
    site.start()
    try:
        job = site.fetch(ct[0].SeriesInstanceUID)
        assert halfway.acquire(timeout=60)
        tomoseg("jobs", "cancel", job.id)
        site.await_job(lambda job: job.pacs.delivery.state == Delivery.STATE_WITHDRAWN)
        eventually(lambda: not list((site.server.data / "blobs").iterdir()))

        job = site.fetch(ct[0].SeriesInstanceUID)
        assert halfway.acquire(timeout=60)
        site.start()
    finally:
        go_on.set()
    assert site.await_delivery(len(ct)).id == job.id


@pytest.mark.parametrize("way", ["get", "move"])
def test_a_series_that_is_pushed_while_it_is_fetched_is_whole_both_times(site, archive, way):
    archive.holdings = ct = series()

    def push_first(instances):
        send(site.port, instances)
        return [(0xFF00, instance) for instance in instances]

    archive.retrieve = push_first
    settings = {"peer": f'fetch = "{way}"'}
    site.start(**settings, quiet=NEVER)
    job = site.finish(site.fetch(ct[0].SeriesInstanceUID, "inspect", keep_results=True))
    assert job.report.series[0].frames == len(ct)
    site.start(**settings)
    site.await_delivery(len(ct))


def test_a_request_names_a_peer_and_one_series(site, archive):
    site.start()
    for request, code in [
        ({"peer": f"{HOST}:{archive.port}"}, Code.NOT_FOUND),
        ({"series_uid": "1.2.*"}, Code.INVALID_ARGUMENT),
        ({"study_uid": "1.2\\1.3"}, Code.INVALID_ARGUMENT),
        ({"kind": "inspect"}, Code.INVALID_ARGUMENT),
        ({"kind": "example", "keep_results": True}, Code.INVALID_ARGUMENT),
    ]:
        with pytest.raises(grpc.RpcError) as raised:
            site.fetch(**{"series_uid": "1.2.3", **request})
        assert raised.value.code() == code
    assert not list_jobs(site.server)


def test_only_listed_callers_are_served(site):
    others = f"""
        [pacs.peers.elsewhere]
        ae-title = "CT2"
        host = "127.0.0.2"
        results-to = "main"
        [pacs.peers.mover]
        ae-title = "MOVER"
        host = "{HOST}"
        port = {site.pacs_port}
        fetch = "move"
        may-push = false"""
    site.start(peer=others)

    def echo(calling="PACS", called="TOMOSEG"):
        return dcmtk("echoscu", "-aet", calling, "-aec", called, HOST, site.port)

    assert echo().returncode == 0
    assert "Calling AE Title Not Recognized" in echo(calling="CT2").stderr
    assert "Called AE Title Not Recognized" in echo(called="OTHER").stderr
    assert send(site.port, series()[:1], calling="MOVER") == {0x0124}
    eventually(lambda: site.count("callers", "rejected") == 2)

    site.start(peer='calls-from = ["127.1.0.0/16"]')
    assert echo().returncode != 0
    assert "no peer may call from there" in site.server.log.read_text()


def test_tls_in_both_directions(site, archive):
    ours = peers.make_certificates(Path("tls"), ["tomoseg", "pacs"])
    theirs = peers.make_certificates(Path("other"), ["pacs"])

    def context(protocol, folder):
        context = ssl.SSLContext(protocol)
        context.load_verify_locations(ours / "authority.pem")
        context.load_cert_chain(folder / "pacs.pem", folder / "pacs.key")
        context.verify_mode = ssl.CERT_REQUIRED
        return context

    archive.stop()
    archive.start(tls=context(ssl.PROTOCOL_TLS_SERVER, ours))
    files = "[pacs.tls]\nauthorities = 'tls/authority.pem'\ncertificate = 'tls/tomoseg.pem'\n"
    tls = files + "key = 'tls/tomoseg.key'"
    site.start(pacs=tls, peer='tls-name = "pacs.example"')
    assert dcmtk("echoscu", "-aet", "PACS", "-aec", "TOMOSEG", HOST, site.port).returncode != 0
    for folder in (theirs, ours):
        options = {"tls_args": (context(ssl.PROTOCOL_TLS_CLIENT, folder), HOST)}
        association = peers.associate(site.port, [(Verification,)], **options)
        assert association.is_established == (folder == ours)
        association.release()

    ct = series()
    identity = ["+tls", ours / "pacs.key", ours / "pacs.pem", "+cf", ours / "authority.pem"]
    storescu(site.port, "TOMOSEG", drawn_ct.save(ct, Path("ct")), *identity)
    assert "certificate" in site.await_job(lambda job: job.pacs.delivery.error).pacs.delivery.error
    assert not archive.received
    site.start(pacs=tls)
    site.await_delivery(len(ct))

    site.configure(pacs=files + "key = 'tls/pacs.key'")
    command = [BIN / "tomoseg-server", "--config", "server.toml"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
    assert result.returncode == 2 and "pacs.key must hold the certificate's key" in result.stderr


def test_a_late_instance_replaces_the_result_and_a_resend_changes_nothing(site, archive):
    ct = series()
    site.push(ct[:-1])
    partial = site.await_delivery(len(ct) - 1)
    old = list(archive.await_objects(3))

    assert send(site.port, ct[:-1]) == {0}
    eventually(lambda: site.count("instances", "resent") == len(ct) - 1)
    assert site.server.metrics()["tomoseg_pacs_series_arriving"] == 0

    assert send(site.port, ct[-1:]) == {0}
    assert site.await_delivery(len(ct)).pacs.replaces_job == partial.id
    for before, after in zip(old, archive.await_objects(6)[3:], strict=True):
        assert before.SeriesInstanceUID in related_series(after)
        assert "replaces" in after.SeriesDescription
    assert len(list_jobs(site.server)) == 2


def test_a_resend_in_any_lossless_syntax_is_known_and_a_changed_image_is_not(site):
    instance = series()[0]
    (original,) = drawn_ct.save([instance], Path("ct")).iterdir()
    site.start(quiet=NEVER)
    assert send_file(site.port, original) == 0
    recodings = [("dcmconv", option) for option in ("+ti", "+tb", "+td")]
    recodings += [("dcmcrle", "-q"), ("dcmcjpeg", "+e1"), ("dcmcjpeg", "+el"), ("dcmcjpls", "+el")]
    for tool, option in recodings:
        assert dcmtk(tool, option, original, "recoded.dcm").returncode == 0
        recoded = Path("recoded.dcm").read_bytes()
        Path("recoded.dcm").write_bytes(recoded + bytes(len(recoded) % 2))  # As PS3.5 A.5 asks.
        assert send_file(site.port, "recoded.dcm") == 0
    for change in [{"PatientID": "corrected"}, {"PixelData": bytes(len(instance.PixelData))}]:
        instance.update(change)
        assert send(site.port, [instance]) == {0}
    eventually(lambda: site.count("instances", "stored") == 3)
    assert site.count("instances", "resent") == len(recodings)


def test_a_refused_series_yields_a_notice_until_it_is_mended(site, archive):
    ct = series()
    site.push(ct[:10] + ct[11:])
    job = site.await_job(is_delivered)
    (notice,) = archive.await_objects(1)
    assert job.error.code == Code.INVALID_ARGUMENT.value[0]
    assert notice.SOPClassUID == PICTURE and notice.StudyInstanceUID == ct[0].StudyInstanceUID
    assert job.error.message in notice.ImageComments

    assert send(site.port, [notice, ct[10]]) == {0}
    site.await_delivery(len(ct))
    assert notice.SeriesInstanceUID in related_series(archive.await_objects(4)[1])
    assert site.count("instances", "ignored") == 1


def test_delivery_waits_out_a_pacs_that_is_down_and_makes_no_duplicates(site, archive):
    archive.stop()
    site.push(series())
    job = site.await_job(lambda job: job.pacs.delivery.tries >= 3)
    assert job.state == Job.STATE_SUCCEEDED and job.pacs.delivery.state == Delivery.STATE_PENDING
    assert "refused" in job.pacs.delivery.error and job.pacs.delivery.HasField("next_try_time")
    assert "retrying" in tomoseg("jobs", "list").stdout
    pending = 'tomoseg_pacs_deliveries{peer="main",state="pending"}'
    assert site.server.metrics()[pending] == 1 and site.count("delivery_tries", "failed") >= 2

    def lose_the_report_once(instance):
        status = pydicom.Dataset()
        status.Status = 0xA700 if len(archive.received) == 2 else 0
        status.ErrorComment = f"no room for {instance.PatientID}"
        return status

    site.start()
    archive.answer = lose_the_report_once
    archive.start()
    assert site.await_job(is_delivered).id == job.id
    seg, report, picture = (each.sop_instance_uid for each in job.report.dicom_objects)
    assert uids(archive.received) == [seg, report, picture, report]
    assert site.server.metrics()[pending] == 0


def test_a_pacs_without_seg_gets_the_rest_and_all_expires_in_the_end(site, archive):
    archive.stop()
    archive.start(classes=[PICTURE])
    site.push(series())
    job = site.await_job(lambda job: job.pacs.delivery.tries >= 2)
    assert "does not accept SegmentationStorage" in job.pacs.delivery.error
    assert [each.SOPClassUID for each in archive.received] == [PICTURE]

    site.start(pacs="retry-days = 1e-9")
    site.await_job(lambda job: job.pacs.delivery.state == Delivery.STATE_FAILED)
    assert site.server.metrics()['tomoseg_pacs_deliveries{peer="main",state="failed"}'] == 1
    site.start(pacs="keep-days = 1e-9")
    eventually(lambda: not list_jobs(site.server))
    assert not list((site.server.data / "blobs").iterdir())


def test_a_restart_in_the_middle_of_a_series_loses_nothing(site, archive):
    ct = series()
    site.start(quiet=NEVER)
    association = peers.associate(site.port, [(uid.CTImageStorage,)])
    assert {association.send_c_store(instance).Status for instance in ct[:12]} == {0}
    site.push(ct[12:])
    association.abort()
    site.await_delivery(len(ct))
    assert len(list_jobs(site.server)) == 1


def test_ten_series_at_once_all_arrive_whole(site, archive):
    scans = [series(AccessionNumber=f"A-{n}") for n in range(10)]
    for n, ct in enumerate(scans):
        for instance in ct:
            instance.RescaleIntercept = n
    folders = [drawn_ct.save(ct, Path(f"ct{n}")) for n, ct in enumerate(scans)]
    site.start(quiet=NEVER)
    with ThreadPoolExecutor(len(folders)) as pool:
        list(pool.map(lambda folder: storescu(site.port, "TOMOSEG", folder), folders))
    site.start()
    for count in range(1, len(scans) + 1):
        eventually(lambda count=count: sum(map(is_delivered, list_jobs(site.server))) >= count)

    held = {
        each.SOPInstanceUID: each for each in map(pydicom.dcmread, site.server.data.glob("blobs/*"))
    }
    stub = job_services.JobsStub(site.server.channel)
    for ct in scans:
        assert all(held[each.SOPInstanceUID] == each for each in ct)
        (job,) = stub.ListJobs(jobs.ListJobsRequest(study_uid=ct[0].StudyInstanceUID)).jobs
        assert get_job(site.server, job.id).report.image.size[2] == len(ct)
        assert job.study.accession_number == ct[0].AccessionNumber
    studies = [each.StudyInstanceUID for each in archive.await_objects(3 * len(scans))]
    assert sorted(studies) == sorted(3 * [ct[0].StudyInstanceUID for ct in scans])

    for option, value in [("--accession", "A-9"), ("--study", scans[9][0].StudyInstanceUID)]:
        (row,) = tomoseg("jobs", "list", option, value).stdout.splitlines()[1:]
        assert row.startswith(job.id) and "delivered" in row
    assert len(tomoseg("jobs", "list", "--accession", "A-%").stdout.splitlines()) == 1


def test_an_uploaded_series_is_found_by_its_study_even_if_it_is_refused(server):
    folder = drawn_ct.save(series(Modality="MR"), Path("mr"))
    assert "is MR" in refusal("vertebrae", folder, "-o", "l.nii")
    assert "failed" in tomoseg("jobs", "list", "--accession", "A-1").stdout


def test_rules_choose_the_series(site, archive):
    chosen = series(SpecificCharacterSet="ISO_IR 100", SeriesDescription="RÜCKEN [bone] 2.0")
    others = [
        series(SeriesDescription=f"Head of {PATIENT_NAME}"),
        series(SeriesDescription="rücken [bone]", SpecificCharacterSet="ISO_IR 192")[:5],
        series(SeriesDescription="Spine", SliceThickness=5),
        series(SeriesDescription="Spine", Modality="MR")[:1],
        series(SeriesDescription="Spine", ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"])[:1],
    ]
    rule = '[[pacs.rules]]\ndescription = ["rücken [bone]*", "*spine*"]\nmax-thickness-mm = 3'
    site.push([instance for ct in [*others, chosen] for instance in ct], peer=rule)
    assert site.await_delivery(len(chosen)).pacs.series_uid == chosen[0].SeriesInstanceUID
    assert len(list_jobs(site.server)) == 1 and site.count("series", "ignored") == 3
    unmet = re.findall(r"does not meet (\S+) of rule 1", site.server.log.read_text())
    assert unmet == ["description", "min-slices", "max-thickness-mm"]


def test_a_nearly_full_disk_refuses_new_data_and_no_partial_result_is_sent(site, archive):
    archive.holdings = ct = series()
    full = 'min-free = "1000PB"'
    site.start(quiet=NEVER)
    assert send(site.port, ct[:-1]) == {0}
    site.start(top=full, quiet=NEVER)
    assert send(site.port, ct[-1:]) == {0xA700}
    with pytest.raises(grpc.RpcError) as raised:
        upload = blobs.UploadBlobRequest(blob={"digest": "0" * 64, "size": 1}, data=b"x")
        blob_services.BlobsStub(site.server.channel).UploadBlob(iter([upload]))
    assert (
        raised.value.code() == Code.RESOURCE_EXHAUSTED and "nearly full" in raised.value.details()
    )
    fetched = site.finish(site.fetch(ct[0].SeriesInstanceUID))
    assert fetched.error.code == Code.RESOURCE_EXHAUSTED.value[0]

    site.start(top=full)
    site.await_job(is_delivered)
    assert "nearly full" in archive.await_objects(1)[0].ImageComments
    site.start()
    assert send(site.port, ct[-1:]) == {0}
    site.await_delivery(len(ct))


def test_bad_data_is_refused_and_the_api_outlives_the_gateway(site):
    ct = series()
    server = site.start(top='max-file-size = "2MB"', quiet=NEVER)
    del ct[0].SeriesInstanceUID
    assert send(site.port, ct[:1]) == {0xA900}
    ct[1].set_pixel_data(np.zeros((1500, 1500), np.int16), "MONOCHROME2", 16)
    assert send(site.port, ct[1:2]) == {0xA700}

    (path,) = drawn_ct.save(ct[2:3], Path("cut")).iterdir()
    path.write_bytes(path.read_bytes()[:-1000])
    assert send_file(site.port, path) == 0xC000
    assert not list((server.data / "uploads").iterdir())

    with socket.create_connection((HOST, site.port)) as silent:
        with socket.create_connection((HOST, site.port)) as confused:
            confused.sendall(f"GET /{PATIENT_ID} HTTP/1.0\r\n\r\n".encode())
        assert send(site.port, ct[3:4]) == {0}
        silent.close()
    assert server.metrics()["tomoseg_worker_restarts_total"] == 0

    (gateway,) = processes_of(server.data, "--max-file-size=2000000")
    os.kill(gateway, signal.SIGKILL)
    eventually(lambda: server.metrics()["tomoseg_worker_restarts_total"] == 1)
    assert not list_jobs(server)
    assert send(site.port, ct[4:5]) == {0}


def test_the_gateway_is_off_until_configured(server):
    assert "DICOM" not in server.log.read_text()
    with pytest.raises(grpc.RpcError) as raised:
        spec = {"vertebrae": {}, "pacs": {"peer": "main", "series_uid": "1.2"}}
        job_services.JobsStub(server.channel).CreateJob(jobs.CreateJobRequest(spec=spec))
    assert raised.value.code() == Code.NOT_FOUND
