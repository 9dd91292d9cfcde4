from tests.system.faults.conftest import relay, state  # noqa: F401
