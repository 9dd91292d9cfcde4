"""Toolsets from files."""

import asyncio
import json
import signal
import sys

import pytest

from tests.support.sidecar import PATIENCE, Sidecar, eventually
from tests.system.server.helpers import RULES, available, refusal_to_start, scrape, write_rules
from toollatch import Client, FailedPrecondition, Unavailable
from toollatch.manifest import load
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
        edited.write_text(RULES.replace("tools:", "tools:\n  - name: edited"))
        (tmp_path / "..new").symlink_to("..v2")
        (tmp_path / "..new").rename(tmp_path / "..data")
        broken.write_text(RULES.replace("prerequisites", "prerequisite"))

        eventually(lambda: available(sidecar.address) == ["edited", "sign_in"])
        eventually(lambda: available(sidecar.address, "mounted") == ["swapped"])
        sidecar.wait_for_log(r"(?s)'broken' keeps its last good rules.*prerequisite")
        assert available(sidecar.address, "broken") == ["sign_in"]
        sidecar.wait_for_log("Reloaded toolset 'mounted'")
        metric = scrape(sidecar)
        assert metric("toollatch_reloads_total", toolset="mounted", result="ok") == [1]
        assert metric("toollatch_reloads_total", toolset="broken", result="failed") == [1]
        assert metric("toollatch_manifest_current", toolset="broken") == [0]


def test_a_file_that_may_be_cut_short_waits_for_sighup(tmp_path):
    rules = write_rules(tmp_path)
    with Sidecar(rules, "--metrics-listen", "127.0.0.1:0") as sidecar:
        rules.write_text(HALF)
        sidecar.wait_for_log("may be cut short.*'pay'.*SIGHUP")
        metric = scrape(sidecar)
        assert metric("toollatch_reloads_total", result="held") == [1]
        assert metric("toollatch_manifest_current") == [0]
        assert available(sidecar.address) == ["sign_in"]
        sidecar.process.send_signal(signal.SIGHUP)
        eventually(lambda: scrape(sidecar)("toollatch_manifest_current") == [1])
        assert available(sidecar.address) == ["sign_in", "pay"]


def test_a_change_that_would_lose_counts_is_handled_as_a_bad_file(tmp_path):
    text = "[{name: pay, limits: {once: {max: 1, scope: toolset, per: [args.order]}}}]"
    rules, state = write_rules(tmp_path, text), tmp_path / "state.db"
    with Sidecar(rules, state=state) as sidecar, Client(sidecar.address) as client:
        assert client.conversation("a").admit("pay", {"order": 1})
        rules.write_text(text.replace("once", "renamed"))
        sidecar.wait_for_log(r"(?s)keeps its last good rules.*startAfresh")
        assert not client.conversation("b").admit("pay", {"order": 1})
    assert "startAfresh" in refusal_to_start(rules, "--state", state)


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
        file = reload.ManifestFile("default", write_rules(tmp_path, "- name: sign_in"))
        self.applied, self.errors = [], []
        self.turns = asyncio.Queue()
        self.asleep = asyncio.Queue()

        async def sleep(seconds):
            self.asleep.put_nowait(seconds)
            await self.turns.get()

        def pin(name, rules):
            if self.errors:
                raise self.errors.pop()
            self.applied.append(rules.tools[-1])

        monkeypatch.setattr(reload, "sleep", sleep)
        following = asyncio.create_task(file.follow(pin))
        await self.asleep.get()
        yield file
        following.cancel()

    async def settle(self):
        await self.step(6)

    async def step(self, times=1):
        for _ in range(times):
            self.turns.put_nowait(None)
            await asyncio.wait_for(self.asleep.get(), PATIENCE)

    async def test_an_unchanged_file_is_left_alone(self, file):
        await self.settle()
        assert self.applied == []

    async def test_a_file_that_is_still_growing_waits(self, file):
        file.path.write_text(HALF)
        await self.step()
        file.path.write_text(RULES)
        await self.settle()
        assert [tool.rerun for tool in self.applied] == ["disabled"]

    @pytest.mark.skipif(sys.platform != "linux", reason="only Linux says who has a file open")
    async def test_a_writer_that_stalls_is_waited_for(self, file):
        with file.path.open("w") as writer:
            print(HALF, end="", file=writer, flush=True)
            await self.settle()
            assert (self.applied, file.current) == ([], False)
            writer.write(RULES.removeprefix(HALF))
        await self.settle()
        assert ([tool.rerun for tool in self.applied], file.current) == (["disabled"], True)

    @pytest.mark.parametrize("text", [None, "", '{"tools": [{"name": "pay"}'])
    async def test_a_failure_counts_once_and_is_recovered_from(self, file, text):
        file.path.unlink()
        if text is not None:
            file.path.write_text(text)
        await self.settle()
        assert (self.applied, file.results["failed"], file.current) == ([], 1, False)
        file.path.write_text(RULES)
        await self.settle()
        assert (len(self.applied), file.results["ok"], file.current) == (1, 1, True)

    @pytest.fixture
    async def paying(self, file):
        file.path.write_text(RULES)
        await self.settle()
        self.applied.clear()
        return file

    def rename_into_place(self, file, text):
        write_rules(file.path.parent, text, "new").rename(file.path)

    async def test_a_rename_applies_what_was_held(self, paying):
        paying.path.write_text(HALF)
        await self.settle()
        assert (self.applied, paying.results["held"], paying.current) == ([], 1, False)
        self.rename_into_place(paying, HALF)
        await self.settle()
        assert ([tool.rerun for tool in self.applied], paying.current) == (["allowed"], True)

    @pytest.mark.parametrize("earlier", ["rename", "sighup", "removal"])
    async def test_nothing_earlier_vouches_for_a_later_write(self, paying, earlier):
        if earlier == "rename":
            self.rename_into_place(paying, RULES)
        elif earlier == "sighup":
            paying.confirm()
        else:
            paying.path.rename(paying.path.with_name("old"))
        await self.step()
        paying.path.write_text(HALF)
        await self.settle()
        assert paying.results["held"] == 1
        assert all(tool.rerun == "disabled" for tool in self.applied)

    @pytest.mark.parametrize(
        "text", [json.dumps([{"name": "sign_in"}, {"name": "pay"}]), f"{HALF}mode: enforce"]
    )
    async def test_a_list_that_is_seen_to_end_is_not_cut_short(self, paying, text):
        paying.path.write_text(text)
        await self.settle()
        assert [(tool.name, tool.rerun) for tool in self.applied] == [("pay", "allowed")]

    @pytest.mark.parametrize(
        "text", [RULES[: RULES.index("  - name: pay")], f"{RULES}    require: false"]
    )
    async def test_taking_out_or_switching_off_the_last_tool_applies_at_once(self, paying, text):
        paying.path.write_text(text)
        await self.settle()
        assert (self.applied, paying.results["held"]) == ([load(text).rules.tools[-1]], 0)

    @pytest.mark.parametrize(("error", "applied"), [(FailedPrecondition, 0), (Unavailable, 1)])
    async def test_only_an_outage_is_tried_again(self, file, error, applied):
        self.errors = [error("refused")] * 2
        file.path.write_text(RULES)
        await self.settle()
        assert (self.applied, file.current) == ([], False)
        await self.step(15)
        assert (len(self.applied), file.results["failed"], file.current) == (applied, 1, applied)

    @pytest.fixture
    async def included(self, file):
        """The file that has the rules, for tools that another lists."""
        write_rules(file.path.parent, "[{name: sign_in}, {name: pay}]", "list.yaml")
        included = write_rules(file.path.parent, RULES, "included.yaml")
        self.rename_into_place(file, "include:\n- list.yaml\n- included.yaml\n")
        await self.step(12)
        assert [tool.rerun for tool in self.applied] == ["disabled"]
        self.applied.clear()
        return included

    async def test_an_included_file_is_followed(self, file, included):
        included.write_text(f"{RULES}  - name: added")
        await self.settle()
        assert [tool.name for tool in self.applied] == ["added"]

    @pytest.mark.parametrize("cut", [HALF, RULES[: RULES.index("  - name: pay")], "tools:"])
    async def test_it_may_be_cut_short_too(self, file, included, cut):
        included.write_text(cut)
        await self.settle()
        assert (self.applied, file.results["held"]) == ([], 1)
        file.confirm()
        await self.settle()
        assert [tool.rerun for tool in self.applied] == ["allowed"]

    async def test_and_so_may_the_list_of_files(self, file, included):
        file.path.write_text("include:\n- list.yaml\n")
        await self.settle()
        assert (self.applied, file.results["held"]) == ([], 1)

    async def test_a_file_is_waited_for_and_let_go(self, file):
        file.path.write_text("include: later.yaml\ntools: [{name: sign_in}]")
        await self.settle()
        assert (self.applied, file.results["failed"]) == ([], 1)
        later = write_rules(file.path.parent, "name: later", "later.yaml")
        await self.settle()
        self.rename_into_place(file, "name: alone")
        await self.settle()
        later.unlink()
        await self.settle()
        assert ([tool.name for tool in self.applied], file.current) == (["sign_in", "alone"], True)


def test_a_client_resolves_includes_and_a_sidecar_follows_them(tmp_path):
    included = write_rules(tmp_path, name="included.yaml")
    main = write_rules(tmp_path, "include: included.yaml")
    with Sidecar(main) as sidecar, Client(sidecar.address) as client:
        client.register(main, "sent")
        assert client.describe("sent") == client.describe() == load(RULES).rules
        included.write_text(RULES.replace("tools:", "tools:\n  - name: edited"))
        eventually(lambda: available(sidecar.address) == ["edited", "sign_in"])
