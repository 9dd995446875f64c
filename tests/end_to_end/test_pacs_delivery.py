"""Results and notices on their way to a PACS."""

from pathlib import Path

import drawn_ct
import pydicom
import pytest
from api import Job, list_jobs
from drawn_ct import series
from harness import DATA, eventually, needs_data, tomoseg
from pacs_site import (
    FORWARD,
    PICTURE,
    REPORT,
    SEG,
    Code,
    Delivery,
    is_delivered,
    related_series,
    storescu,
    uids,
)
from peers import send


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
