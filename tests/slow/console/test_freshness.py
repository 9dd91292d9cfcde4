"""A view is up to date or says that it is not, and keeps the operator's place meanwhile."""

import re

import pytest
from playwright.sync_api import expect

from tests.slow.console.actions import card, confirm, hold, items
from tests.support.sidecar import PATIENCE
from toollatch import Call, Client, Outcome

RELOAD = 16_000  # milliseconds


def doubt(client, id):
    client.conversation(id).record(Call("pay"), Outcome.UNKNOWN)


@pytest.fixture
def bank(client, page):
    client.register([{"name": "pay"}])
    page.clock.install()
    return client


def test_the_overview_reloads_whatever_the_operator_holds(page, visit, bank):
    doubt(bank, "c0")
    visit()
    runs, settle = card(page, "Runs in doubt").get_by_role("listitem"), "Settle pay in c0"

    def sees_a_new_run():
        doubt(bank, f"c{(before := runs.count())}")
        page.clock.fast_forward(RELOAD)
        expect(runs).to_have_count(before + 1)

    page.get_by_label("Toolset").focus()
    sees_a_new_run()
    expect(page.get_by_label("Toolset")).to_be_focused()
    runs.first.locator("strong").select_text()
    sees_a_new_run()
    assert page.evaluate("String(getSelection())") == "pay"
    page.get_by_role("button", name=settle).click()
    page.get_by_label("Note").fill("half a no")
    sees_a_new_run()
    expect(page.get_by_label("Note")).to_have_value("half a no")
    page.keyboard.press("Escape")
    sees_a_new_run()
    expect(page.get_by_role("button", name=settle)).to_be_focused()


@pytest.mark.parametrize("view", ["overview", "runs"])
def test_an_outage_is_shown_and_the_view_recovers(page, visit, bank, view):
    visit(view)
    calm = page.get_by_text(re.compile("Nothing is in doubt|Try fewer filters"))
    expect(calm).to_be_visible()
    page.route("**/toollatch.v1.*/*", lambda route: route.abort())
    page.clock.fast_forward(RELOAD)
    expect(page.get_by_role("alert")).to_contain_text(re.compile("out of date.*did not answer"))
    expect(calm).to_be_hidden()
    doubt(bank, "c")
    page.unroute_all()
    page.clock.fast_forward(RELOAD)
    expect(page.get_by_role("button", name="Settle")).to_be_visible()
    expect(page.get_by_role("main")).to_contain_text("Updated just now")


def test_a_sidecar_that_hangs_is_noticed(page, visit, bank):
    visit()
    asked = hold(page, "Search")
    page.clock.fast_forward(RELOAD)
    asked()
    page.clock.fast_forward(10_000)
    expect(page.get_by_role("alert")).to_contain_text("out of date")


def test_a_view_that_failed_to_load_tries_again(page, visit, bank):
    page.route("**/Search", lambda route: route.abort())
    visit()
    expect(page.get_by_role("main")).to_contain_text(re.compile("not be loaded.*did not answer"))
    page.unroute_all()
    page.clock.fast_forward(RELOAD)
    expect(page.get_by_text("Nothing is in doubt")).to_be_visible()


def test_a_search_holds_still_and_says_its_age(page, visit, bank):
    visit("conversations")
    doubt(bank, "c")
    page.clock.fast_forward(180_000)
    expect(page.get_by_role("main")).to_contain_text("Updated 3 minutes ago")
    page.get_by_label("Start of an id").fill("half")
    page.get_by_role("button", name="Refresh").click()
    expect(items(page)).to_have_count(1)
    expect(page.get_by_label("Start of an id")).to_have_value("half")


def test_attention_and_search_cover_every_toolset(page, visit, sidecar, bank):
    for number in range(30):
        doubt(bank, f"c{number}")
    visit(toolset="shop")
    with Client(sidecar.address, toolset="tills", timeout=PATIENCE) as other:
        other.register([{"name": "pay"}])
        doubt(other, "till-7")
    page.clock.fast_forward(RELOAD)
    expect(card(page, "Runs in doubt")).to_contain_text("till-7 in tills")

    visit("rules")
    page.get_by_role("link", name="Conversations").click()
    page.get_by_label("Start of an id").fill(" till-7 ")
    page.get_by_role("button", name="Search").click()
    expect(items(page)).to_have_text([re.compile("till-7 in tills1 in doubt")])
    visit("conversations", toolset="shop", prefix="till")
    page.get_by_role("link", name="Search every toolset").click()
    expect(items(page)).to_have_count(1)


def test_a_list_keeps_its_place(page, visit, bank):
    for number in range(70):
        doubt(bank, f"c{number}")
    visit("runs", outcome="unknown")
    rows = items(page)
    page.get_by_role("button", name="Show more").click()
    page.get_by_role("button", name="Settle pay in c65").click()
    page.get_by_label("It failed").check()
    confirm(page, "Settle run", "not on the statement")
    expect(rows).to_have_count(69)
    link = page.get_by_role("link", name="c66")
    expect(link).to_be_in_viewport()
    link.click()
    expect(page.get_by_role("heading", name="c66")).to_be_visible()
    for come_back in page.go_back, page.reload:
        come_back()
        expect(rows).to_have_count(69)
        expect(link).to_be_in_viewport()
