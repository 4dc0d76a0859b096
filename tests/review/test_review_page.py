"""The review page in a real Chromium."""

import os
import shutil
import socket
import threading
from contextlib import contextmanager

import pytest
import uvicorn
from playwright.sync_api import expect, sync_playwright
from reviewing import MARKUP, counting_model, evidence_model

from taxokg.review.server.app import create_app
from taxokg.review.workspace import Workspace

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on the PATH.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def folder(tmp_path):
    evidence_model().save(tmp_path / "model")
    return tmp_path / "model"


@contextmanager
def opened(browser, folder, address="", **options):
    """A page of a server in this process. It must raise no error, and load nothing from elsewhere."""
    server, problems = uvicorn.Server(uvicorn.Config(create_app(folder, **options), log_config=None, ws="none")), []
    with socket.create_server(("127.0.0.1", 0)) as listener:
        home = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            with browser.new_context(base_url=home) as context:
                context.on("console", lambda message: problems.append(message.text))
                context.on("weberror", lambda error: problems.append(error.error))
                context.on("request", lambda request: home in request.url or problems.append(request.url))
                page = context.new_page()
                page.goto(home + address)
                yield page
        finally:
            server.should_exit = True
            thread.join()
    assert not problems


def press(page, key, message):
    """Press a key that changes something, and wait until the page has drawn the change."""
    page.keyboard.press(key)
    expect(page.locator("#toast")).to_contain_text(message)
    expect(page.locator("body")).to_have_attribute("aria-busy", "false")


def verdicts(folder):
    return Workspace(folder).state()[1].verdicts


def test_reviewing_by_keyboard(browser, folder):
    with opened(browser, folder, terms=["red bird", MARKUP, "old tool"]) as page:
        title, rows = page.locator(".detail h1"), page.locator(".queue li")
        expect(rows).to_have_count(3)
        expect(page.locator(".chance")).to_contain_text("%")
        page.keyboard.press("j")
        expect(title).to_contain_text(MARKUP)
        press(page, "a", "Accepted")
        expect(title).to_contain_text("old tool")
        assert [(edge[0], verdict) for edge, verdict in verdicts(folder).items()] == [(MARKUP, True)]
        press(page, "u", "Undone")
        expect(title).to_contain_text(MARKUP)
        assert not verdicts(folder)
        press(page, "r", "Rejected")
        page.keyboard.press("p")
        page.keyboard.type("orchard")
        press(page, "Enter", "Accepted")
        expect(rows).to_have_count(2)
        assert list(verdicts(folder).values()) == [False, False, True]
        assert verdicts(folder)[MARKUP, "is_a", "orchard"]
        assert not page.locator("main img").count()

        other = page.context.new_page()
        other.goto("#/decisions")
        expect(other.locator(".log > ul > li")).to_have_count(2)
        other.get_by_role("button", name="Update the model").click()
        expect(other.locator("#toast")).to_contain_text("1 new edge")
        with other.expect_download() as download:
            other.get_by_role("button", name="Accepted edges").click()
        assert "orchard" in download.value.path().read_text()


def test_every_view_with_a_token(browser, folder):
    token = "a-token-for-this-test"
    with opened(browser, folder, f"#token={token}", token=token) as page:
        for queue, yes in [("Parents", "Accept"), ("Facts", "Accept"), ("Doubtful", "Keep"), ("Duplicates", "Same")]:
            page.get_by_role("link", name=queue, exact=True).click()
            expect(page.locator(".tabs [aria-current]")).to_have_text(queue)
            expect(page.locator(".detail .accept")).to_contain_text(yes)
        assert token not in page.url

        page.get_by_role("link", name="Place a term").click()
        page.locator("#term").fill("zorvane")
        page.get_by_role("button", name="Add a fact").click()
        page.get_by_label("Relation").fill("swims in")
        page.get_by_label("Other term").fill("river")
        page.keyboard.press("Enter")
        expect(page.locator(".detail h1")).to_contain_text("zorvane")
        press(page, "a", "with 1 fact")
        assert verdicts(folder)["zorvane", "swims in", "river"]

        page.keyboard.press("/")
        page.keyboard.type("zorv")
        page.keyboard.press("Enter")
        expect(page.locator(".tree [aria-current]")).to_contain_text("zorvane")
        expect(page.locator(".node.accepted")).to_have_count(2)
        expect(page.locator(".node.suggested").first).to_be_visible()

        page.get_by_role("link", name="Quality").click()
        expect(page.get_by_role("img", name="Share that was true by Probability")).to_be_visible()
        page.goto("docs")
        page.get_by_text("/api/summary").click()
        page.get_by_role("button", name="Send").click()
        expect(page.locator("pre:visible")).to_contain_text('"accepted": 2')


def test_a_wide_tree_loads_in_pages_and_a_model_may_lack_probabilities(browser, tmp_path):
    folder = counting_model([(f"leaf {n:04}", "is_a", "root") for n in range(5000)], tmp_path / "model")
    with opened(browser, folder, "#/taxonomy?term=leaf 4321", terms=["twig"]) as page:
        expect(page.locator(".tree [aria-current]")).to_have_text("leaf 4321")
        expect(page.locator(".tree li")).to_have_count(102)
        page.get_by_role("button", name="Show more (4,900 left)").click()
        expect(page.locator(".tree li")).to_have_count(202)
        page.get_by_role("link", name="Review", exact=True).click()
        expect(page.locator(".detail h1")).to_have_text("twig is-a root")
        assert "%" not in page.locator("main").inner_text()
