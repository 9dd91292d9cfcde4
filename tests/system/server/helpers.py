"""Plain gRPC calls and scrapes, so that these tests see what any client would."""

import http.client
import json
import urllib.request
from contextlib import closing

import grpc
from prometheus_client.parser import text_string_to_metric_families

from tests.support.sidecar import PATIENCE, open_channel, toollatch
from toollatch.v1 import latch_pb2 as pb
from toollatch.v1.latch_pb2_grpc import LatchServiceStub

RULES = """\
tools:
  - name: sign_in
  - name: pay
    prerequisites: [sign_in]
    rerun: disabled
"""


def write_rules(folder, text=RULES, name="tools.yaml"):
    path = folder / name
    path.write_text(text)
    return path


def available(address, toolset="", credentials=None, authorization=None):
    """The tools of a new conversation, or the status code that came instead."""
    metadata = [("authorization", authorization)] if authorization else None
    with open_channel(address, credentials) as channel:
        request = pb.QueryRequest(toolset=toolset, conversation="new")
        try:
            return list(LatchServiceStub(channel).Query(request, PATIENCE, metadata).available)
        except grpc.RpcError as error:
            return error.code()


def exchange(sidecar, path, body=None, headers=None, method="POST", tls=None):
    """One HTTP request. The response has its `body` read. A header that is None is left out."""
    kind = http.client.HTTPSConnection if tls else http.client.HTTPConnection
    options = {"context": tls} if tls else {}
    headers = {"content-type": "application/json", **(headers or {})}
    with closing(kind(sidecar.http_address, timeout=PATIENCE, **options)) as connection:
        connection.request(method, path, body, {k: v for k, v in headers.items() if v is not None})
        response = connection.getresponse()
        response.body = response.read()
    return response


def post(sidecar, name, document, headers=None, tls=None):
    """Calls a method in JSON, given as a value or as bytes. Gives the status and the reply."""
    body = document if isinstance(document, bytes) else json.dumps(document).encode()
    response = exchange(sidecar, f"/toollatch.v1.LatchService/{name}", body, headers, tls=tls)
    return response.status, json.loads(response.body)


def refusal_to_start(*args, env=None):
    """What `toollatch serve` says as it exits."""
    result = toollatch("serve", "--listen", "127.0.0.1:0", "--state", "memory", *args, env=env)
    assert result.returncode == 2, result.stderr
    assert "Traceback" not in result.stderr
    return result.stderr


def scrape(sidecar, token=None, tls=None):
    """A function from a metric's name and some of its labels to the samples' values."""
    port = sidecar.wait_for_log(r"Metrics are on \S+:(\d+)")[1]
    request = urllib.request.Request(
        f"{'https' if tls else 'http'}://127.0.0.1:{port}/metrics",
        headers={"Authorization": f"Bearer {token}"} if token else {},
    )
    opener = urllib.request.build_opener(
        urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=tls)
    )
    with opener.open(request, timeout=PATIENCE) as response:
        families = list(text_string_to_metric_families(response.read().decode()))
    return lambda name, **labels: [
        sample.value
        for family in families
        for sample in family.samples
        if sample.name == name and labels.items() <= sample.labels.items()
    ]
