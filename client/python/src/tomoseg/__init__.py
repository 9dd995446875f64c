"""The client of tomoseg, a service that segments tomographic scans.

with tomoseg.Client("127.0.0.1:7400") as client:
    result = client.seeded(image, seeds)  # Arrays indexed [z, y, x], or paths.
    print(result.labels.shape, result.report.estimated_dice)
    result.save("labels.nii.gz")
"""

from .client import Client
from .errors import (
    Cancelled,
    Denied,
    Error,
    InputWarning,
    JobFailed,
    NotFound,
    OverLimit,
    Refused,
    Unreachable,
)
from .file import File, Pacs
from .job import Job
from .progress import Progress
from .result import Result
from .volume import Volume

__all__ = [
    "Cancelled",
    "Client",
    "Denied",
    "Error",
    "File",
    "InputWarning",
    "Job",
    "JobFailed",
    "NotFound",
    "OverLimit",
    "Pacs",
    "Progress",
    "Refused",
    "Result",
    "Unreachable",
    "Volume",
]
