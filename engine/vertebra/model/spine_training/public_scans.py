"""Lays out the scans that the shipped weights were trained on, in VerSe's layout."""

import argparse
import shutil
from pathlib import Path

import nibabel
from nibabel.processing import resample_from_to

_OUR_LABELS = Path(__file__).parents[1] / "labels"
_CORRECTED_BY_PEOPLE = ("verse005", "verse006", "verse007", "totalseg_s0003")


def gather(data: Path, chest_ct: Path, output: Path) -> None:
    """verse012 is left out: the published accuracy is measured on it."""
    output.mkdir(parents=True, exist_ok=True)
    masks = {name: data / "spine" / name / "truth.nii.gz" for name in _CORRECTED_BY_PEOPLE}
    masks["abdomen_3mm"] = data / "spine_unscored/abdomen_3mm/rough_labels.nii.gz"
    images = {name: mask.with_name("image.nii.gz") for name, mask in masks.items()}
    for name in ("myelogram", "chest_stent", "chest_ct"):
        masks[name] = _OUR_LABELS / f"{name}_seg-vert_msk.nii.gz"
        images[name] = data / "spine_unscored" / name / "image.nii.gz"
    images["chest_ct"] = chest_ct

    for name, mask in masks.items():
        image, grid = (nibabel.Nifti1Image.from_filename(path) for path in (images[name], mask))
        on_grid = resample_from_to(image, grid, 1, "nearest")
        on_grid.to_filename(output / f"{name}_ct.nii.gz")
        shutil.copyfile(mask, output / f"{name}_seg-vert_msk.nii.gz")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public test data")
    parser.add_argument("chest_ct", type=Path, help="its series dicom/chest_ct, as NIfTI")
    parser.add_argument("output", type=Path)
    options = parser.parse_args()
    gather(options.data, options.chest_ct, options.output)
