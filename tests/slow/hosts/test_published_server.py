"""The proxy, with no sidecar, between the official client and the published filesystem server."""

import json

import pytest
from mcp import Client, StdioServerParameters

from tests.slow.hosts.agents import installed
from tests.support.sidecar import TOOLLATCH

RULES = {
    "unlisted": "allow",
    "tools": [
        {"name": "read_text_file"},
        {
            "name": "write_file",
            "prerequisites": [{"tool": "read_text_file", "same": ["path"]}],
            "rerun": "allowedWithDifferentParameters",
        },
    ],
}


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_a_file_is_read_before_it_is_written_and_a_restart_forgets_nothing(tmp_path, mode):
    manifest, folder = tmp_path / "tools.json", tmp_path / "files"
    manifest.write_text(json.dumps(RULES))
    folder.mkdir()
    file = folder / "a.txt"
    server = [installed("filesystem", ".bin/mcp-server-filesystem"), str(folder)]
    options = ["--manifest", str(manifest), "--state", str(tmp_path / "db"), "--conversation", "c"]
    proxy = StdioServerParameters(command=TOOLLATCH, args=["mcp", *options, "--", *server])
    read, write = {"path": str(file)}, {"path": str(file), "content": "né" * 500_000}

    async with Client(StdioServerParameters(command=server[0], args=server[1:]), mode=mode) as bare:
        tools = (await bare.list_tools()).tools
    async with Client(proxy, mode=mode) as client:
        assert (await client.call_tool("read_text_file", read)).is_error  # there is no file yet
        assert (await client.call_tool("write_file", write)).is_error
        file.write_text("old")
        assert (await client.call_tool("read_text_file", read)).content[0].text == "old"
        assert (await client.list_tools()).tools == tools
        assert not (await client.call_tool("write_file", write)).is_error
        assert (await client.call_tool("read_text_file", read)).content[0].text == write["content"]
    file.write_text("changed since")
    async with Client(proxy, mode=mode) as client:
        # The server would drop the key that its schema does not list, so this is the same call.
        assert (await client.call_tool("write_file", write | {"again": True})).is_error
    assert file.read_text() == "changed since"
