"""Batches: lists as spreadsheets save them, what counts as done, and the table."""

import csv
import signal
import zipfile
from pathlib import Path

import numpy as np
import pytest
from api import Job, is_segmenting, list_jobs
from harness import QUICK, eventually, finish, read, refusal, start, tomoseg, write
from phantoms import image_of, slices_of, two_balls

pytestmark = pytest.mark.usefixtures("server")

TRUTH = two_balls()
HEADER = "image,seeds,output,method,walks,steps"


@pytest.fixture(autouse=True)
def scans(private_store):
    affine = np.diag([0.5, 0.5, 0.5, 1])
    write("image.nii", image_of(TRUTH), affine)
    write("seeds.nii", slices_of(TRUTH, 15, 25), affine)
    write("rough.nii", two_balls(1), affine)


def quick(output, image="image.nii", seeds="seeds.nii", steps=30):
    return f"{image},{seeds},{output},walks,1,{steps}"


def batch(*lines, code=0, options=()):
    """The outcome of each row, by its number."""
    Path("list.csv").write_text("\n".join(lines))
    result = tomoseg("batch", "list.csv", *options, code=code)
    assert len(result.stderr.splitlines()) == (code != 0)
    return outcomes()


def table(path="list.results.csv", delimiter=","):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file, delimiter=delimiter))


def outcomes():
    return {int(line["row"]): line["outcome"] for line in table()}


def test_rows_give_what_their_commands_give():
    rows = {
        "a.nii": ["seeded", "image.nii", "seeds.nii", *QUICK, "--refine", "--only", "1,2"],
        "b.nii": ["refine", "image.nii", "rough.nii", "--alpha", "0.5", "--smooth"],
        "c.nii": ["track", "image.nii", "seeds.nii", "--from", 15, "--to", 18, "--along", "z"],
    }
    assert batch(
        "command,image,labels,output,walks,steps,refine,only,alpha,smooth,from,to,along,preview,surfaces",
        'seeded,image.nii,seeds.nii,out/a.nii,1,30,TRUE,"1,2",,,,,,out/a.png,out/a.zip',
        "Refine,image.nii,rough.nii,out/b.nii,,,no,,0.5,yes",
        "track,image.nii,seeds.nii,out/c.nii,,,,,,,15,18.0,Z",
        "vertebrae,image.nii,,out/d.nii",
        code=2,
    ) == {2: "done", 3: "done", 4: "done", 5: "refused"}
    for name, command in rows.items():
        tomoseg(*command, "-o", name)
        assert np.array_equal(read(f"out/{name}"), read(name))
    assert Path("out/a.png").read_bytes().startswith(b"\x89PNG")
    assert len(zipfile.ZipFile("out/a.zip").namelist()) == 2
    *lines, spine = table()
    assert "image.nii: " in spine["message"] and "CT" in spine["message"]
    assert len(lines) == 6
    for line in lines:
        voxels = np.count_nonzero(read(line["output"]) == int(line["label"]))
        assert (int(line["voxels"]), float(line["volume_mm3"])) == (voxels, voxels / 8)


@pytest.mark.parametrize(
    ("separator", "encoding"), [(",", "utf-8-sig"), (";", "utf-8"), ("\t", "utf-16")]
)
def test_a_list_as_a_spreadsheet_saves_it(separator, encoding):
    Path("lists").mkdir()
    rows = [
        ["Mice of May"],
        [],
        [" Image ", "SEEDS", "Output", "Method", "Walks", "Steps", "Remove islands", "Note", ""],
        [""] * 9,
        ["..\\image.nii", "../seeds.nii ", "Müller; 1, a.nii", "Walks", 1, 30, "0,5", '=1+"1"\nb'],
    ]
    with Path("lists/mice.csv").open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=separator).writerows(rows)
    tomoseg("batch", "lists/mice.csv")
    job = ["seeded", "image.nii", "seeds.nii", "--method", "walks", *QUICK]
    tomoseg(*job, "--remove-islands", "0.5", "-o", "expected.nii")
    assert np.array_equal(read("lists/Müller; 1, a.nii"), read("expected.nii"))
    line = table("lists/mice.results.csv", separator)[0]
    assert (line["row"], line["Note"]) == ("5", '\'=1+"1"\nb')
    volume = f"{int(line['voxels']) / 8:.12g}"
    assert line["volume_mm3"] == (volume.replace(".", ",") if separator == ";" else volume)


def test_only_what_is_truly_done_is_skipped(server):
    for name in ("own.nii", "kept.nii"):
        Path(name).write_bytes(Path("seeds.nii").read_bytes())
    Path("f.nii").write_text("someone's work")
    rows = [quick("a.nii", seeds="kept.nii"), quick("b.nii", seeds="own.nii")]
    rows += [quick(name) for name in ("c.nii", "d.nii", "e.nii", "f.nii")]
    assert set(batch(HEADER, *rows).values()) == {"done"}
    assert Path("f.nii.bak").read_text() == "someone's work"
    first = table()
    assert set(batch(HEADER, *rows).values()) == {"skipped"}
    assert [line["voxels"] for line in table()] == [line["voxels"] for line in first]
    assert len(list_jobs(server)) == len(rows)

    whole = Path("d.nii").read_bytes()
    Path("kept.nii").touch()
    write("own.nii", slices_of(TRUTH, 14, 25), np.diag([0.5, 0.5, 0.5, 1]))
    rows[2] = quick("c.nii", steps=40)
    Path("d.nii").write_bytes(whole[:1000])
    Path("e.nii").unlink()
    assert list(batch(HEADER, *rows).values()) == ["skipped", *["done"] * 4, "skipped"]
    assert Path("d.nii").read_bytes() == whole
    assert sorted(path.name for path in Path().glob("*.bak*")) == ["d.nii.bak", "f.nii.bak"]
    assert batch(HEADER, rows[0], options=["--redo"]) == {2: "done"}


def test_bad_rows_are_refused_and_the_others_run():
    Path("cut.nii").write_bytes(Path("image.nii").read_bytes()[:2000])
    Path("link").symlink_to(".")
    Path("stack").mkdir()
    before = Path("rough.nii").read_bytes()
    causes = {
        quick("a.nii", image="cut.nii"): "cut.nii: ",
        quick("b.nii", image="absent.nii"): "No such file",
        quick("c.nii", steps="many"): "--steps",
        quick("d.txt"): "the ending",
        quick("same.nii"): "rows 6 and 7",
        quick("link/same.nii"): "rows 6 and 7",
        quick("rough.nii"): "an input of row 9",
        quick("e.nii", seeds="rough.nii", steps=0): "--steps",
        quick("stack/f.nii", image="stack"): "lies within",
        quick("g.nii", seeds=""): "needs seeds",
        quick("h.nii") + ",more": "more cells",
        quick("i.stl"): "only in a .zip",
    }
    result = batch(HEADER, *causes, quick("good.nii"), code=2)
    assert list(result.values()) == ["refused"] * len(causes) + ["done"]
    for line, cause in zip(table(), causes.values(), strict=False):
        assert cause in line["message"]
    assert Path("rough.nii").read_bytes() == before and not Path("same.nii").exists()


def test_a_list_that_could_be_misread_is_refused_whole():
    for text, cause in {
        b"image,seeds\na,b": "headings",
        b"image,seeds,output": "no rows",
        b"image,seeds,output,metod\na,b,c,walks": 'nearly "method"',
        b"image,seeds,output,Seeds\na,b,c,d": "two columns",
        b'image,seeds,output\na,"b,c\nd,e,f': "row 2 has a quotation mark",
        b"image,seeds,output\nM\xfcller,b,c": "line 2 is not UTF-8",
    }.items():
        Path("list.csv").write_bytes(text)
        line = refusal("batch", "list.csv")
        assert "list.csv: " in line and cause in line
    Path("list.csv").write_text(f"{HEADER}\n{quick('a.nii')}")
    assert "would replace the list" in refusal("batch", "list.csv", "--table", "list.csv")
    assert not Path("list.results.csv").exists()


def test_ctrl_c_keeps_what_is_done_and_cancels_the_rest(server):
    rows = [quick("a.nii"), "image.nii,seeds.nii,b.nii,walks,10000,100000", quick("c.nii")]
    Path("list.csv").write_text("\n".join([HEADER, *rows]))
    process = start("batch", "list.csv", "--at-once", 1)
    eventually(lambda: len(jobs := list_jobs(server)) == 2 and is_segmenting(jobs[0]))
    process.send_signal(signal.SIGINT)
    assert "interrupted" in finish(process, 1).stderr
    assert outcomes() == {2: "done", 3: "not run", 4: "not run"}
    assert list_jobs(server)[0].state == Job.STATE_CANCELLED
    assert not list(Path().glob(".tomoseg-*"))
    rows[1] = quick("b.nii")
    assert batch(HEADER, *rows) == {2: "skipped", 3: "done", 4: "done"}


def test_later_rows_are_sent_while_one_is_segmented(server):
    rows = [f"image.nii,seeds.nii,{name}.nii,walks,10000,100000" for name in "abcd"]
    Path("list.csv").write_text("\n".join([HEADER, *rows]))
    process = start("batch", "list.csv")
    eventually(lambda: len(jobs := list_jobs(server)) == 3 and any(map(is_segmenting, jobs)))
    process.send_signal(signal.SIGINT)
    finish(process, 1)
    assert [job.state for job in list_jobs(server)] == [Job.STATE_CANCELLED] * 3
