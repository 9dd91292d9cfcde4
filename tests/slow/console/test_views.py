"""What an operator does in the console, on the demo's data."""

import re

import pytest
from playwright.sync_api import expect

from tests.slow.console.actions import card, confirm, items
from toollatch import Call, Outcome


def test_a_doubtful_payment_is_settled_by_keyboard(page, visit, shop):
    visit()
    doubtful = card(page, "Runs in doubt").get_by_role("listitem")
    expect(doubtful).to_contain_text(["credit_card_7", "W3381"])
    settle = doubtful.first.get_by_role("button")
    for _ in range(20):
        page.keyboard.press("Tab")
        if settle.evaluate("button => button === document.activeElement"):
            break
    page.keyboard.press("Enter")
    page.keyboard.press("Escape")
    expect(settle).to_be_focused()

    for key in "Enter", "ArrowDown", "Tab", "Tab", *"support", "Enter":
        page.keyboard.press(key)
    expect(page.get_by_label("Note")).to_be_focused()  # nothing is sent without one
    assert shop.conversation("chat-4820").history()[-1].outcome == Outcome.UNKNOWN
    page.keyboard.type("not on the statement")
    for key in "Tab", "Enter":
        page.keyboard.press(key)
    expect(doubtful).to_have_count(1)
    assert shop.conversation("chat-4820").history()[-1].outcome == Outcome.FAILED

    visit("conversation", id="chat-4820")
    expect(card(page, "Timeline").get_by_role("listitem")).to_contain_text(
        [
            "find_user_id_by_email",
            "get_order_details",
            "write.needsApproval",
            re.compile("Failed.*Approved by desk-2.*Settled on .* by supportnot on the statement"),
            "modify_pending_order_payment.once_an_order",
        ]
    )


def test_a_settlement_that_comes_too_late_says_so(page, visit, shop):
    visit()
    page.get_by_role("button", name="in chat-4820").click()
    chat = shop.conversation("chat-4820")
    chat.record(chat.history()[-1].id, Outcome.FAILED)
    page.get_by_label("It succeeded").check()
    confirm(page, "Settle run", "seen")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("already recorded")


def test_a_budget_is_found_and_freed(page, visit, shop):
    visit()
    budgets = card(page, "Budgets near their limits").get_by_role("listitem")
    expect(budgets).to_contain_text([re.compile("500 of 500.*chat-4815"), "412.75 of", "385 of"])
    budgets.first.get_by_role("button").click()
    confirm(page, "Free count", "goodwill")
    expect(budgets).to_have_count(2)

    page.get_by_role("link", name="All budgets").click()
    card(page, "Limits").get_by_role("link", name="refunds.daily").click()
    page.get_by_label("kept.customer()").fill("customer_3")
    page.get_by_role("button", name="Look up").click()
    expect(card(page, "Find a count")).to_contain_text("412.75 of 500")
    assert "customer_3" not in page.url
    card(page, "Find a count").get_by_role("button", name="Free").click()
    expect(page.get_by_role("dialog")).to_contain_text("kept.customer()customer_3")
    confirm(page, "Free count", "goodwill")
    expect(page.get_by_text("Freed 412.75 of refunds.daily")).to_be_visible()
    expect(card(page, "Find a count")).to_contain_text("0 of 500")
    freed = re.compile(r"0 of 500.*Freed [\d.]+ on .* by supportgoodwill")
    counts = card(page, "Counts in use").get_by_role("listitem")
    expect(counts).to_contain_text(["385 of", "58 of", freed, freed])


def test_a_rule_leads_to_its_refusals_and_a_conversation_says_what_is_hidden(page, visit, shop):
    visit()
    card(page, "Rules that refuse most").get_by_role("link", name="shop_data").click()
    expect(page.get_by_role("heading", name="Refusals")).to_be_focused()
    expect(items(page)).to_have_count(5)
    page.get_by_role("link", name="chat-4809").first.click()
    tools = card(page, "Tools now")
    expect(tools).to_contain_text("Available: 5")
    expect(tools).to_contain_text(
        re.compile("shop_data.prerequisitesBecause of find_user_id_by_email.*get_order_details")
    )


def test_a_reset_is_on_the_timeline(page, visit, shop):
    visit("conversation", id="chat-4812")
    page.get_by_role("button", name="Reset").click()
    page.get_by_label("Whose runs").select_option("find_user_id_by_email")
    confirm(page, "Reset runs", "another caller")
    expect(card(page, "Timeline")).to_contain_text("Reset by supportanother caller")
    assert "get_order_details" not in shop.conversation("chat-4812").query()


def test_a_search_has_a_link_of_its_own(page, visit, shop):
    visit("runs")
    page.get_by_label("Shown value").fill("order_id=W3381")
    page.get_by_label("Outcome").select_option("Unknown")
    page.get_by_label("Hours back").fill("1")
    page.get_by_role("button", name="Search").click()
    rows = items(page)
    expect(rows).to_have_count(1)
    page.reload()
    expect(rows).to_contain_text(["chat-4826"])
    page.go_back()
    expect(rows).to_have_count(20)
    visit("conversations", prefix="chat-481")
    expect(rows).to_contain_text(["chat-4812", "chat-4815"])


def test_a_long_list_comes_in_pages(page, visit, client):
    client.register([{"name": "look"}])
    for number in range(60):
        client.conversation(f"c{number}").record(Call("look"))
    for view in "conversations", "runs":
        visit(view)
        expect(items(page)).to_have_count(50)
        page.get_by_role("button", name="Show more").click()
        expect(items(page)).to_have_count(60)
        expect(page.get_by_role("button", name="Show more")).to_be_hidden()


def test_definitions_trust_and_a_limit_that_only_counts_are_in_words(page, visit, client):
    client.register(
        """
        define: {known: trusted.payees(args.to)}
        tools:
          - {name: user, event: userMessage, trust: {payees: result}}
          - {name: pay, limits: {paid: {sum: args.n, scope: toolset}}}
          - {name: trial, covers: pay, mode: shadow, argumentsFrom: args, require: known}
        """
    )
    assert client.conversation("c").admit("pay", {"to": "x", "n": 5}).reason
    visit("rules")
    for words in (
        "defines known as trusted.payees(args.to)",
        "trusts payees from result",
        "arguments from args",
        "only reports",
    ):
        expect(card(page, "In words")).to_contain_text(words)
    visit("runs")
    expect(items(page)).to_contain_text("Would have been refused")
    visit("budgets")
    expect(page.get_by_role("main")).to_contain_text(re.compile("unlimited of args.n.*5 used"))


def test_the_diagram_leads_to_a_dry_run_that_changes_nothing(page, visit, shop):
    visit("rules")
    expect(card(page, "In words")).to_contain_text("needs get_order_details (same order_id)")
    page.get_by_role("figure").get_by_role("link", name="get_order_details").first.click()
    dry_run = card(page, "Dry run")
    expect(dry_run.get_by_label("Tool")).to_have_value("get_order_details")
    dry_run.get_by_role("button").click()
    expect(dry_run.get_by_role("status")).to_contain_text("conversationPrerequisite missing")

    before = len(shop.conversation("chat-4820").history())
    dry_run.get_by_label("Conversation").fill("chat-4820")
    dry_run.get_by_label("Arguments").fill('{"order_id": "W2210"}')
    dry_run.get_by_role("button").click()
    expect(dry_run.get_by_role("status")).to_contain_text("Allowed")
    assert len(shop.conversation("chat-4820").history()) == before
    dry_run.get_by_label("Arguments").fill("[")
    dry_run.get_by_role("button").click()
    expect(dry_run.get_by_role("status")).to_contain_text("Bad arguments")


def test_each_arrow_joins_its_two_tools_in_a_diagram_with_cycles(page, visit, client):
    tools = [{"name": "t0", "blockedBy": ["t9"], "undoneBy": ["t4"]}]
    tools += [{"name": f"t{n}", "prerequisites": [f"t{n // 3}"]} for n in range(1, 14)]
    client.register(tools)
    visit("rules")
    drawn = []
    for row in page.locator(".drawing").all():
        target = row.locator("> .node")
        for tie in row.locator(".tie").all():
            arrow, box = tie.locator(".arrow").bounding_box(), target.bounding_box()
            assert arrow["x"] + arrow["width"] == pytest.approx(box["x"], abs=2)
            assert box["y"] < arrow["y"] + arrow["height"] < box["y"] + box["height"]
            drawn.append((int(tie.locator(".node").inner_text()[1:]), int(target.inner_text()[1:])))
    assert sorted(drawn) == sorted([(9, 0), (4, 0), *((n // 3, n) for n in range(1, 14))])


def test_shadow_mode_shows_what_would_have_been_refused(page, visit, client):
    client.register({"mode": "shadow", "tools": [{"name": "pay", "rerun": "disabled"}]})
    client.conversation("c").admit_all([Call("pay")] * 2)
    visit()
    expect(card(page, "Rules that")).to_contain_text(re.compile("pay.rerun.*1 let through"))
    visit("rules", tool="pay", conversation="c")
    page.get_by_role("button", name="Try the call").click()
    expect(card(page, "Dry run")).to_contain_text("Allowed only by shadow mode")
    page.get_by_role("link", name="what would have been refused").click()
    expect(items(page)).to_have_text([re.compile("Would have been refused.*pay.rerun")])
