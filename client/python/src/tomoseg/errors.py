"""What can go wrong. Each message is one line that names the input and the cause."""

import grpc


class Error(Exception):
    """The base of this package's exceptions."""

    job: str | None = None
    """The id of the job concerned, if it was created."""


class Refused(Error, ValueError):
    """An input or an option is at fault, so trying again will not help."""


class NotFound(Error, LookupError):
    """The server has no such job or result for this caller."""


class OverLimit(Error):
    """The job is past the server's memory or limits, or a queue, quota or disk is full."""


class Denied(Error, PermissionError):
    """The server does not know this caller, or does not allow it this."""


class Unreachable(Error, ConnectionError):
    """The server stayed out of reach. A job that it has accepted goes on."""


class Cancelled(Error):
    """The job was cancelled."""


class JobFailed(Error):
    """The job failed, and its input is not known to be at fault."""


class InputWarning(UserWarning):
    """A likely mistake in the inputs, such as a label that one seeded slice lacks."""


_BY_CODE: dict[int, type[Error]] = {
    code.value[0]: kind
    for code, kind in (
        (grpc.StatusCode.INVALID_ARGUMENT, Refused),
        (grpc.StatusCode.FAILED_PRECONDITION, Refused),
        (grpc.StatusCode.NOT_FOUND, NotFound),
        (grpc.StatusCode.RESOURCE_EXHAUSTED, OverLimit),
        (grpc.StatusCode.UNAUTHENTICATED, Denied),
        (grpc.StatusCode.PERMISSION_DENIED, Denied),
    )
}


def error_for(code: int, message: str, otherwise: type[Error] = Error) -> Error:
    """The exception for a gRPC status code."""
    return _BY_CODE.get(code, otherwise)(message)
