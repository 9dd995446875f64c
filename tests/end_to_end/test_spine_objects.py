"""The SEG, the structured report and the picture of a vertebrae job."""

import json
import shutil
from pathlib import Path

import grpc
import highdicom as hd
import nibabel as nib
import numpy as np
import pytest
from api import job_services, jobs
from dicom_peers import check_seg, load, make_series, needs_dciodvfy, save, validated
from harness import DATA, needs_data, read, refusal, tomoseg
from pydicom.sr.codedict import codes

pytestmark = [pytest.mark.usefixtures("server"), needs_dciodvfy]

ALL = ["-o", "seg.dcm", "--measurements", "sr.dcm", "--picture", "sc.dcm"]
HEIGHTS = (110, 70, 30)


def trunk(bones_hu=()):
    """Soft tissue in air, in voxels of 1 x 1 x 2 mm, with a ball of bone at each of HEIGHTS."""
    z, y, x = np.indices((70, 64, 63))
    hu = np.where(np.hypot(x - 32, y - 32) < 30, 30, -1000)
    for height, value in zip(HEIGHTS, bones_hu, strict=False):
        hu[(x - 32) ** 2 + (y - 32) ** 2 + (2 * z - height) ** 2 < 15**2] = value
    hu = hu + np.random.default_rng(0).normal(0, 15, hu.shape)
    return make_series(hu.astype(np.int16), spacing=(1, 1))


def boxes(*levels):
    listed = [
        {"centre_mm": [22, 52, 100 + height], "size_mm": [40] * 3, "level": level}
        for height, level in zip(HEIGHTS, levels, strict=False)
    ]
    Path("b.json").write_text(json.dumps(listed))
    return ["--boxes", "b.json"]


def check_measurements(seg, vertebrae):
    validated("sr.dcm")
    groups = hd.sr.srread("sr.dcm").content.get_volumetric_roi_measurement_groups()
    for group, segment, vertebra in zip(groups, seg.SegmentSequence, vertebrae, strict=True):
        assert group.tracking_uid == segment.TrackingUID
        assert group.tracking_identifier == segment.TrackingID
        assert group.finding_type.value == segment.SegmentedPropertyTypeCodeSequence[0].CodeValue
        (reference,) = hd.sr.utils.find_content_items(group[0], codes.DCM.ReferencedSegment)
        assert reference.referenced_sop_instance_uid == seg.SOPInstanceUID
        assert reference.referenced_segment_numbers == [segment.SegmentNumber]
        (volume,) = group.get_measurements(codes.SCT.Volume)
        assert volume.value == pytest.approx(vertebra["volume_mm3"], abs=0.051)
        assert volume.unit == codes.UCUM.CubicMillimeter
        marrow = [item.value for item in group.get_measurements(codes.DCM.AttenuationCoefficient)]
        expected = [vertebra["marrow_hu"]] if "marrow_hu" in vertebra else []
        assert marrow == pytest.approx(expected, abs=0.051)
    return groups


def rows_of_colour(picture, segment):
    lab = hd.color.CIELabColor.from_dicom_value(segment.RecommendedDisplayCIELabValue)
    return np.nonzero((abs(picture - np.array(lab.to_rgb())) <= 1).all(axis=-1))[0]


def test_names_doubts_measurements_and_picture():
    instances = trunk(bones_hu=[400, 1500, 600])
    inputs = ["vertebrae", save(instances), *boxes("T12", "L1", "")]
    tomoseg(*inputs, "-o", "l.nii")
    tomoseg(*inputs, *ALL, "--report", "r.json")
    seg = check_seg("seg.dcm", nib.load("l.nii"), instances, [19, 20, 101])
    segments = seg.SegmentSequence
    names = ["T12 (doubtful)", "L1 (doubtful)", "vertebra 101 (level unknown, doubtful)"]
    assert [segment.SegmentLabel for segment in segments] == names
    assert "metal or cement" in segments[1].SegmentDescription
    assert [
        hd.sr.CodedConcept.from_dataset(s.SegmentedPropertyTypeCodeSequence[0]) for s in segments
    ] == [
        codes.SCT.T12Vertebra,
        codes.SCT.L1Vertebra,
        codes.SCT.Vertebra,
    ]

    groups = check_measurements(seg, json.loads(Path("r.json").read_text())["vertebrae"])
    volume, marrow = groups[2].get_measurements()
    assert volume.value == 2 * np.count_nonzero(read("l.nii") == 101)
    assert marrow.value == pytest.approx(600, abs=3)

    capture = validated("sc.dcm")
    assert capture.StudyInstanceUID == seg.StudyInstanceUID
    middles = [np.median(rows_of_colour(capture.pixel_array, segment)) for segment in segments]
    assert middles[0] < middles[1] < middles[2]  # The head is up.
    assert np.diff(middles) == pytest.approx(np.diff(middles).mean(), rel=0.1)


def test_a_scan_with_no_spine_gives_valid_objects_that_say_so():
    tomoseg("vertebrae", save(trunk()), *ALL)
    (segment,) = validated("seg.dcm").SegmentSequence
    assert segment.SegmentLabel == "No vertebra was found"
    assert not hd.seg.segread("seg.dcm").pixel_array.any()
    texts = [e.value for e in validated("sr.dcm").iterall() if e.keyword == "TextValue"]
    assert "No vertebra was found in the scan." in texts
    assert hd.sr.srread("sr.dcm").content.get_volumetric_roi_measurement_groups() == []
    validated("sc.dcm")


def test_a_detached_job_can_be_fetched_either_way():
    instances = trunk(bones_hu=[600])
    inputs = ["vertebrae", save(instances), *boxes("L2")]
    for options in ([], ["-o", "any.dcm"]):
        job = tomoseg(*inputs, "--detach", *options).stdout.strip()
        tomoseg("jobs", "fetch", job, "-o", "l.nii")
        assert read("l.nii").shape == (63, 64, 70)
        tomoseg("jobs", "fetch", job, *ALL)
        seg = check_seg("seg.dcm", nib.load("l.nii"), instances, [21])
        assert seg.SegmentSequence[0].SegmentLabel == "L2"
        first = Path("seg.dcm").read_bytes()
        tomoseg("jobs", "fetch", job, "-o", "seg.dcm")
        assert Path("seg.dcm").read_bytes() == first  # With the same UIDs.

    tomoseg("convert", "ct", "ct.nii")
    job = tomoseg("vertebrae", "ct.nii", *boxes("L2"), "--detach").stdout.strip()
    assert "wrote no SEG" in refusal("jobs", "fetch", job, "-o", "none.dcm")


def test_what_the_objects_need_is_checked_first():
    series = save(trunk())
    assert "as .dcm" in refusal("vertebrae", series, "-o", "l.nii", "--measurements", "sr.dcm")
    tomoseg("convert", series, "ct.nii")
    assert "not a DICOM series" in refusal("vertebrae", "ct.nii", "-o", "l.nii", "--picture", "p")


def test_a_result_names_the_one_that_it_replaces(server):
    data = Path(shutil.make_archive("ct", "zip", save(trunk(bones_hu=[600])))).read_bytes()

    def run(replaces):
        spec = {
            "format": "FORMAT_DICOM",
            "vertebrae": {"boxes": [{"centre_mm": [22, 52, 210], "size_mm": [40] * 3}]},
            "dicom_results": {"measurements": True, "picture": True, "replaces": replaces},
        }
        requests = [
            jobs.RunRequest(spec=spec),
            jobs.RunRequest(chunk={"role": "image", "data": data}),
        ]
        files = {}
        for reply in job_services.JobsStub(server.channel).Run(iter(requests)):
            if reply.HasField("job"):
                objects = reply.job.report.dicom_objects
            else:
                files[reply.chunk.role] = files.get(reply.chunk.role, b"") + reply.chunk.data
        for role, content in files.items():
            Path(role).write_bytes(content)
        return objects, {role: validated(role) for role in files}

    earlier, old = run([])
    assert old["labels"].SegmentSequence[0].SegmentLabel == "vertebra 101 (level unknown)"
    _, new = run(earlier)
    assert [new[role].SeriesNumber for role in ("labels", "measurements", "picture")] == [
        3011,
        3012,
        3013,
    ]
    assert all("replaces series 3001-3003" in one.SeriesDescription for one in new.values())
    for role in ("labels", "picture"):
        replaced = [
            item.SeriesInstanceUID
            for item in new[role].RelatedSeriesSequence
            if item.PurposeOfReferenceCodeSequence
        ]
        assert sorted(replaced) == sorted(one.SeriesInstanceUID for one in old.values())
    (study,) = new["measurements"].PredecessorDocumentsSequence
    (report,) = study.ReferencedSeriesSequence[0].ReferencedSOPSequence
    assert report.ReferencedSOPInstanceUID == old["measurements"].SOPInstanceUID

    earlier[0].series_uid = "1.2\\3"
    with pytest.raises(grpc.RpcError) as failure:
        run(earlier)
    assert failure.value.code() == grpc.StatusCode.INVALID_ARGUMENT


@needs_data
def test_a_real_chest():
    series = DATA / "dicom/chest_ct/in"
    job = tomoseg("vertebrae", series, "--detach").stdout.strip()
    tomoseg("jobs", "fetch", job, "-o", "l.nii", "--report", "r.json")
    tomoseg("jobs", "fetch", job, *ALL)
    vertebrae = json.loads(Path("r.json").read_text())["vertebrae"]
    assert len(vertebrae) >= 10
    seg = validated("seg.dcm")
    check_measurements(seg, vertebrae)
    picture = validated("sc.dcm").pixel_array
    assert all(len(rows_of_colour(picture, segment)) > 100 for segment in seg.SegmentSequence)

    instances = sorted(load(series), key=lambda instance: instance.ImagePositionPatient[2])
    assert seg.FrameOfReferenceUID == instances[0].FrameOfReferenceUID
    numbers = hd.seg.segread("seg.dcm").get_pixels_by_source_instance(
        [instance.SOPInstanceUID for instance in instances],
        combine_segments=True,
        assert_missing_frames_are_empty=True,
    )
    values = np.array([0] + [vertebra["label"] for vertebra in vertebrae], np.uint8)
    assert np.array_equal(values[numbers], read("l.nii").T)
