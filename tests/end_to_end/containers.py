"""Runs what the chart and the compose file describe, as plain processes."""

import http.client
import os
import random
import re

from authority import mount_secret
from harness import BIN, eventually
from tools import running


def unused_address():
    """One of loopback's many, so that each container can have the ports that it is given."""
    return "127." + ".".join(str(random.SystemRandom().randrange(2, 255)) for _ in range(3))


class Container:
    """Has a folder for its root, and a loopback address in place of 0.0.0.0."""

    def __init__(self, root):
        self.root = root
        self.host = unused_address()
        self.log = root / "log"
        root.mkdir()

    def localise(self, text):
        text = text.replace("0.0.0.0", self.host)
        return re.sub(r"/(etc|var/lib)/tomoseg", lambda path: f"{self.root}{path[0]}", text)

    def mount_point(self, path):
        point = self.root / path.lstrip("/")
        point.parent.mkdir(parents=True, exist_ok=True)
        return point

    def start(self, stack, command, environment):
        """Adds the variables of the image."""
        command = [BIN / command[0], *map(self.localise, command[1:])]
        environment = {"PATH": os.defpath, "XDG_DATA_HOME": self.root / "tmp", **environment}
        self.process = stack.enter_context(running(command, self.log, env=environment))

    def get(self, port, path):
        """The body of a successful answer, or None."""
        assert self.process.poll() is None, self.log.read_text()
        connection = http.client.HTTPConnection(self.host, port, timeout=60)
        try:
            connection.request("GET", path)
            response = connection.getresponse()
            return response.read().decode() if response.status == 200 else None
        except (ConnectionError, TimeoutError):
            return None
        finally:
            connection.close()


class Pod(Container):
    """`sources` has the files of each secret and config map, and the folder of each claim."""

    def start(self, stack, spec, sources):
        (self.spec,) = spec["containers"]
        volumes = {volume["name"]: volume for volume in spec["volumes"]}
        for mount in self.spec["volumeMounts"]:
            point = self.mount_point(mount["mountPath"])
            match volumes[mount["name"]]:
                case {"persistentVolumeClaim": {"claimName": name}}:
                    point.symlink_to(sources[name])
                case {"secret": {"secretName": name}}:
                    mount_secret(point, sources[name])
                case {"configMap": {"name": name}}:
                    files = sources[name].items()
                    mount_secret(point, {key: self.localise(text).encode() for key, text in files})
        environment = {}
        for variable in self.spec["env"]:
            secret = variable["valueFrom"]["secretKeyRef"]
            environment[variable["name"]] = sources[secret["name"]][secret["key"]].decode()
        super().start(stack, self.spec["command"] + self.spec["args"], environment)

    def port(self, name):
        return next(port["containerPort"] for port in self.spec["ports"] if port["name"] == name)

    def await_probes(self):
        for kind in ("startupProbe", "livenessProbe", "readinessProbe"):
            probe = self.spec[kind]["httpGet"]
            eventually(lambda at=probe: self.get(self.port(at["port"]), at["path"]) is not None)
