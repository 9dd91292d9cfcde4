"""Answers a coding agent's hook events.

A new process starts for each event, so this package imports little: `typing`, `pathlib`, `socket`,
protobuf and msgspec would each take a large part of its time.
"""
