from tests.system.faults.conftest import relay, state, unprotected  # noqa: F401
