"""Stands between a client and a real sidecar, to lose, hold or change its replies."""

import threading
from concurrent.futures import ThreadPoolExecutor

import grpc

from tests.support.sidecar import PATIENCE, open_channel


class Relay(grpc.GenericRpcHandler):
    def __init__(self, upstream):
        self.requests = []  # (method, bytes), as they came
        self._faults = {}
        self._channel = open_channel(upstream)
        self._server = grpc.server(ThreadPoolExecutor(8), handlers=[self])
        self.address = f"127.0.0.1:{self._server.add_insecure_port('127.0.0.1:0')}"

    def __enter__(self):
        self._server.start()
        return self

    def __exit__(self, *exception):
        self._server.stop(None).wait()
        self._channel.close()

    def next(self, method, *faults):
        """Each fault is given one call's `forward` and context, and returns the reply."""
        self._faults.setdefault(method, []).extend(faults)

    def sent(self, method):
        return [request for name, request in self.requests if name == method]

    def service(self, details):
        method = details.method.rpartition("/")[2]
        if method == "Locate" and not self._faults.get(method):
            return None  # or the client would leave for the sidecar's lane

        def relay(request, context):
            def forward():
                try:
                    return self._channel.unary_unary(details.method)(request, PATIENCE)
                except grpc.RpcError as error:
                    context.abort(error.code(), error.details())

            self.requests.append((method, request))
            faults = self._faults.get(method)
            return faults.pop(0)(forward, context) if faults else forward()

        return grpc.unary_unary_rpc_method_handler(relay)


def pass_on(forward, context):
    return forward()


def lose_reply(forward, context):
    forward()
    context.abort(grpc.StatusCode.UNAVAILABLE, "the reply was lost")


def lose_request(forward, context):
    context.abort(grpc.StatusCode.UNAVAILABLE, "the request was lost")


def fail_with(status):
    return lambda forward, context: context.abort(status, "it went wrong")


def reply_with(reply):
    return lambda forward, context: reply


class Hold:
    """Holds a call until `resume` is set: before the sidecar has seen it, or after."""

    def __init__(self, when):
        self.reached = threading.Event()
        self.resume = threading.Event()
        self._when = when

    def __call__(self, forward, context):
        reply = forward() if self._when == "after" else None
        self.reached.set()
        self.resume.wait(PATIENCE)
        if self._when == "after":
            return reply
        return forward() if context.is_active() else b""
