"""TLS, client certificates and tokens, against grpcio, Python's ssl and our own command."""

import socket
import ssl
import subprocess
from pathlib import Path

import grpc
import pytest
from authority import Authority, mount_secret
from callers import ENDLESS, Caller, Code, audit_log, failure_of, tiny_case, token_of, tokens_for
from grpc_health.v1 import health_pb2, health_pb2_grpc
from harness import BIN, eventually, finish, refusal, start, tomoseg

TLS = ["--tls-cert=secret/tls.crt", "--tls-key=secret/tls.key"]
CLIENT_CA = "--client-ca=secret/ca.crt"
TOKENS = "--tokens=secret/tokens"


def mount(authority, tokens=None, **files):
    certificate, key = authority.issue("server")
    files = {"tls.crt": certificate, "tls.key": key, "ca.crt": authority.pem, **files}
    mount_secret(Path("secret"), {**files, "tokens": tokens or tokens_for("ann", "bob")})


@pytest.fixture
def authority():
    authority = Authority("authority")
    mount(authority)
    return authority


def connect(server, authority, identity=()):
    certificate, key = [path.read_bytes() for path in identity] or (None, None)
    credentials = grpc.ssl_channel_credentials(authority.pem.read_bytes(), key, certificate)
    options = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]
    return grpc.secure_channel(server.address, credentials, options)


def admits(*connection):
    with connect(*connection) as channel:
        try:
            Caller(channel).list()
        except grpc.RpcError:
            return False
    return True


def test_only_certificates_of_the_authority_get_in(authority, start_server):
    server = start_server(*TLS, CLIENT_CA)
    assert admits(server, authority, authority.issue("ann"))
    assert not admits(server, authority)
    assert not admits(server, authority, Authority("other").issue("ann"))
    assert not admits(server, authority, authority.issue("nameless", "/O=Lab", None))
    assert failure_of(Caller(server.channel).list)[0] == Code.UNAVAILABLE


def test_each_name_is_another_caller_and_none_is_local(authority, start_server):
    Path("secret/tokens").write_bytes(tokens_for("ann", "local"))
    server = start_server(*TLS, CLIENT_CA, TOKENS)
    certificates = [
        ("/CN=ann", None, "cert:CN=ann"),
        ("/O=Lab/CN=ann", "DNS:a.example", "cert:CN=ann,O=Lab"),
        ("/CN=ann,O=Lab", None, r"cert:CN=ann\,O=Lab"),
        ('/CN=Zoë "\n', None, r"cert:CN=Zo\C3\AB \"\0A"),
        ("/O=Mesh/CN=pod", "URI:spiffe://lab/a", "cert:spiffe://lab/a"),
        ("/O=Mesh/CN=pod", "URI:spiffe://lab/b", "cert:spiffe://lab/b"),
        ("/O=Lab", "DNS:local", "cert:local"),
        ("/O=Lab", "URI:token:ann", "cert:token:ann"),
    ]
    callers = [
        Caller(connect(server, authority, authority.issue("client", subject, alternative)))
        for subject, alternative, _ in certificates
    ]
    callers += [Caller(connect(server, authority), name) for name in ("ann", "local")]
    for caller in callers:
        caller.submit({"image": tiny_case(0)["image"]}, inspect={})
    assert [len(caller.list()) for caller in callers] == [1] * len(callers)
    creators = [entry["who"] for entry in audit_log(server.data) if entry["action"] == "create"]
    assert creators == [*(name for *_, name in certificates), "token:ann", "token:local"]

    proxy = connect(server, authority, authority.issue("proxy"))
    assert len(Caller(proxy, "ann").list()) == 1
    assert failure_of(Caller(proxy, "eve").list)[0] == Code.UNAUTHENTICATED


@pytest.mark.parametrize("tls", [TLS, []])
def test_every_call_needs_a_known_token(authority, start_server, tls):
    server = start_server(*tls, TOKENS)
    channel = connect(server, authority) if tls else server.channel
    for stranger in Caller(channel), Caller(channel, "eve"), Caller(channel, token="x"):
        calls = [stranger.status, stranger.download, stranger.get, stranger.finish]
        failures = [
            failure_of(call, "0" * 64) for call in [*calls, stranger.cancel, stranger.delete]
        ]
        failures += [failure_of(stranger.upload, b"a"), failure_of(stranger.list)]
        failures += [failure_of(call, {}, example={}) for call in (stranger.create, stranger.run)]
        assert {code for code, _ in failures} == {Code.UNAUTHENTICATED}
    assert Caller(channel, "ann").list() == []
    assert health_pb2_grpc.HealthStub(channel).Check(
        health_pb2.HealthCheckRequest(), **Caller(channel, "ann").options
    ).status in (1, 2)

    assert server.metrics()['tomoseg_calls_denied_total{cause="unauthenticated"}'] == 30
    assert audit_log(server.data)[0]["cause"] == "unauthenticated"
    shown = server.log.read_text() + str(audit_log(server.data))
    assert token_of("ann") not in shown and token_of("eve") not in shown


def test_swapped_secrets_take_effect_without_a_restart(authority, start_server):
    server = start_server(*TLS, CLIENT_CA, TOKENS)
    old = authority.issue("carl")
    ann, bob = (Caller(connect(server, authority), name) for name in ("ann", "bob"))
    job = ann.submit(tiny_case(0), seeded=ENDLESS)
    watch = ann.watch(job.id)
    next(watch)

    renewed = Authority("renewed")
    mount(renewed, tokens=tokens_for("bob") + b"ann a-new-token-for-ann\nslip\n")
    assert failure_of(ann.list)[0] == Code.UNAUTHENTICATED
    assert bob.list() == []
    new = renewed.issue("carl")
    eventually(lambda: admits(server, renewed, new))
    assert not admits(server, renewed, old)
    Caller(connect(server, renewed), token="a-new-token-for-ann").cancel(job.id)
    assert failure_of(list, watch)[0] == Code.UNAUTHENTICATED
    assert "line 3" in server.log.read_text() and "slip" not in server.log.read_text()

    printed = subprocess.check_output(
        ["openssl", "x509", "-noout", "-enddate", "-in", "secret/tls.crt"], text=True
    )
    expiry = ssl.cert_time_to_seconds(printed.strip().split("=")[1])
    assert server.metrics()["tomoseg_tls_certificate_expiry_timestamp_seconds"] == expiry

    # As between copying a certificate and copying its key.
    mount(renewed, **{"tls.key": old[1]})
    eventually(lambda: not admits(server, renewed, new))
    mount(renewed)
    eventually(lambda: admits(server, renewed, new))


def test_the_command_takes_credentials_from_options_and_variables(
    authority, start_server, monkeypatch
):
    server = start_server(*TLS, CLIENT_CA, TOKENS)
    Path("i.nrrd").write_bytes(tiny_case(0)["image"])
    Path("token").write_text(f"\ufeff{token_of('bob')}\r\n")
    certificate, key = authority.issue("carl")
    trust = ["--tls-ca", authority.pem]
    tomoseg("convert", "i.nrrd", "o.nii", *trust, "--tls-cert", certificate, "--tls-key", key)
    assert "needs a token" in tomoseg("jobs", "list", *trust, code=1).stderr
    monkeypatch.setenv("TOMOSEG_TLS_CA", str(authority.pem))
    monkeypatch.setenv("TOMOSEG_TOKEN", token_of("ann"))
    tomoseg("convert", "i.nrrd", "o.nii")
    tomoseg("convert", "i.nrrd", "o.nii", "--token-file", "token")
    fetchers = [entry["who"] for entry in audit_log(server.data) if entry["action"] == "fetch"]
    assert fetchers == ["cert:CN=carl", "token:ann", "token:bob"]

    assert token_of("ann") not in refusal("jobs", "list", "--token-file", token_of("ann"))
    assert "one token" in refusal("jobs", "list", "--token-file", "secret/tokens")
    assert "not the key" in refusal(
        "jobs", "list", "--tls-cert", certificate, "--tls-key", "secret/tls.key"
    )
    assert "no certificate" in refusal("jobs", "list", "--tls-ca", key)

    # The certificate is from another authority, from none of the system's, or for another name.
    doubters = [start("jobs", "list", "--tls-ca", Authority("other").pem)]
    doubters.append(
        start("jobs", "list", "--server", server.address.replace("127.0.0.1", "localhost"))
    )
    monkeypatch.delenv("TOMOSEG_TLS_CA")
    doubters.append(start("jobs", "list", "--tls"))
    for doubter in doubters:
        (line,) = finish(doubter, code=1).stderr.splitlines()
        assert "cannot reach" in line
    monkeypatch.delenv("TOMOSEG_SERVER")
    tomoseg("jobs", "list", *trust)  # A private server takes no credentials.


@pytest.mark.parametrize(("option", "first_bytes"), [([], b"\x16\x03"), (["--insecure"], b"PR")])
def test_a_token_goes_by_tls_to_what_may_not_be_this_machine(monkeypatch, option, first_bytes):
    monkeypatch.setenv("TOMOSEG_TOKEN", token_of("ann"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(60)
        # The client does not look behind a resolver's prefix.
        address = f"ipv4:127.0.0.1:{listener.getsockname()[1]}"
        with start("jobs", "list", "--server", address, *option) as command:
            with listener.accept()[0] as connection:
                assert connection.recv(2) == first_bytes
            command.kill()


def test_unsafe_or_mistaken_settings_are_refused(authority, server):
    Path("short").write_text("# Ours\nann hunter2\n")
    everywhere, here = "--listen=0.0.0.0:0", "--listen=127.0.0.1:0"
    # Settings that pass are stopped by the folder's lock, so nothing listens beyond loopback.
    busy = f"--data={server.data}"
    for options, cause in [
        ([busy, everywhere, *TLS], "--insecure"),
        ([busy, everywhere, TOKENS], "--insecure"),
        ([busy, everywhere, *TLS, TOKENS], "another server"),
        ([busy, everywhere, *TLS, CLIENT_CA], "another server"),
        ([busy, everywhere, "--insecure"], "another server"),
        ([here, CLIENT_CA], "needs --tls-cert"),
        ([here, TLS[0]], "go together"),
        ([here, TLS[0], "--tls-key=authority/authority.key"], "not the key"),
        ([here, *TLS, "--client-ca=short"], "no certificate"),
        ([here, "--tokens=absent"], "No such file"),
        ([here, "--tokens", ""], "empty"),
        ([here, "--tokens=short"], "line 2: a token is at least 16"),
        ([here, TOKENS, "--operator=ann"], "token:alice"),
        ([here, "--operator=token:ann"], "need --client-ca or --tokens"),
        ([here, "--quota-size=much"], "much"),
        ([here, "--quota-jobs=token:ann=-1"], "cannot be"),
        ([TOKENS], "need --listen"),
    ]:
        command = [BIN / "tomoseg-server", "--device=cpu", *options]
        result = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
        assert result.returncode == 2 and cause in result.stderr, options
        assert "hunter2" not in result.stderr
