"""What holds of every view: access, text that stays text, states, widths and themes."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.slow.console.actions import hold
from tests.support.sidecar import PATIENCE, Sidecar
from toollatch import Client, Outcome

VIEWS = ["overview", "conversations", "runs", "refusals", "budgets", "rules"]
MARKUP = "<i class=injected>&amp;\"'#?=/%41"


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_the_operators_token_is_asked_for_and_stays_out_of_addresses(page):
    tokens = {"TOOLLATCH_TOKEN": "agent", "TOOLLATCH_OPERATOR_TOKEN": "s3cret"}
    addresses = []
    page.on("request", lambda request: addresses.append(request.url))
    with Sidecar("--http-listen", "127.0.0.1:0", env=tokens) as sidecar:
        with Client(sidecar.address, token="s3cret", timeout=PATIENCE) as client:
            client.register([{"name": "pay"}])
        page.goto(f"http://{sidecar.http_address}/#/rules")
        token = page.get_by_label("Operator's token")
        token.fill("agent")
        token.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("not an operator's token")
        token.fill("s3cret")
        token.press("Enter")
        expect(page.get_by_role("heading", name="Rules")).to_be_visible()
        page.reload()
        expect(page.get_by_role("heading", name="Rules")).to_be_visible()
        kept = [*addresses, page.url, page.content(), page.context.storage_state()]
        assert "s3cret" not in str(kept)
        page.get_by_role("button", name="Sign out").click()
        expect(token).to_be_focused()


def test_users_text_stays_text(page, visit, client):
    tool, id = f"t{MARKUP}", f"c{MARKUP}\u202e{'w' * 300}"
    limit = {"max": 2, "scope": "toolset", "message": MARKUP}
    client.register(
        [
            {"name": tool, "show": [MARKUP, "n"], "limits": {"few": limit}},
            {"name": "next", "prerequisites": [tool]},
        ]
    )
    chat = client.conversation(id)
    for _ in range(2):
        run = chat.admit(tool, {MARKUP: MARKUP, "n": 2**64 + 1}, approved=True, approver=MARKUP).run
        chat.record(run, Outcome.UNKNOWN)
    chat.admit(tool)
    chat.reset("next", by=MARKUP, note=MARKUP)
    page.set_viewport_size({"width": 360, "height": 700})
    for view in VIEWS:
        visit(view)
        expect(page.get_by_role("main")).to_contain_text(MARKUP)
        assert page.locator(".injected").count() == 0 and fits(page), view
    visit("conversations")
    page.get_by_role("link", name=MARKUP).click()
    expect(page.get_by_role("heading", level=1)).to_contain_text(f"c{MARKUP}\\u202ewww")
    expect(page.get_by_role("main")).to_contain_text(f"n{2**64 + 1}")
    expect(page.locator("blockquote")).to_have_text(MARKUP)
    assert page.locator(".injected").count() == 0 and fits(page)


def test_the_policy_forbids_markup_from_strings(browser, sidecar):
    with browser.new_context() as context:
        page = context.new_page()
        policy = page.goto(f"http://{sidecar.http_address}/").headers["content-security-policy"]
        assert "default-src 'self'" in policy and "unsafe" not in policy
        with pytest.raises(Exception, match="TrustedHTML"):
            page.evaluate("document.body.innerHTML = '<i>'")


@pytest.mark.parametrize("width", [320, 800, 1400])
def test_every_view_fits_the_window(page, visit, shop, width):
    page.set_viewport_size({"width": width, "height": 800})
    for view in [*VIEWS, "conversation"]:
        visit(view, id="chat-4815")
        expect(page.get_by_role("heading", level=1)).to_be_visible()
        assert fits(page), view


def test_the_theme_follows_the_system(page, visit, shop):
    body, dark, light = page.locator("body"), "rgb(14, 16, 21)", "rgb(246, 247, 249)"
    visit()
    expect(body).to_have_css("background-color", light)
    page.emulate_media(color_scheme="dark")
    expect(body).to_have_css("background-color", dark)


def test_empty_loading_and_failed_views_say_so(page):
    main = page.get_by_role("main")
    with Sidecar("--http-listen", "127.0.0.1:0") as sidecar:
        page.goto(f"http://{sidecar.http_address}/")
        expect(main).to_contain_text("No toolsets yet")
        with Client(sidecar.address, timeout=PATIENCE) as client:
            client.register([{"name": "pay"}])
        page.reload()
        expect(main).to_contain_text("Nothing is in doubt")
        asked = hold(page, "ListConversations")
        page.get_by_role("link", name="Conversations").click()
        expect(page.get_by_role("status").filter(has_text="Loading")).to_be_visible()
        asked().continue_()
        expect(main).to_contain_text("No conversations yet")
    page.get_by_role("link", name="Runs").click()
    expect(page.get_by_role("alert")).to_contain_text("did not answer")


def test_the_demo_prints_the_consoles_address(page):
    command, root = [sys.executable, "-m", "examples.demo"], Path(__file__).parents[3]
    with subprocess.Popen(command, cwd=root, stdout=subprocess.PIPE, text=True) as demo:
        try:
            address, token = re.search(r"(http://\S+).* (\w+)$", demo.stdout.readline()).groups()
            page.goto(address)
            page.get_by_label("Operator's token").fill(token)
            page.get_by_role("button", name="Sign in").click()
            expect(page.get_by_role("main")).to_contain_text("Annual plan, 12 seats")
            expect(page.get_by_role("button", name="Settle")).to_have_count(2)
        finally:
            demo.terminate()
    assert demo.returncode == 0
