"""The Python client's jobs: files, detaching, broken connections and Ctrl-C."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import drawn_ct
import numpy as np
import pydicom
import pytest
from harness import BIN, CuttingProxy, eventually, processes_of, read, tomoseg
from peers import reserved_port
from phantoms import image_of, slices_of, two_balls
from PIL import Image
from tomoseg import Cancelled, Client, InputWarning, NotFound, Refused, Unreachable

TRUTH = two_balls().T
IMAGE = image_of(TRUTH)
SEEDS = slices_of(TRUTH.T, 14, 20, 26).T
QUICK = {"method": "walks", "walks": 1, "steps": 30}
ENDLESS = {"method": "walks", "walks": 10_000, "steps": 100_000}


def test_a_job_is_fetched_by_another_client_or_the_command_and_deleted(client):
    job = client.submit.seeded(IMAGE, SEEDS, **QUICK)
    with Client(client.address) as other:
        labels = other.job(job.id, "xyz").result().labels
        assert other.jobs()[0].id == job.id
    np.testing.assert_array_equal(labels.T, job.result())
    tomoseg("jobs", "fetch", job.id, "-o", "labels.nii", "--server", client.address)
    np.testing.assert_array_equal(read("labels.nii"), labels)

    result = job.result()
    job.delete()
    with pytest.raises(NotFound):
        job.status()
    result.save("kept.nii")
    np.testing.assert_array_equal(read("kept.nii"), labels)


def test_a_job_of_the_command_is_fetched_as_an_array(client, example):
    options = ["--method=walks", "--walks=1", "--steps=30", "--server", client.address]
    job_id = tomoseg("seeded", *example.inputs, "--detach", *options).stdout.strip()
    result = client.job(job_id).result()
    result.save("labels.nii.gz")
    result.save("preview.png", "preview")
    assert Image.open("preview.png").format == "PNG"
    np.testing.assert_array_equal(result.labels.T, read("labels.nii.gz"))


def test_a_correction_is_a_new_job_on_the_edited_seeds(client):
    seeds = SEEDS.copy()
    seeds[20][seeds[20] == 2] = 0
    with pytest.warns(InputWarning, match="label 2"):
        first = client.seeded(IMAGE, seeds, **QUICK)
    corrected = client.correct(first, SEEDS)
    assert corrected.report.correction.seeds_relabelled > 0
    np.testing.assert_array_equal(corrected, client.seeded(IMAGE, SEEDS, **QUICK))


def test_dicom_in_a_folder_or_a_zip_becomes_a_seg(client):
    instances = drawn_ct.series()
    folder = drawn_ct.save(instances, Path("ct"))
    (series,) = client.inspect(shutil.make_archive("ct", "zip", folder)).series
    assert series.uid == instances[0].SeriesInstanceUID

    box = {"centre_mm": [0, 15, 17], "size_mm": [90, 90, 34], "level": "L1"}
    result = client.vertebrae(folder, boxes=[box])
    assert [vertebra.name for vertebra in result.report.vertebrae] == ["L1"]
    for name in ("as_found.dcm", "edited.dcm"):
        result.save(name)
        assert pydicom.dcmread(name).pixel_array.sum() == np.count_nonzero(result) > 0
        result.labels[:8] = 0
    direct = client.vertebrae(folder, boxes=[box], output="direct.dcm")
    assert np.count_nonzero(direct) == pydicom.dcmread("as_found.dcm").pixel_array.sum()
    np.testing.assert_array_equal(direct.labels[8:], result.labels[8:])
    assert client.jobs(study=instances[0].StudyInstanceUID)[0].id == direct.id


def test_a_folder_of_slices_replaces_only_earlier_slices(client):
    Path("out").mkdir()
    for name in ("slice_0099.png", "notes.txt"):
        Path("out", name).touch()
    result = client.seeded(IMAGE, SEEDS, output="out", slices="png", **QUICK)
    slices = [np.asarray(Image.open(path)) for path in sorted(Path("out").glob("*.png"))]
    np.testing.assert_array_equal(slices, result.labels)
    assert len(list(Path("out").iterdir())) == len(IMAGE) + 1


def test_refusals_name_the_file_or_the_option(client, example):
    Path("cut.nii.gz").write_bytes(example.seeds.read_bytes()[:500])
    for arguments, options, cause in [
        ((example.image, "cut.nii.gz"), {}, "^cut.nii.gz: "),
        ((example.image, "absent.tif"), {}, "^absent.tif: No such file"),
        ((example.image, ""), {}, "a path is empty"),
        (example.inputs, {"output": example.seeds}, "it is an input"),
        (example.inputs, {"output": "labels.jpg"}, "the ending chooses the format"),
        (example.inputs, {"output": "nowhere/labels.nii"}, "its folder does not exist"),
        (example.inputs, {"method": "best"}, "method='best': choose from 'auto', 'walks'"),
        (example.inputs, {"walks": -1}, "walks=-1"),
        (example.inputs, {"only": []}, "names no label"),
        (example.inputs, {"time_point": 3}, "`time_point` 3 is past"),
    ]:
        with pytest.raises(Refused, match=cause):
            client.seeded(*arguments, **options)
    with pytest.raises(TypeError, match="smoth"):
        client.seeded(*example.inputs, smoth=1)


def test_transfers_go_on_where_they_broke_off(shared_server):
    array = np.random.default_rng().integers(0, 255, (8, 1000, 1000), np.uint8)
    proxy = CuttingProxy(shared_server, 3_000_000)
    seen = []
    with Client(proxy.address, progress=seen.append) as client:
        np.testing.assert_array_equal(client.read(array), array)
    proxy.close()
    assert proxy.connections >= 5
    downloaded = [now.fraction for now in seen if now.activity == "downloading"]
    assert downloaded == sorted(set(downloaded))
    assert downloaded[-1] == 1


def test_the_private_server_is_revived_and_ends_with_its_client(private_store, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(Unreachable, match="TOMOSEG_SERVER"):
        Client()
    monkeypatch.setenv("PATH", str(BIN))

    def kill_once(now):
        if now.activity == "segmenting" and not killed:
            killed.extend(processes_of(private_store, "--private"))
            os.kill(killed[0], signal.SIGKILL)
        elif now.activity == "segmenting" and killed != processes_of(private_store, "--private"):
            raise InterruptedError

    killed = []
    with Client(progress=kill_once) as client:
        with pytest.raises(InterruptedError):
            client.seeded(IMAGE, SEEDS, **ENDLESS)
        (job,) = client.jobs()
        assert job.status() == "cancelled"
        assert job.id in tomoseg("jobs", "list").stdout
    eventually(lambda: not processes_of(private_store))


def test_ctrl_c_cancels_the_job(client, example):
    script = f"""if True:
        import signal, sys, tomoseg
        signal.signal(signal.SIGINT, signal.default_int_handler)
        client = tomoseg.Client(sys.argv[1], progress=lambda now: print(now.activity, flush=True))
        client.seeded(*sys.argv[2:], **{ENDLESS})"""
    command = [sys.executable, "-c", script, client.address, *example.inputs]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as run:
        assert "segmenting\n" in run.stdout
        run.send_signal(signal.SIGINT)
        assert "KeyboardInterrupt" in run.communicate(timeout=60)[1]
    with pytest.raises(Cancelled):
        client.jobs()[0].result()


def test_a_server_that_is_not_there():
    with reserved_port() as port, pytest.raises(Unreachable, match=f"127.0.0.1:{port}"):
        Client(f"127.0.0.1:{port}", patience=0.1).jobs()
