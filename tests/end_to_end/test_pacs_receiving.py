"""Series that peers send. tests/server/pacs has the bookkeeping, without waits."""

import os
import re
import signal
import socket
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import drawn_ct
import grpc
import numpy as np
import peers
import pydicom
import pytest
from api import blob_services, blobs, get_job, job_services, jobs, list_jobs
from drawn_ct import PATIENT_ID, PATIENT_NAME, series
from harness import BIN, eventually, processes_of, refusal, tomoseg
from pacs_site import NEVER, Code, is_delivered, storescu
from peers import HOST, dcmtk, send, send_file
from pydicom import uid
from pynetdicom.sop_class import Verification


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
