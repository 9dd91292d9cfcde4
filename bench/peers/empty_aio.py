"""A grpc.aio server on uvloop whose Query does nothing, not even decode its request."""

import sys

import grpc
import uvloop


async def query(request: bytes, context: object) -> bytes:
    return b""


async def serve(address: str) -> None:
    server = grpc.aio.server(options=[("grpc.so_reuseport", 0)])
    methods: dict[str, grpc.RpcMethodHandler[bytes, bytes]]
    methods = {"Query": grpc.unary_unary_rpc_method_handler(query)}
    server.add_generic_rpc_handlers(
        [grpc.method_handlers_generic_handler("toollatch.v1.LatchService", methods)]
    )
    server.add_insecure_port(address)
    await server.start()
    await server.wait_for_termination()


if __name__ == "__main__":
    uvloop.run(serve(sys.argv[1]))
