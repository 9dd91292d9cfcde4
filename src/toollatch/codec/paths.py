"""The paths of gRPC methods."""

from typing import Final

LATCH: Final = "/toollatch.v1.LatchService/"  # and the method's name
OPERATOR: Final = "/toollatch.v1.OperatorService/"
LOCATE: Final = "/toollatch.v1.LaneService/Locate"
PROVE: Final = "/toollatch.v1.LaneService/Prove"
HEALTH_CHECK: Final = "/grpc.health.v1.Health/Check"
SERVING: Final = b"\x08\x01"  # its reply: HealthCheckResponse{status: SERVING}
