"""Certificates from the openssl command, and secrets as Kubernetes mounts them."""

import subprocess
from pathlib import Path


class Authority:
    """Keeps NAME.pem and NAME.key in a new folder; its own are named `authority`."""

    def __init__(self, folder):
        self.folder = Path(folder).absolute()
        self.folder.mkdir()
        self.pem, _ = self._make("authority", "/CN=authority", "-addext", "keyUsage=keyCertSign")

    def issue(self, name, subject=None, alternative="IP:127.0.0.1"):
        """The paths of a certificate and its key."""
        options = ["-CA", "authority.pem", "-CAkey", "authority.key"]
        options += ["-addext", "basicConstraints=CA:FALSE"]
        options += ["-addext", f"subjectAltName={alternative}"] if alternative else []
        return self._make(name, subject or f"/CN={name}", *options)

    def _make(self, name, subject, *options):
        command = ["openssl", "req", "-x509", "-newkey", "ec", "-nodes", "-utf8", "-subj", subject]
        command += ["-pkeyopt", "ec_paramgen_curve:P-256", "-keyout", f"{name}.key"]
        command += ["-out", f"{name}.pem", *options]
        subprocess.run(command, cwd=self.folder, capture_output=True, check=True)
        return self.folder / f"{name}.pem", self.folder / f"{name}.key"


def mount_secret(folder, files):
    """Makes or replaces all files at once, by turning the link that they all lead through."""
    version = folder / f"..{len(list(folder.glob('..*')))}"
    version.mkdir(parents=True)
    for name, content in files.items():
        (version / name).write_bytes(content.read_bytes() if isinstance(content, Path) else content)
        if not (folder / name).is_symlink():
            (folder / name).symlink_to(f"..data/{name}")
    (folder / "..next").symlink_to(version.name)
    (folder / "..next").replace(folder / "..data")
