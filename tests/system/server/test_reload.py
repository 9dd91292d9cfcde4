"""Toolsets from files."""

import asyncio
import sys

import pytest

from tests.support.sidecar import PATIENCE, Sidecar, eventually
from tests.system.server.helpers import RULES, available, refusal_to_start, scrape, write_rules
from toollatch import Client, FailedPrecondition
from toollatch_sidecar.service import reload

HALF = RULES[: RULES.index("    prerequisites")]  # valid, and lets anyone pay twice


def test_each_file_follows_its_own_changes(tmp_path):
    # The layout of a ConfigMap's volume, which is updated by swapping the ..data link.
    for version, text in (("..v1", RULES), ("..v2", "- name: swapped")):
        (tmp_path / version).mkdir()
        write_rules(tmp_path / version, text)
    (tmp_path / "..data").symlink_to("..v1")
    (tmp_path / "tools.yaml").symlink_to("..data/tools.yaml")
    edited, broken = (write_rules(tmp_path, name=name) for name in ("a=b.yaml", "broken.yaml"))
    manifests = [edited, f"mounted={tmp_path / 'tools.yaml'}", f"broken={broken}"]

    with Sidecar(*manifests, "--metrics-listen", "127.0.0.1:0") as sidecar:
        with Client(sidecar.address) as client, pytest.raises(FailedPrecondition):
            client.register([{"name": "other"}])
        edited.write_text("- name: edited")
        (tmp_path / "..new").symlink_to("..v2")
        (tmp_path / "..new").rename(tmp_path / "..data")
        broken.write_text(RULES.replace("prerequisites", "prerequisite"))

        eventually(lambda: available(sidecar.address) == ["edited"])
        eventually(lambda: available(sidecar.address, "mounted") == ["swapped"])
        sidecar.wait_for_log(r"(?s)'broken' keeps its last good rules.*prerequisite")
        assert available(sidecar.address, "broken") == ["sign_in"]
        sidecar.wait_for_log("Reloaded toolset 'mounted'")
        metric = scrape(sidecar)
        assert metric("toollatch_reloads_total", toolset="mounted", result="ok") == [1]
        assert metric("toollatch_reloads_total", toolset="broken", result="failed") == [1]
        assert metric("toollatch_manifest_current", toolset="broken") == [0]


def test_a_bad_manifest_stops_the_start(tmp_path):
    assert "missing.yaml" in refusal_to_start(tmp_path / "missing.yaml")
    assert "names no manifest" in refusal_to_start("shop=")
    assert "sign_on" in refusal_to_start(write_rules(tmp_path, RULES.replace("in]", "on]")))


def test_two_manifests_need_names(tmp_path):
    rules = write_rules(tmp_path)
    assert "NAME=MANIFEST" in refusal_to_start(rules, f"default={rules}")


class TestFollowing:
    """Time is stepped by hand: each step lets the follower run until it sleeps again."""

    @pytest.fixture
    async def file(self, tmp_path, monkeypatch):
        file = reload.ManifestFile("default", write_rules(tmp_path, "- name: old"))
        self.applied = []
        self.turns = asyncio.Queue()
        self.asleep = asyncio.Queue()

        async def sleep(seconds):
            self.asleep.put_nowait(seconds)
            await self.turns.get()

        async def pin(name, rules):
            self.applied.append(rules.tools[-1])

        monkeypatch.setattr(reload, "sleep", sleep)
        following = asyncio.create_task(file.follow(pin))
        await self.asleep.get()
        yield file
        following.cancel()

    async def step(self, times=1):
        for _ in range(times):
            self.turns.put_nowait(None)
            await asyncio.wait_for(self.asleep.get(), PATIENCE)

    async def test_an_unchanged_file_is_left_alone(self, file):
        await self.step(5)
        assert self.applied == []

    async def test_a_file_that_is_still_growing_waits(self, file):
        file.path.write_text(HALF)
        await self.step()
        file.path.write_text(RULES)
        await self.step(5)
        assert [tool.rerun for tool in self.applied] == ["disabled"]

    @pytest.mark.skipif(sys.platform != "linux", reason="only Linux says who has a file open")
    async def test_a_writer_that_stalls_is_waited_for(self, file):
        with file.path.open("w") as writer:
            print(HALF, end="", file=writer, flush=True)
            await self.step(6)
            assert (self.applied, file.current) == ([], False)
            writer.write(RULES.removeprefix(HALF))
        await self.step(4)
        assert ([tool.rerun for tool in self.applied], file.current) == (["disabled"], True)

    @pytest.mark.parametrize("text", [None, "", '{"tools": [{"name": "pay"}'])
    async def test_a_failure_counts_once_and_is_recovered_from(self, file, text):
        file.path.unlink()
        if text is not None:
            file.path.write_text(text)
        await self.step(6)
        assert (self.applied, file.results["failed"], file.current) == ([], 1, False)
        file.path.write_text(RULES)
        await self.step(4)
        assert (len(self.applied), file.results["ok"], file.current) == (1, 1, True)
