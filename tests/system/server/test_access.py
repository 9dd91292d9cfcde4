"""TLS, tokens and client certificates. Every connection here goes through loopback."""

import ssl
from http.client import HTTPException
from types import SimpleNamespace
from urllib.error import HTTPError

import grpc
import pytest
import trustme
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub
from grpc_reflection.v1alpha.reflection_pb2 import ServerReflectionRequest
from grpc_reflection.v1alpha.reflection_pb2_grpc import ServerReflectionStub

from tests.support.redis_server import RedisServer
from tests.support.sidecar import PORTS, Sidecar, open_channel, toollatch
from tests.system.server.helpers import (
    available,
    exchange,
    post,
    refusal_to_start,
    scrape,
    write_rules,
)
from toollatch import Call, Client, InvalidArgument
from toollatch_sidecar.transport.access import ServerTls
from toollatch_sidecar.transport.tokens import read_tokens

TOKEN, NEXT_TOKEN = "planted-token-1", "planted-token-2"
EVERYWHERE = "0.0.0.0:0"
DENIED = grpc.StatusCode.UNAUTHENTICATED
NO_CONNECTION = grpc.StatusCode.UNAVAILABLE


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("access")
    authority = trustme.CA()
    server, client = authority.issue_cert("127.0.0.1"), authority.issue_cert("agent.test")
    stranger = trustme.CA().issue_cert("agent.test")
    contents = {
        "ca": authority.cert_pem.bytes(),
        "cert": server.cert_chain_pems[0].bytes(),
        "key": server.private_key_pem.bytes(),
        "client_cert": client.cert_chain_pems[0].bytes(),
        "client_key": client.private_key_pem.bytes(),
        "stranger_cert": stranger.cert_chain_pems[0].bytes(),
        "stranger_key": stranger.private_key_pem.bytes(),
        "tokens": f"{TOKEN}\n{NEXT_TOKEN}\n".encode(),
    }
    for name, content in contents.items():
        (folder / name).write_bytes(content)
    return SimpleNamespace(
        **{name: folder / name for name in contents},
        rules=write_rules(folder),
        tls=["--tls-cert", folder / "cert", "--tls-key", folder / "key"],
    )


def credentials(files, *key_and_cert):
    return grpc.ssl_channel_credentials(*(path.read_bytes() for path in (files.ca, *key_and_cert)))


def through_loopback(sidecar):
    return sidecar.address.replace("0.0.0.0", "127.0.0.1")


@pytest.fixture(scope="module")
def sidecar(files):
    access = ["--token-file", files.tokens, "--metrics-listen", "0", "--http-listen", "0"]
    with Sidecar(files.rules, *access) as sidecar:
        yield sidecar


@pytest.mark.parametrize("port", PORTS)
@pytest.mark.parametrize(
    ("header", "answer"),
    [
        (f"Bearer {TOKEN}", ["sign_in"]),
        (f"bearer {NEXT_TOKEN}", ["sign_in"]),
        (None, DENIED),
        ("Bearer", DENIED),
        (TOKEN, DENIED),
        (f"Digest {TOKEN}", DENIED),
        (f"Bearer {TOKEN[:-1]}", DENIED),
        (f"Bearer {TOKEN}0", DENIED),
    ],
)
def test_tokens_guard_both_ports(sidecar, port, header, answer):
    assert available(getattr(sidecar, port), authorization=header) == answer


@pytest.mark.parametrize("port", PORTS)
def test_tokens_do_not_guard_health(sidecar, port):
    with open_channel(getattr(sidecar, port)) as channel:
        reply = HealthStub(channel).Check(HealthCheckRequest())
    assert reply.status == HealthCheckResponse.SERVING


def test_tokens_guard_reflection(sidecar):
    request = ServerReflectionRequest(list_services="")
    with open_channel(sidecar.address) as channel:
        ask = ServerReflectionStub(channel).ServerReflectionInfo
        assert ask(iter([request])).code() == DENIED
        [reply] = ask(iter([request]), metadata=[("authorization", f"Bearer {TOKEN}")])
    assert "toollatch.v1.LatchService" in str(reply)


def test_tokens_guard_metrics(sidecar):
    assert scrape(sidecar, TOKEN)("toollatch_serving") == [1]
    for token in (None, "wrong"):
        with pytest.raises(HTTPError, match="401"):
            scrape(sidecar, token)


def test_tokens_guard_http_but_not_its_health(sidecar):
    chat = {"conversation": "c"}
    assert post(sidecar, "Query", chat, {"authorization": f"Bearer {TOKEN}"})[0] == 200
    for header in (None, "Bearer wrong"):
        status, reply = post(sidecar, "Query", chat, {"authorization": header})
        assert (status, reply["code"]) == (401, "unauthenticated")
    health = exchange(sidecar, "/grpc.health.v1.Health/Check", b"{}")
    assert health.body == b'{"status":"SERVING"}'


def test_http_has_the_same_tls_and_client_certificates(files):
    context = ssl.create_default_context(cafile=files.ca)
    with Sidecar(files.rules, *files.tls, "--client-ca", files.ca, "--http-listen", "0") as sidecar:
        for tls in (None, context):
            with pytest.raises((OSError, HTTPException)):
                post(sidecar, "Query", {"conversation": "c"}, tls=tls)
        context.load_cert_chain(files.client_cert, files.client_key)
        assert post(sidecar, "Query", {"conversation": "c"}, tls=context)[0] == 200


def test_tls_and_a_token_may_face_the_network(files):
    listeners = ["--listen", EVERYWHERE, "--metrics-listen", EVERYWHERE]
    with Sidecar(files.rules, *listeners, *files.tls, env={"TOOLLATCH_TOKEN": TOKEN}) as sidecar:
        address, header = through_loopback(sidecar), f"Bearer {TOKEN}"
        assert available(address, "", credentials(files), header) == ["sign_in"]
        assert available(address, "", credentials(files)) == DENIED
        assert available(address, "", None, header) == NO_CONNECTION

        trust = ssl.create_default_context(cafile=files.ca)
        assert scrape(sidecar, TOKEN, trust)("toollatch_serving") == [1]
        with pytest.raises(OSError):
            scrape(sidecar, TOKEN)

        query = ["query", "c", "--address", address, "--tls-ca", files.ca]
        assert toollatch(*query, env={"TOOLLATCH_TOKEN": TOKEN}).returncode == 0
        assert toollatch(*query, "--token-file", files.tokens).returncode == 0
        refused = toollatch(*query)
        assert (refused.returncode, "needs a token" in refused.stderr) == (2, True)


def test_client_certificates_may_face_the_network(files):
    listeners = ["--listen", EVERYWHERE, "--metrics-listen", EVERYWHERE]
    with Sidecar(files.rules, *listeners, *files.tls, "--client-ca", files.ca) as sidecar:
        address = through_loopback(sidecar)
        known = credentials(files, files.client_key, files.client_cert)
        stranger = credentials(files, files.stranger_key, files.stranger_cert)
        assert available(address, "", known) == ["sign_in"]
        assert available(address, "", stranger) == NO_CONNECTION
        assert available(address, "", credentials(files)) == NO_CONNECTION
        assert "The fast lane is off" in sidecar.log  # it would be a way round the certificates

        trust = ssl.create_default_context(cafile=files.ca)
        with pytest.raises(OSError):
            scrape(sidecar, tls=trust)
        trust.load_cert_chain(files.client_cert, files.client_key)
        assert scrape(sidecar, tls=trust)("toollatch_serving") == [1]

        identity = ["--client-cert", files.client_cert, "--client-key", files.client_key]
        health = toollatch("health", "--address", address, "--tls-ca", files.ca, *identity)
        assert health.stdout == "SERVING\n"


def test_insecure_leaves_protection_to_a_mesh():
    with Sidecar("--listen", EVERYWHERE, "--insecure", env={"TOOLLATCH_TOKEN": TOKEN}) as sidecar:
        assert available(through_loopback(sidecar)) == DENIED  # a token that is set still counts


def test_the_network_is_refused_with_half_the_protection(files):
    message = refusal_to_start("--listen", EVERYWHERE, *files.tls)
    assert "--token-file" in message and "--insecure" in message and "--tls-cert" not in message
    message = refusal_to_start("--listen", EVERYWHERE, "--token-file", files.tokens)
    assert "--tls-cert" in message and "--token-file" not in message


def test_metrics_do_not_face_the_network_unprotected():
    assert "--metrics-listen 0.0.0.0:0 faces" in refusal_to_start("--metrics-listen", EVERYWHERE)


def test_the_fast_lane_never_faces_the_network():
    assert "only a loopback" in refusal_to_start("--fast-listen", EVERYWHERE, "--insecure")


def test_client_certificates_need_tls(files):
    assert "--tls-cert" in refusal_to_start("--client-ca", files.ca)


def test_bad_certificate_files_are_named(files):
    with pytest.raises(InvalidArgument, match="client_key are not a PEM certificate and its"):
        ServerTls(files.cert, files.client_key, None)
    with pytest.raises(InvalidArgument, match="tokens holds no PEM certificate"):
        ServerTls(files.cert, files.key, files.tokens)


@pytest.mark.parametrize("saved", [b"abc", b"abc\n", b"\xef\xbb\xbfabc\r\n", b"\n  abc \t\n\n"])
def test_a_token_file_as_people_save_it(tmp_path, saved):
    (tmp_path / "token").write_bytes(saved)
    assert read_tokens(tmp_path / "token") == ("abc",)


@pytest.mark.parametrize("saved", [b"", b" \n", b"Bearer planted", "planted".encode("utf-16")])
def test_a_bad_token_file_is_refused_and_not_quoted(tmp_path, saved):
    (tmp_path / "token").write_bytes(saved)
    with pytest.raises(InvalidArgument) as raised:
        read_tokens(tmp_path / "token")
    assert "planted" not in str(raised.value).replace(str(tmp_path), "")


def test_an_empty_token_variable_does_not_turn_the_check_off():
    assert "TOOLLATCH_TOKEN is empty" in refusal_to_start(env={"TOOLLATCH_TOKEN": ""})


def test_no_secret_reaches_a_file_or_a_log(files, tmp_path):
    options = ["--log-level", "debug", "--decision-log", tmp_path / "decisions"]
    with (
        Sidecar(
            files.rules, *options, state=tmp_path / "state.db", env={"TOOLLATCH_TOKEN": TOKEN}
        ) as sidecar,
        Client(sidecar.address, token=TOKEN) as client,
    ):
        chat = client.conversation("findable")
        answers = [
            chat.admit("sign_in", {"card": "planted-value"}),
            chat.admit("pay", {"card": "planted-value"}),
            chat.admit("pay", '{"card": planted-value'),
            chat.record(Call("pay", '["planted-value"]')),
            available(sidecar.address, authorization="Bearer planted-guess"),
        ]
    written = b"".join(path.read_bytes() for path in tmp_path.iterdir())
    assert b"findable" in written
    assert b"planted" not in written + f"{sidecar.log}{answers}".encode()


def test_a_store_password_reaches_no_log():
    with RedisServer(password="planted-password") as store:
        with Sidecar("--log-level", "debug", state=store.url) as sidecar:
            output = sidecar.log
        for url in (store.url.replace("password", "guess"), store.url.replace("redis:", "rdis:")):
            result = toollatch("serve", "--listen", "127.0.0.1:0", "--state", url)
            assert result.returncode in (2, 3)
            output += result.stderr
    assert "planted" not in output
    assert "Traceback" not in output


def test_a_server_that_hides_its_settings_must_be_vouched_for(files):
    with RedisServer("--rename-command", "CONFIG", "") as store:
        url = f"redis://127.0.0.1:{store.port}"
        assert "--trust-server-settings" in refusal_to_start("--state", url)
        with Sidecar(files.rules, "--trust-server-settings", state=url) as sidecar:
            assert available(sidecar.address) == ["sign_in"]


def test_the_log_names_postgresql_without_its_url(files, postgres_url):
    with Sidecar(files.rules, state=postgres_url) as sidecar:
        assert available(sidecar.address) == ["sign_in"]
    assert "State is in PostgreSQL" in sidecar.log
    assert "://" not in sidecar.log


def test_the_log_says_where_a_state_file_is_and_whether_it_is_new(files, tmp_path):
    state = tmp_path / "logged.db"
    for remark in (", a new file with no history", "\n"):
        with Sidecar(files.rules, state=str(state)) as sidecar:
            assert f"State is in {state}{remark}" in sidecar.log
