import pytest
from click.testing import CliRunner

from toollatch_sidecar.cli.group import group


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs a command in a folder that holds the given files, such as `tools_yaml=TEXT`."""
    monkeypatch.chdir(tmp_path)

    def run(*args, stdin=None, **files):
        for name, content in files.items():
            path = tmp_path / name.replace("_", ".")
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return CliRunner().invoke(group, list(map(str, args)), stdin, catch_exceptions=False)

    return run
