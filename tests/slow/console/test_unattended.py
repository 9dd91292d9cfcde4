"""Approving and pausing in the console."""

import re
import time

import pytest
from playwright.sync_api import expect

from tests.slow.console.actions import card, confirm, items
from tests.slow.console.test_frame import MARKUP, fits
from tests.support.sidecar import PATIENCE, Sidecar
from toollatch import Client, Latch, Reason

WIRE = {"name": "wire", "needsApproval": {"by": "operator", "within": "2h"}}


@pytest.fixture
def sidecar(page, tmp_path):
    page.add_init_script("try { sessionStorage.setItem('toollatch.token', 'operator') } catch {}")
    token = {"TOOLLATCH_OPERATOR_TOKEN": "operator"}
    with Sidecar("--http-listen", "127.0.0.1:0", env=token, state=tmp_path / "state.db") as sidecar:
        yield sidecar


@pytest.fixture
def client(sidecar):
    with Client(sidecar.address, toolset="shop", token="operator", timeout=PATIENCE) as client:
        yield client


def test_an_approver_sees_every_argument_and_decides(page, visit, client):
    client.register([WIRE])
    yes, no = client.conversation("yes"), client.conversation("no")
    arguments = {"to": "DE\u202e89\u3164", MARKUP: [MARKUP, 2**64 + 1], "memo": "w" * 500}
    yes.admit("wire", arguments)
    no.admit("wire", {})
    page.set_viewport_size({"width": 360, "height": 700})
    visit()
    waiting = card(page, "Approvals that wait").get_by_role("listitem")
    expect(waiting).to_have_count(2)
    assert page.locator(".injected").count() == 0 and fits(page)
    page.get_by_role("button", name="Approve wire in yes").click()
    for text in '"DE\\u202e89\\u3164"', str(2**64 + 1), "w" * 500:
        expect(page.get_by_role("dialog")).to_contain_text(text)
    confirm(page, "Approve call", "", by="ana")
    expect(waiting).to_have_count(1)
    page.get_by_role("button", name="Deny wire in no").click()
    confirm(page, "Deny call", "not ours")
    expect(page.get_by_text("No call waits")).to_be_visible()
    assert yes.admit("wire", arguments) and "not ours" in no.admit("wire", {}).message
    visit("conversation", id="no")
    expect(card(page, "Timeline")).to_contain_text("Denied by supportnot ours")


def test_an_hour_old_request_outlives_its_process_and_runs_once(request, tmp_path):
    state = {"state": tmp_path / "state.db", "clock": lambda: time.time() - 3600}
    with Latch([WIRE], toolset="shop", **state) as latch:
        assert latch.conversation("c").admit("wire", {"n": 1}).approval
    page, visit, client = map(request.getfixturevalue, ["page", "visit", "client"])
    visit()
    expect(card(page, "Approvals that wait")).to_contain_text("1 hour ago")
    page.get_by_role("button", name="Approve wire").click()
    confirm(page, "Approve call", "", by="ana")
    expect(page.get_by_text("No call waits")).to_be_visible()
    chat = client.conversation("c")
    assert chat.admit("wire", {"n": 1}) and not chat.admit("wire", {"n": 1})


def test_the_later_of_two_approvers_is_told(page, visit, client):
    client.register([WIRE])
    id = client.conversation("c").admit("wire").approval
    visit()
    page.get_by_role("button", name="Approve wire").click()
    client.deny(id, note="no")
    confirm(page, "Approve call", "")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("already")


def test_a_tool_is_paused_and_resumed(page, visit, client):
    client.register([{"name": "pay"}])
    chat = client.conversation("c")
    visit()
    page.get_by_role("button", name="Pause").click()
    page.get_by_label("Tool or group").fill("pay")
    confirm(page, "Pause calls", "double charges")
    expect(card(page, "Paused")).to_contain_text(re.compile("pay.*by supportdouble charges"))
    assert chat.admit("pay").reason == Reason.PAUSED
    visit("rules")
    page.get_by_role("button", name="Resume pay").click()
    page.get_by_role("button", name="Resume calls").click()
    expect(card(page, "Paused")).to_be_hidden()
    assert chat.admit("pay")


def test_an_adjustment_is_shown_and_a_run_found_by_its_key(page, visit, client):
    client.register([{"name": "pay", "limits": {"all": {"sum": "args.n", "scope": "toolset"}}}])
    chat = client.conversation("c")
    verdicts = [chat.admit("pay", {"n": 1000}) for _ in range(2)]
    chat.record(verdicts[0].run)
    client.adjust("pay.all", amount=-0.5, note="a coupon")
    visit("budgets")
    expect(card(page, "Counts in use")).to_contain_text(re.compile("1,999.5.*Adjusted by -0.5 on"))
    visit("runs", key=verdicts[1].key)
    expect(items(page)).to_have_text([re.compile("Pending")])
