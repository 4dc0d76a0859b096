"""What the tests of the review page share: a real Chromium, and servers on loopback in this process."""

import os
import shutil
import socket
import threading
from contextlib import contextmanager
from dataclasses import fields

import pytest
import uvicorn
from odds import OddsModel
from playwright.sync_api import expect, sync_playwright

import taxokg
from taxokg.review.server.app import create_app
from taxokg.review.workspace import Workspace

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
PHONE = {"width": 375, "height": 700}
expect.set_options(timeout=60_000)

FRUITS = """format-version: 1.4

[Term]
id: PX:0000001
name: organ

[Term]
id: PX:0000002
name: fruit
def: "An organ with seeds." []
is_a: PX:0000001 ! organ

[Term]
id: PX:0000003
name: root
is_a: PX:0000001 ! organ

[Term]
id: PX:0000004
name: berry
is_a: PX:0000002 ! fruit

[Term]
id: PX:0000005
name: drupe
synonym: "stone fruit" EXACT []
is_a: PX:0000002 ! fruit

[Term]
id: PX:0000006
name: nut
is_a: PX:0000002 ! fruit
relationship: part_of PX:0000003 ! root
"""
ORGAN, FRUIT, ROOT, BERRY, DRUPE, NUT = (f"PX:{number:07}" for number in range(1, 7))

SHOP = """s1 : Apparel
s2 : Apparel > Tops
s3 : Apparel > Tops > T-Shirts
s4 : Apparel > Maternity Clothing
s5 : Apparel > Maternity Clothing > Tops
s6 : Apparel > Maternity Clothing > Tops > T-Shirts
s7 : Apparel > Shoes
s8 : Apparel > Shoes > Sneakers
s9 : Pets
s10 : Pets > Dog Supplies
s11 : Pets > Dog Supplies > Leashes
"""


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on the PATH.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def model_of(tmp_path, monkeypatch):
    """Trains on a file's text. The server then loads a model with the probabilities that the test writes down."""
    load = taxokg.Model.load

    def model_of(text, name="fruits.obo", **odds):
        def with_odds(folder):
            model = load(folder)
            return OddsModel(**{each.name: getattr(model, each.name) for each in fields(model)} | odds)

        (tmp_path / name).write_text(text)
        taxokg.train(tmp_path / name, tmp_path / "model", model="frequency")
        monkeypatch.setattr(taxokg.Model, "load", with_odds)
        return tmp_path / "model"

    return model_of


@contextmanager
def running(app):
    """The address of an ASGI application that is served on a free port of loopback."""
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none", lifespan="off"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
        finally:
            server.should_exit = True
            thread.join()


def is_harmless(said):
    """Tests provoke failed calls on purpose."""
    return said.type not in ("error", "warning") or "Failed to load resource" in said.text


@contextmanager
def visiting(browser, home, address=""):
    """A page that must raise no error, and load nothing from elsewhere."""
    problems = []
    with browser.new_context(base_url=home) as context:
        context.set_default_timeout(60_000)
        context.on("console", lambda said: is_harmless(said) or problems.append(said.text))
        context.on("weberror", lambda error: problems.append(error.error))
        context.on("request", lambda request: home in request.url or problems.append(request.url))
        yield window(context, address)
    assert not problems, problems


@contextmanager
def opened(browser, folder, address="", **options):
    with running(create_app(folder, **options)) as home, visiting(browser, home, address) as page:
        yield page


def window(context, address=""):
    page = context.new_page()
    page.goto(f"./{address}")
    settle(page)
    return page


def settle(page):
    """Wait until everything is saved and drawn."""
    page.wait_for_selector("body[data-busy=false]", state="attached")


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
        settle(page)


def pick(page, key, text):
    """Choose the first term that a search finds, in the dialog that `key` opens."""
    page.keyboard.press(key)
    dialog = page.wait_for_selector("dialog.picker[open]")
    page.keyboard.type(text)
    page.keyboard.press("Enter")
    dialog.wait_for_element_state("hidden")
    settle(page)


def submit(page, key="Enter"):
    dialog = page.locator("dialog[open]").last.element_handle()
    page.keyboard.press(key)
    dialog.wait_for_element_state("hidden")
    settle(page)


def catch_up(page):
    """A window asks the server for news every two seconds, and whenever it gets the focus."""
    page.evaluate("dispatchEvent(new Event('focus'))")


def intercept(page, route, instead):
    """Replace the page's calls to the routes that start so. `instead` is JavaScript, which may call `send()`.

    This is done in the page, where it holds from the very next key.
    """
    page.evaluate(f"""() => {{
        const before = window.fetch;
        window.fetch = (address, options) => {{
            const send = () => before(address, options);
            return address.startsWith("api/{route}") ? {instead} : send();
        }};
    }}""")


def holding(page, route):
    """Keeps some calls waiting. Returns the function that lets them through."""
    page.evaluate("void (window.gate = Promise.withResolvers())")
    intercept(page, route, "gate.promise.then(send)")
    return lambda: page.evaluate("gate.resolve()")


@contextmanager
def outage(page):
    page.evaluate("window.isDown = true")
    intercept(page, "", "(isDown ? Promise.reject(new TypeError('Failed to fetch')) : send())")
    yield
    page.evaluate("window.isDown = false")


def title(page):
    return page.locator(".detail h1")


def status(page):
    return page.locator("#status")


def problems(page):
    return page.locator("#problems")


def changes(folder):
    """The edges that are saved as added and as removed, by label."""
    edited = Workspace(folder).edited()

    def labelled(edges):
        return {(edited.term(head).label, edited.term(tail).label) for head, _, tail in edges}

    return labelled(edited.added), labelled(edited.removed)


def download(page):
    with page.expect_download() as started:
        page.keyboard.press("e")
    return started.value
