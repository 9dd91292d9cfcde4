"""The console says nothing that is not so, and leaves nothing out in silence."""

import re

import pytest
from playwright.sync_api import expect

from tests.slow.console.actions import card, confirm, hold, items
from tests.support.sidecar import PATIENCE, Sidecar
from toollatch import Call, Client, Outcome

DAILY = {"max": 2000, "sum": "args.amount", "per": ["context.customer"], "scope": "toolset"}
REFUND = {"name": "refund", "show": ["order", "context.customer"], "limits": {"daily": DAILY}}


def refund(client, id, amount, customer="ada", outcome=Outcome.SUCCEEDED):
    chat = client.conversation(id, context={"customer": customer})
    if verdict := chat.admit("refund", {"order": id, "amount": amount}):
        chat.record(verdict.run, outcome)
    return verdict


def test_a_forks_copy_is_marked_and_can_be_settled(page, visit, shop):
    shop.conversation("chat-4826").fork("again")
    visit("runs", shown="W3381 ")
    rows = items(page)
    expect(rows).to_have_count(2)
    expect(rows.filter(has_text="A fork's copy")).to_contain_text("again")
    page.get_by_role("button", name="in again").click()
    expect(page.get_by_role("dialog")).to_contain_text("the copy alone")
    page.get_by_label("It failed").check()
    confirm(page, "Settle run", "never sent")
    expect(rows).to_contain_text(["Failed", "Unknown"])


def test_a_dry_run_keeps_its_conversation_and_says_if_it_is_unknown(page, visit, client):
    client.register([{"name": "close"}, {"name": "pay", "blockedBy": ["close"]}])
    client.conversation("c-1").record(Call("close"))
    visit("conversation", id="c-1 ")
    page.get_by_role("link", name="Try a call").click()
    trial, diagram = card(page, "Dry run"), page.get_by_role("figure")

    def verdict_on(tool):
        diagram.get_by_role("link", name=re.compile(f"^{tool}")).click()
        expect(trial.get_by_label("Tool")).to_have_value(tool)
        trial.get_by_role("button").click()
        return expect(trial.get_by_role("status"))

    verdict_on("pay").to_contain_text("Refused in c-1")
    trial.get_by_label("Conversation").fill("c-")
    verdict_on("close").to_contain_text(re.compile("c- has no history.*Allowed in a new"))


def test_the_rules_page_starts_with_the_dry_run_and_says_what_is_not_drawn(page, visit, shop):
    page.set_viewport_size({"width": 1200, "height": 500})
    visit("rules")
    diagram = page.get_by_role("figure")
    expect(diagram).to_contain_text("are left out")
    expect(diagram.locator(".drawing", has_text="order_change")).to_contain_text("cancel_pending")
    page.get_by_role("heading", name="Rules").focus()
    for key in "Tab", "Tab", *"think", "Enter":
        page.keyboard.press(key)
    expect(page.locator(".verdict")).to_be_in_viewport(ratio=0.9)


def test_tools_now_says_which_context_it_has(page, visit, client):
    client.register([{"name": "pay", "require": ["context.role == 'treasurer'"]}])
    visit("conversation", id="c")
    tools = card(page, "Tools now")
    expect(tools).to_contain_text(re.compile("this has none.*Available: 0"))
    page.get_by_label("Context").fill('{"role": "treasurer"}')
    page.get_by_role("button", name="List again").click()
    expect(tools).to_contain_text(re.compile("With the context.*Available: 1"))
    tools.get_by_role("link", name="pay").click()
    page.get_by_role("button", name="Try the call").click()
    expect(page.locator(".verdict")).to_contain_text("Allowed")
    page.go_back()
    expect(tools).to_contain_text("Available: 1")


def test_a_reset_warns_of_a_doubt_and_the_overview_follows(page, visit, shop):
    visit("conversation", id="chat-4826")
    page.get_by_role("button", name="Reset").click()
    expect(page.get_by_role("dialog")).to_contain_text("does not settle a run in doubt")
    page.get_by_label("Whose runs").select_option("refunds")
    confirm(page, "Reset runs", "again", by=" ")
    expect(page.get_by_role("alert")).to_contain_text("your name")
    confirm(page, "Reset runs", "again")
    page.get_by_role("link", name="Overview").click()
    expect(card(page, "Runs in doubt")).to_contain_text(re.compile("Reset as refunds.*no longer"))


def test_a_count_is_looked_up_by_its_exact_value(page, visit, client):
    client.register([REFUND, {"name": "gift", "limits": {"cap": DAILY | {"max": "context.cap"}}}])
    refund(client, "c", 100)
    client.conversation("c").admit("gift", {"amount": 5}, context={"customer": "ada", "cap": 9})
    visit("budgets")
    for typed, says in ("ada ", "100 of 2,000"), ("Ada", "no count for that exact value"):
        page.get_by_label("context.customer").fill(typed)
        page.get_by_role("button", name="Look up").click()
        expect(card(page, "Find a count").get_by_role("listitem")).to_have_text([re.compile(says)])
    page.get_by_role("link", name="gift.cap").click()
    expect(card(page, "Counts in use")).to_contain_text("5 used; the limit varies")


def test_support_goes_from_a_customer_to_their_refusals_and_their_count(page, visit, shop):
    visit("refusals", tool="refunds", shown="customer=customer_1")
    refusals = items(page)
    expect(refusals).to_contain_text(["Approval needed", *["74.5, with 500 of 500 used"] * 2])
    expect(page.get_by_role("search")).to_contain_text("under show")
    page.get_by_role("link", name="See the count").first.click()
    expect(card(page, "Find a count")).to_contain_text(re.compile("500 of 500.*customer_1"))


def test_the_timeline_has_a_no_a_conflict_and_what_was_not_kept(page, visit, client):
    client.register([{"name": "pay"}])
    chat = client.conversation("c")
    chat.admit("pay", approval="ask-1", approved=False, approver="desk-4")
    run = chat.record(Call("pay"), Outcome.UNKNOWN).run
    chat.admit_all([Call("nothing")] * 25)
    visit("conversation", id="c")
    timeline = card(page, "Timeline")
    expect(timeline).to_contain_text(re.compile("Approval denied.*Declined by desk-4"))
    expect(timeline).to_contain_text("Not kept: 5 more refusals")
    expect(timeline.locator("time").first).to_have_text(re.compile(r"UTC|GMT|[A-Z]{2,3}T"))
    page.get_by_role("button", name="Settle").click()
    page.get_by_label("It failed").check()
    confirm(page, "Settle run", "not on the statement")
    expect(timeline).to_contain_text("Failed")
    chat.record(run)
    visit()
    expect(card(page, "Runs in doubt")).to_contain_text("Conflict")
    page.get_by_role("button", name="Settle").click()
    expect(page.get_by_role("dialog")).to_contain_text("Settled as failed by supportnot on the")


def test_a_settlement_says_first_what_becomes_unreadable(page, visit, shop):
    visit()
    page.get_by_role("button", name="in chat-4820").click()
    expect(page.get_by_role("dialog")).to_contain_text("kept.gift_card_balance, kept.order may")
    page.get_by_label("It succeeded").check()
    confirm(page, "Settle run", "on the statement")
    expect(page.get_by_role("status")).to_contain_text("order_seen.keep.order")


@pytest.mark.parametrize("cancels", [True, False])
def test_a_change_with_no_answer_may_have_gone_through(page, visit, shop, cancels):
    visit()
    asked = hold(page, "Settle")
    page.get_by_role("button", name="in chat-4826").click()
    page.get_by_label("It failed").check()
    confirm(page, "Settle run", "never sent")
    route = asked()
    reply = route.fetch()
    if cancels:
        page.get_by_role("button", name="Cancel", exact=True).click()
        expect(page.get_by_role("status")).to_contain_text("may have gone through")
        route.fulfill(response=reply)
        expect(page.get_by_role("status")).to_have_text(re.compile(r"^\w+ is on record as failed"))
    else:
        route.abort()
        expect(page.get_by_role("alert")).to_contain_text("may have gone through")
    expect(page.locator(".entry button")).to_have_count(1)


def test_of_two_operators_on_two_sidecars_the_later_is_told(page, shared_url):
    listen = "--http-listen", "127.0.0.1:0"
    with (
        Sidecar(*listen, state=shared_url) as one,
        Sidecar(*listen, state=shared_url) as other,
        Client(one.address, timeout=PATIENCE) as client,
    ):
        client.register([REFUND])
        refund(client, "c", 1500, outcome=Outcome.UNKNOWN)
        winner, loser = page.context.new_page(), page

        def open_dialogs(button):
            for tab, sidecar in (winner, one), (loser, other):
                tab.goto(f"http://{sidecar.http_address}/")
                tab.get_by_role("button", name=button).click()

        open_dialogs("Settle")
        for tab, outcome, by in (winner, "succeeded", "desk-1"), (loser, "failed", "desk-2"):
            tab.get_by_label(f"It {outcome}").check()
            confirm(tab, "Settle run", f"it {outcome}", by)
            expect(tab.get_by_text("Nothing is in doubt")).to_be_visible()
        expect(loser.get_by_role("alert")).to_contain_text("'desk-1', with the note 'it succeeded'")

        open_dialogs("Free")
        refund(client, "d", 500)
        confirm(winner, "Free count", "goodwill")
        expect(winner.get_by_role("alert")).to_contain_text("the count has changed")
        expect(winner.get_by_text("2,000 of 2,000")).to_be_visible()
        winner.keyboard.press("Escape")
        winner.get_by_role("button", name="Free").click()
        confirm(winner, "Free count", "goodwill", "desk-1")
        expect(winner.get_by_role("status")).to_contain_text("Freed 2,000")
        refund(client, "e", 1500)  # so it holds what the loser saw
        confirm(loser, "Free count", "a gesture")
        expect(loser.get_by_role("alert")).to_contain_text("'desk-1', with the note 'goodwill'")
        expect(loser.get_by_label("Note")).to_have_value("a gesture")
        assert not refund(client, "f", 501)


@pytest.mark.parametrize("status", [200, 500])
def test_what_cannot_be_read_is_never_taken_for_nothing(page, visit, client, status):
    client.register([{"name": "pay"}])
    damage = {"id": "c-9", "message": "it is damaged"}
    one = {"entries": [], "damaged": [damage], "nextPageToken": ""}
    reply = one if status == 200 else {"code": "data_loss", "message": damage["message"]}
    page.route("**/Search", lambda route: route.fulfill(status=status, json=reply))
    visit()
    expect(page.get_by_role("alert")).to_contain_text("was passed over: it is damaged")
    expect(page.get_by_text("Nothing is in doubt")).to_be_hidden()
