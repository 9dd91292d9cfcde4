"""Requests, answers and rules to and from protobuf, for both ends."""
