"""Series that a job asks a peer for."""

import re
import threading
from pathlib import Path

import drawn_ct
import grpc
import numpy as np
import pytest
from api import Job, list_jobs
from dicom_peers import make_series
from drawn_ct import series
from harness import eventually, tomoseg
from pacs_site import NEVER, Code, Delivery, is_delivered, storescu
from peers import HOST, send
from phantoms import image_of, moving_balls
from tomoseg import Client, Pacs, Volume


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


def test_a_tracked_series_goes_back_as_one_seg(site, archive):
    truth = moving_balls(2).T
    slices = np.concatenate(image_of(truth)).astype(np.int16)
    archive.holdings = cine = make_series(slices, heights=[*range(truth.shape[1])] * 2)
    for index, instance in enumerate(cine):
        instance.TemporalPositionIdentifier = index // truth.shape[1] + 1
    site.start()
    with Client(site.server.address) as client:
        client.track(Pacs("main", cine[0].SeriesInstanceUID), Volume(truth[0], "zyx"), start=0)
    site.await_job(is_delivered)
    (seg,) = archive.received
    frames = seg.PerFrameFunctionalGroupsSequence
    assert {frame.FrameContentSequence[0].TemporalPositionIndex for frame in frames} == {1, 2}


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
