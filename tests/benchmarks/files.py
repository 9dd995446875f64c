"""Times reading and writing each format against a peer, on a scan and on labels of 300 MB each.

Both sides read the same file into memory, and write from memory with the same compression at its
fastest level. Files stay in the page cache. No common library writes Amira, so there the peer is
SimpleITK with a MetaImage that is compressed or not as the Amira file is.
"""

import argparse
import subprocess
import tempfile
import time
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import mrcfile
import numpy as np
import SimpleITK as sitk
import tifffile
from numpy.typing import NDArray

PROGRAM = Path(__file__).resolve().parents[2] / "build/bin/files_benchmark"
# In the order of FileFormat.
FORMATS = "nii nii.gz nrrd mha tif btf ome.tif tif.zip png.zip am seg.nrrd mrc h5 raw"

Voxels = NDArray[Any]
Seconds = tuple[float, float]  # Of the clock, and of the processors.
# Given voxels and a path, returns the work to time.
Writing = Callable[[Voxels, Path], Callable[[], object]]


@dataclass
class Case:
    ending: str
    content: str
    peer: str
    writing: Writing
    read: Callable[[Path], object]
    # If the peer cannot write the format itself.
    peer_ending: str = ""


def scan() -> Voxels:
    """A cylinder in air, with the noise of a CT."""
    y, x = np.ogrid[-256:256, -256:256]
    plane = np.where(x * x + y * y < 220**2, 1200, 200).astype("uint16")
    voxels: Voxels = np.random.default_rng(0).integers(0, 64, (572, 512, 512), "uint16")
    voxels += plane
    return voxels


def labels() -> Voxels:
    """Six nested balls."""
    y, x = np.ogrid[-512:512, -512:512]
    radii = (np.sqrt(x * x + y * y + (3 * z) ** 2) for z in range(-143, 143))
    return np.stack([np.clip(7 - radius / 70, 0, 6).astype("uint8") for radius in radii])


def with_itk(compressed: bool) -> Writing:
    return lambda voxels, path: partial(
        sitk.WriteImage, sitk.GetImageFromArray(voxels), path, compressed, 1
    )


def with_tifffile(**options: Any) -> Writing:
    return lambda voxels, path: partial(
        tifffile.imwrite, path, voxels, metadata={"axes": "ZYX"}, **options
    )


def plainly(write: Callable[[Voxels, Path], object]) -> Writing:
    return lambda voxels, path: partial(write, voxels, path)


def write_tiff_slices(voxels: Voxels, path: Path) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        for number, plane in enumerate(voxels):
            tifffile.imwrite(path.with_name("slice.tif"), plane)
            archive.write(path.with_name("slice.tif"), f"{number:04}.tif")


def read_tiff_slices(path: Path) -> Voxels:
    with zipfile.ZipFile(path) as archive:
        return np.stack([tifffile.imread(archive.open(name)) for name in archive.namelist()])


def writing_png_slices(voxels: Voxels, path: Path) -> Callable[[], object]:
    path.mkdir(exist_ok=True)
    names = [str(path / f"{number:04}.png") for number in range(len(voxels))]
    return partial(sitk.WriteImage, sitk.GetImageFromArray(voxels), names, True, 1)


def read_png_slices(path: Path) -> object:
    return sitk.ReadImage(sorted(map(str, path.iterdir())))


def write_mrc(voxels: Voxels, path: Path) -> None:
    mrcfile.write(path, voxels, overwrite=True)


def write_hdf5(voxels: Voxels, path: Path) -> None:
    with h5py.File(path, "w") as file:
        file["data"] = voxels


def read_hdf5(path: Path) -> object:
    with h5py.File(path) as file:
        return file["data"][...]


DEFLATED = with_tifffile(imagej=True, compression="zlib", compressionargs={"level": 1})
CASES = [
    Case("tif", "scan", "tifffile", with_tifffile(imagej=True), tifffile.imread),
    Case("tif", "labels", "tifffile", DEFLATED, tifffile.imread),
    Case("btf", "scan", "tifffile", with_tifffile(bigtiff=True), tifffile.imread),
    Case("ome.tif", "scan", "tifffile", with_tifffile(ome=True), tifffile.imread),
    Case("tif.zip", "scan", "tifffile", plainly(write_tiff_slices), read_tiff_slices),
    Case("png.zip", "scan", "SimpleITK", writing_png_slices, read_png_slices),
    Case("nii", "scan", "SimpleITK", with_itk(False), sitk.ReadImage),
    Case("nii.gz", "scan", "SimpleITK", with_itk(True), sitk.ReadImage),
    Case("nrrd", "scan", "SimpleITK", with_itk(True), sitk.ReadImage),
    Case("mha", "scan", "SimpleITK", with_itk(True), sitk.ReadImage),
    Case("seg.nrrd", "labels", "SimpleITK", with_itk(True), sitk.ReadImage),
    Case("am", "scan", "SimpleITK", with_itk(False), sitk.ReadImage, "mha"),
    Case("am", "labels", "SimpleITK", with_itk(True), sitk.ReadImage, "mha"),
    Case("mrc", "scan", "mrcfile", plainly(write_mrc), mrcfile.read),
    Case("h5", "scan", "h5py", plainly(write_hdf5), read_hdf5),
    Case("h5", "labels", "SimpleITK", with_itk(True), sitk.ReadImage),
]


def peer(work: Callable[[], object]) -> Seconds:
    clock, processors = time.perf_counter(), time.process_time()
    result = work()
    seconds = time.perf_counter() - clock, time.process_time() - processors
    del result  # Freeing it is not timed on our side either.
    return seconds


def ours(*arguments: str | Path) -> Seconds:
    clock, processors = subprocess.check_output([PROGRAM, *arguments]).split()
    return float(clock), float(processors)


def fastest(timed: Callable[[], Seconds], output: Path | None = None) -> Seconds:
    """Of two runs, or up to six quick ones. In a VM, memory is slow when it is first touched."""
    runs: list[Seconds] = []
    while len(runs) < 2 or (len(runs) < 6 and sum(processors for _, processors in runs) < 1.5):
        if output and output.is_file():
            output.unlink()  # Writing over a file makes ext4 wait for the disk.
        runs.append(timed())
    return min(runs)


def measure(case: Case, voxels: Voxels, source: Path, folder: Path) -> list[Seconds]:
    """Our reading, the peer's, our writing and the peer's."""
    our_file = folder / f"ours.{case.ending}"
    its_file = folder / f"peer.{case.peer_ending or case.ending}"
    number = str(FORMATS.split().index(case.ending))
    as_labels = ["labels"] * (case.content == "labels")
    we_write = fastest(partial(ours, source, number, our_file, *as_labels), our_file)
    it_writes = fastest(partial(peer, case.writing(voxels, its_file)), its_file)
    we_read = fastest(partial(ours, our_file if case.peer_ending else its_file))
    it_reads = fastest(partial(peer, partial(case.read, its_file)))
    return [we_read, it_reads, we_write, it_writes]


def as_text(seconds: Seconds) -> str:
    return "{:.3f} ({:.2f})".format(*seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("endings", nargs="*", help="only these, such as tif or nii.gz")
    arguments = parser.parse_args()
    print("Seconds of the clock (and of the processors).\n")
    print("| Format | Of | Peer | We read | It reads | We write | It writes |")
    print("|---" * 7 + "|")
    with tempfile.TemporaryDirectory() as temporary:
        source = Path(temporary, "source.nii")
        for make in (scan, labels):
            voxels = make()
            sitk.WriteImage(sitk.GetImageFromArray(voxels), source)
            for case in CASES:
                wanted = not arguments.endings or case.ending in arguments.endings
                if case.content != make.__name__ or not wanted:
                    continue
                with tempfile.TemporaryDirectory() as folder:
                    times = " | ".join(map(as_text, measure(case, voxels, source, Path(folder))))
                print(f"| `.{case.ending}` | {case.content} | {case.peer} | {times} |", flush=True)


if __name__ == "__main__":
    main()
