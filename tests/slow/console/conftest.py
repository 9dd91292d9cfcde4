import shutil
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect, sync_playwright

from examples.demo.__main__ import manifest
from examples.demo.script import play
from tests.support.needs import require
from tests.support.sidecar import PATIENCE, Sidecar
from toollatch import Client

OFFLINE = (
    *("--disable-gpu", "--disable-quic", "--no-first-run"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
)

expect.set_options(timeout=PATIENCE * 1000)


@pytest.fixture(scope="session")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    require(chromium, "the console's tests need chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture
def page(browser):
    """Any test fails on a script's error, a breach of the policy, or a request to elsewhere."""
    problems = []

    def on_message(message):
        if message.type == "error" and "Failed to load resource" not in message.text:
            problems.append(message.text)

    def on_request(request):
        if not request.url.startswith("http://127.0.0.1:"):
            problems.append(request.url)

    with browser.new_context() as context:
        page = context.new_page()
        page.set_default_timeout(PATIENCE * 1000)
        page.on("pageerror", problems.append)
        page.on("console", on_message)
        page.on("request", on_request)
        yield page
    assert problems == []


@pytest.fixture
def sidecar():
    """Each test has its own, since the console covers all of a sidecar's toolsets."""
    with Sidecar("--http-listen", "127.0.0.1:0") as sidecar:
        yield sidecar


@pytest.fixture
def client(sidecar):
    with Client(sidecar.address, toolset="shop", timeout=PATIENCE) as client:
        yield client


@pytest.fixture
def shop(client):
    client.register(manifest())
    play(client)
    return client


@pytest.fixture
def visit(page, sidecar):
    def visit(view="", **params):
        page.goto("about:blank")
        page.goto(f"http://{sidecar.http_address}/#/{view}?{urlencode(params)}")
        page.wait_for_selector("main[aria-busy=false]")

    return visit
