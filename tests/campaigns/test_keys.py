"""Where keys go. Every server and proxy is a mock on loopback."""

import json
import shutil
import socket
import ssl
import subprocess

import pytest
from rig import KEY, Raw, Rig, submit
from streams import Reply

VENDOR_KEYS = {"OPENAI_API_KEY": "sk-openai-0123456789", "ANTHROPIC_API_KEY": "sk-ant-0123456789"}
PROXIES = ["http_proxy", "https_proxy", "all_proxy", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"]
TRUST = ["CURL_CA_BUNDLE", "SSL_CERT_FILE", "SSL_CERT_DIR"]
SHIPPED = {"chat": "openai_compatible", "responses": "openai", "anthropic": "anthropic"}


@pytest.fixture(autouse=True)
def environment(monkeypatch):
    for name in [*PROXIES, *TRUST, "no_proxy", "NO_PROXY"]:
        monkeypatch.delenv(name, raising=False)
    for name, key in VENDOR_KEYS.items():
        monkeypatch.setenv(name, key)


@pytest.fixture
def other(tmp_path):
    """A second server, which also stands in for a proxy."""
    (tmp_path / "other").mkdir()
    made = Rig(tmp_path / "other")
    made.set_model(submits)
    yield made
    made.close()


def submits(_):
    return Reply([submit()])


def last_key(server):
    headers = server.requests[-1].headers
    return headers.get("x-api-key", headers.get("authorization", "").removeprefix("Bearer "))


def run_with(rig, *words, out="out", status=0):
    usual = ["run", "saxpy", "--executor", "worker.yaml", "--iterations", 1, "--out", out]
    return rig.tuner(*usual, *words, status=status)


def resume(rig, *words, status=0):
    more = rig.tuner("status", "out")["spent"]["iterations"] + 1
    return rig.tuner("resume", "out", "--iterations", more, *words, status=status)


@pytest.mark.parametrize(
    "host", ["127.0.0.1", "localhost", "a.localhost", "LOCALHOST.", "127.1", "[::ffff:127.0.0.1]"]
)
def test_loopback_uses_no_proxy(rig, other, monkeypatch, host):
    if host.startswith("[") and not socket.has_dualstack_ipv6():
        pytest.skip("this test needs IPv6")
    for name in PROXIES:
        monkeypatch.setenv(name, other.endpoint.removesuffix("/v1"))
    rig.set_model(submits)
    rig.run(
        "--iterations",
        1,
        "--endpoint",
        rig.endpoint.replace("127.0.0.1", host),
        "--api-key-env",
        "A_KEY",
    )
    assert (last_key(rig), other.requests) == (KEY, [])


def test_a_key_in_clear_is_refused_even_with_a_proxy_on_loopback(rig, other, monkeypatch):
    monkeypatch.setenv("http_proxy", other.endpoint.removesuffix("/v1"))
    words = ["--model", "m", "--endpoint", "http://model.invalid/v1", "--api-key-env", "A_KEY"]
    assert "in clear" in run_with(rig, *words, status=2)["error"]
    assert not other.requests and not (rig.folder / "out").exists()


def test_a_redirect_is_not_followed(rig, other):
    rig.set_model([Raw(307, headers={"Location": other.endpoint + "/chat/completions"})])
    assert "No redirect is followed" in rig.run(status=3)["stopped"]
    assert not other.requests


def test_a_shipped_agent_sends_a_vendors_key_only_where_the_user_says(rig, kind, monkeypatch):
    rig.set_model(submits, kind)
    variable = "ANTHROPIC_API_KEY" if kind == "anthropic" else "OPENAI_API_KEY"
    run_with(rig, "--agent", SHIPPED[kind], "--endpoint", rig.endpoint)
    assert last_key(rig) == ""
    with monkeypatch.context() as patch:
        patch.setenv(variable.replace("API_KEY", "BASE_URL"), rig.endpoint)
        address = ["--endpoint", rig.endpoint] * (kind == "chat")
        run_with(rig, "--agent", SHIPPED[kind], *address, out="based")
        assert last_key(rig) == VENDOR_KEYS[variable]
    resume(rig)
    assert last_key(rig) == ""
    resume(rig, "--api-key-env", variable)
    resume(rig)
    assert last_key(rig) == VENDOR_KEYS[variable]


def test_flags_alone_send_no_key_and_a_refusal_says_how_to(rig):
    rig.set_model([Raw(401)])
    words = ["--model", "m", "--endpoint", rig.endpoint]
    assert "--api-key-env" in run_with(rig, *words, status=3)["stopped"]
    assert last_key(rig) == ""
    run_with(rig, *words, "--api-key-env", KEY, out="second", status=2)
    assert "never the key" in rig.errors and KEY not in rig.errors


def test_a_key_does_not_follow_the_endpoint_elsewhere(rig, other):
    rig.set_model(submits)
    rig.run("--iterations", 1, "--endpoint", other.endpoint, out="overridden")
    assert last_key(other) == ""
    rig.run("--iterations", 1)
    resume(rig, "--endpoint", other.endpoint)
    resume(rig)
    assert [request.headers.get("authorization") for request in other.requests] == [None] * 3
    resume(rig, "--endpoint", rig.endpoint + "?version=2")
    resume(rig, "--endpoint", other.endpoint)
    resume(rig, "--endpoint", rig.endpoint)
    assert (last_key(rig), last_key(other)) == (KEY, "")


@pytest.mark.parametrize(("variable", "sent"), [("OPENAI_API_KEY", ""), ("A_KEY", KEY)])
def test_a_stored_default_does_not_count_as_named(rig, other, variable, sent):
    rig.set_model(submits)
    rig.run("--iterations", 0)
    setup = json.loads(rig.query("SELECT setup FROM campaign")[0][0])
    del setup["agent"]["model"]["api_key_origin"]
    setup["agent"]["model"]["api_key_env"] = variable
    rig.change("UPDATE campaign SET setup = ?", json.dumps(setup))
    shutil.copytree(rig.folder / "out", rig.folder / "copy")
    resume(rig)
    rig.tuner("resume", "copy", "--iterations", 1, "--endpoint", other.endpoint)
    assert (last_key(rig), last_key(other)) == (sent, "")


def test_a_study_moves_without_its_key_and_takes_a_new_one(rig, other):
    rig.set_model(lambda _: Raw(401))
    other.script = rig.script
    study = {"name": "s", "task": "saxpy", "agent": "agent.yaml", "arms": [{"tracer": "none"}]}
    rig.write("study.yaml", study | {"repeats": 1, "budget": {"iterations": 1}, "targets": [1]})
    compare = ["compare", "study.yaml", "--executor", "worker.yaml", "--out", "out"]
    rig.text(*compare, status=3)
    assert last_key(rig) == KEY
    for words in (compare, ["resume", "out"]):
        rig.text(*words, "--endpoint", other.endpoint, status=3)
        assert last_key(other) == ""
    assert rig.tuner("status", "out")["failing_runs"]["none-1"]["failed_requests"] == 3
    assert "answered 401" in rig.text("status", "out")
    other.script = submits
    rig.text("resume", "out", "--api-key-env", "A_KEY")
    assert last_key(other) == KEY


@pytest.mark.parametrize("variable", TRUST)
def test_the_users_certificates_are_trusted(rig, monkeypatch, variable):
    folder, key = rig.folder / "certificates", rig.folder / "key.pem"
    folder.mkdir()
    certificate = folder / "server.pem"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    more = ["-addext", "subjectAltName=DNS:a.localhost", "-keyout", key, "-out", certificate]
    subprocess.run([*request.split(), *more], check=True, capture_output=True)
    subprocess.run(["openssl", "rehash", folder], check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    rig.set_model(submits, tls=tls)
    untrusted = rig.run("--iterations", 1, status=3)
    assert variable in untrusted["stopped"]
    assert (untrusted["failed_requests"], rig.requests) == (1, [])
    monkeypatch.setenv(variable, str(folder if variable == "SSL_CERT_DIR" else certificate))
    rig.tuner("resume", "out")
    assert last_key(rig) == KEY
