"""TLS and tokens, with the settings, variables and rules of the command line."""

import ipaddress
import os
import re
import ssl
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self, TypedDict, Unpack

import grpc

from .errors import Refused
from .file import StrPath


class CredentialOptions(TypedDict, total=False):
    """Each that is not given is read from the variable TOMOSEG_ and its name in capitals."""

    tls: bool
    tls_ca: StrPath
    tls_cert: StrPath
    tls_key: StrPath
    token: str
    token_file: StrPath
    insecure: bool


def _variable(name: str) -> str:
    return os.environ.get(f"TOMOSEG_{name.upper()}", "")


def _switch(name: str) -> bool:
    if _variable(name) not in ("", "0", "1", "false", "true"):
        raise Refused(f"TOMOSEG_{name.upper()} is neither 0 nor 1")
    return _variable(name) in ("1", "true")


def _is_loopback(address: str) -> bool:
    host = address.rpartition(":")[0]
    try:
        return host == "localhost" or ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False


def _read(path: Path, name: str) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise Refused(f"{name}: {error.strerror}") from None


def _read_pem(path: Path | None, kind: str) -> bytes | None:
    if path is None:
        return None
    content = _read(path, str(path))
    if f"{kind}-----".encode() not in content or b"ENCRYPTED" in content:
        raise Refused(f"{path}: it holds no unencrypted {kind.lower()} in PEM")
    return content


def _system_authorities() -> bytes | None:
    """gRPC by itself trusts only the list in its wheel, and so no authority of an institution."""
    certificates = ssl.create_default_context().get_ca_certs(binary_form=True)
    return "".join(map(ssl.DER_cert_to_PEM_cert, certificates)).encode() or None


@dataclass(frozen=True)
class Credentials:
    tls: bool = False
    ca: Path | None = None
    cert: Path | None = None
    key: Path | None = None
    token: str = field(default="", repr=False)
    token_file: Path | None = field(default=None, repr=False)
    insecure: bool = False

    @classmethod
    def given(cls, **options: Unpack[CredentialOptions]) -> Self:
        def path(name: str) -> Path | None:
            value = options.get(name) or _variable(name)
            return Path(str(value)).expanduser().absolute() if value else None

        cert, key = path("tls_cert"), path("tls_key")
        if bool(cert) != bool(key):
            raise Refused("a client certificate needs both tls_cert and tls_key")
        names_only_token = options.get("token") and not options.get("token_file")
        return cls(
            tls=options["tls"] if "tls" in options else _switch("tls"),
            ca=path("tls_ca"),
            cert=cert,
            key=key,
            token=options.get("token") or _variable("token"),
            token_file=None if names_only_token else path("token_file"),
            insecure=options["insecure"] if "insecure" in options else _switch("insecure"),
        )

    def for_channel(self, address: str) -> grpc.ChannelCredentials | None:
        """None for a plain connection."""
        if address.startswith("unix:"):
            return None
        exposes_token = (self.token or self.token_file) and not _is_loopback(address)
        if not (self.tls or self.ca or self.cert or (exposes_token and not self.insecure)):
            return None
        return grpc.ssl_channel_credentials(
            _read_pem(self.ca, "CERTIFICATE") or _system_authorities(),
            _read_pem(self.key, "PRIVATE KEY"),
            _read_pem(self.cert, "CERTIFICATE"),
        )

    def for_call(self) -> tuple[tuple[str, str], ...]:
        """The metadata. A token's file is read each time, since it may be renewed."""
        if not (self.token or self.token_file):
            return ()
        token, name = self.token, "token"
        if self.token_file:
            name = "token_file"  # Not its path, which may be a token that was given by mistake.
            token = _read(self.token_file, name).decode("utf-8-sig", "replace")
        if not re.fullmatch(r"[!-~]+", token.strip()):
            raise Refused(f"{name}: a token is one word of printable ASCII")
        return (("authorization", f"Bearer {token.strip()}"),)
