"""What the two ports serve beside the rules: health, reflection, statuses and shutdown."""

import json
import shutil
import signal
import subprocess
import threading

import grpc
import pytest
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

from tests.support.needs import require
from tests.support.redis_server import RedisServer
from tests.support.sidecar import PATIENCE, PORTS, Sidecar, eventually, open_channel, toollatch
from tests.system.server.helpers import write_rules
from toollatch import Client
from toollatch.bounds import MAX_REQUEST_BYTES
from toollatch.v1 import latch_pb2 as pb
from toollatch.v1.latch_pb2_grpc import LatchServiceStub


@pytest.fixture(scope="module")
def sidecar(tmp_path_factory):
    with Sidecar(write_rules(tmp_path_factory.mktemp("rules"))) as sidecar:
        yield sidecar


@pytest.fixture(params=PORTS)
def channel(request, sidecar):
    with open_channel(getattr(sidecar, request.param)) as channel:
        yield channel


def failure(call, request):
    with pytest.raises(grpc.RpcError) as raised:
        call(request, timeout=PATIENCE)
    return raised.value


@pytest.mark.parametrize("service", ["", "toollatch.v1.LatchService"])
def test_health_is_serving(channel, service):
    reply = HealthStub(channel).Check(HealthCheckRequest(service=service))
    assert reply.status == HealthCheckResponse.SERVING


def test_health_of_another_service_is_not_found(channel):
    error = failure(HealthStub(channel).Check, HealthCheckRequest(service="other"))
    assert error.code() == grpc.StatusCode.NOT_FOUND


def test_a_garbled_health_check_is_invalid(channel):
    error = failure(channel.unary_unary("/grpc.health.v1.Health/Check"), b"\xff")
    assert error.code() == grpc.StatusCode.INVALID_ARGUMENT


def test_an_unknown_method_is_unimplemented(channel):
    error = failure(channel.unary_unary("/toollatch.v1.LatchService/Pay"), b"")
    assert error.code() == grpc.StatusCode.UNIMPLEMENTED


def test_an_error_keeps_its_code_and_text(channel):
    request = pb.QueryRequest(toolset="café 100%", conversation="c")
    error = failure(LatchServiceStub(channel).Query, request)
    assert error.code() == grpc.StatusCode.NOT_FOUND
    assert "café 100%" in error.details()


def test_a_request_may_reach_the_limit_but_not_pass_it(channel):
    def of_size(size):
        request = pb.AdmitRequest(conversation="big", dry_run=True)
        call = request.calls.add(tool="sign_in", arguments=" " * size)
        call.arguments = " " * (2 * size - request.ByteSize())
        assert request.ByteSize() == size
        return request

    admit = LatchServiceStub(channel).Admit
    assert admit(of_size(MAX_REQUEST_BYTES)).verdicts[0].allowed
    error = failure(admit, of_size(MAX_REQUEST_BYTES + 1))
    assert error.code() == grpc.StatusCode.INVALID_ARGUMENT


def test_grpcurl_needs_no_proto_file(sidecar):
    require(shutil.which("grpcurl"), "needs grpcurl on PATH")

    def grpcurl(*args):
        return subprocess.check_output(["grpcurl", "-plaintext", *args], text=True)

    assert "toollatch.v1.LatchService" in grpcurl(sidecar.address, "list").split()
    assert "SERVING" in grpcurl(sidecar.address, "grpc.health.v1.Health/Check")
    reply = grpcurl(
        "-d", '{"conversation": "c"}', sidecar.address, "toollatch.v1.LatchService/Query"
    )
    assert json.loads(reply)["available"] == ["sign_in"]


@pytest.mark.parametrize(
    ("port", "stop"), [("address", signal.SIGTERM), ("fast_address", signal.SIGINT)]
)
def test_stopping_lets_a_request_in_flight_finish(tmp_path, port, stop):
    may_finish = threading.Event()
    # A request that has not all come gets only a moment, which a busy machine can miss.
    (tmp_path / "sitecustomize.py").write_text(
        "from toollatch_sidecar.transport import grpc_listener\n"
        f"grpc_listener._QUIET_SECONDS = {PATIENCE}\n"
    )
    patient = {"PYTHONPATH": tmp_path}

    def slow_request():
        may_finish.wait(PATIENCE)
        call = pb.Call(tool="sign_in")
        yield pb.AdmitRequest(conversation="c", calls=[call]).SerializeToString()

    with (
        Sidecar(write_rules(tmp_path), state=tmp_path / "state.db", env=patient) as sidecar,
        open_channel(sidecar.address) as watched,
        open_channel(getattr(sidecar, port)) as channel,
    ):
        statuses = HealthStub(watched).Watch(HealthCheckRequest(), timeout=PATIENCE)
        assert next(statuses).status == HealthCheckResponse.SERVING
        HealthStub(channel).Check(HealthCheckRequest())  # connects
        reply = channel.stream_unary("/toollatch.v1.LatchService/Admit").future(slow_request())
        HealthStub(channel).Check(HealthCheckRequest())  # follows the slow request's headers

        sidecar.process.send_signal(stop)
        assert [update.status for update in statuses] == [HealthCheckResponse.NOT_SERVING]
        may_finish.set()
        [verdict] = pb.AdmitResponse.FromString(reply.result(PATIENCE)).verdicts
        assert verdict.allowed
        assert sidecar.process.wait(PATIENCE) == 0
        assert "Traceback" not in sidecar.log

        with Client(sidecar.restart().address) as client:
            assert [run.id for run in client.conversation("c").history()] == [verdict.run]


def test_health_follows_the_store():
    with RedisServer() as store, Sidecar(state=store.url) as sidecar:

        def health(*args):
            result = toollatch("health", "--address", sidecar.address, *args)
            return result.stdout.strip(), result.returncode

        store.kill()
        eventually(lambda: health() == ("NOT_SERVING", 3))
        assert health("--live") == ("NOT_SERVING", 0)
        store.start()
        eventually(lambda: health() == ("SERVING", 0))
