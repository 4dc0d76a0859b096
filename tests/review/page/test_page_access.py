"""The token, other sites and a proxy. Every server here is the test's own, on loopback."""

import httpx
import pytest
from paging import (
    BERRY,
    FRUITS,
    changes,
    download,
    opened,
    press,
    problems,
    running,
    submit,
    title,
    visiting,
    window,
)
from paging import browser as browser
from paging import model_of as model_of
from playwright.sync_api import expect
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from taxokg.review.server.app import create_app

TOKEN = "a-token-for-this-test"
PEPO = {"accept": [["pepo", "is_a", BERRY]]}


@pytest.fixture
def folder(model_of):
    return model_of(FRUITS, probabilities={("pepo", BERRY): 0.9})


class Proxy:
    """Passes what comes under /review/ to one server, as a reverse proxy does."""

    def __init__(self, upstream, keeps_host=True):
        self.upstream, self.keeps_host, self.is_down = upstream, keeps_host, False
        self.client = httpx.AsyncClient(trust_env=False, timeout=60)

    async def __call__(self, scope, receive, send):
        request, response = Request(scope, receive), Response(status_code=502)
        if not self.is_down:
            address = f"{self.upstream}{request.url.path.removeprefix('/review/')}?{request.url.query}"
            headers = {name: text for name, text in request.headers.items() if self.keeps_host or name != "host"}
            headers |= {"connection": "close"}
            reply = await self.client.request(request.method, address, headers=headers, content=await request.body())
            passed = {name: text for name, text in reply.headers.items() if name != "connection"}
            response = Response(reply.content, reply.status_code, passed)
        await response(scope, receive, send)


def test_the_page_asks_for_the_token_and_a_wrong_one_never_replaces_it(browser, folder):
    with opened(browser, folder, token=TOKEN, terms=["pepo"]) as page:
        page.get_by_label("Token", exact=True).fill("not-the-token-of-this")
        page.keyboard.press("Enter")
        expect(page.get_by_role("dialog")).to_contain_text("That is not its token")
        page.get_by_label("Token", exact=True).fill(TOKEN)
        submit(page)
        expect(title(page)).to_have_text("pepo")
        expect(title(window(page.context, "#token=YOUR-TOKEN"))).to_have_text("pepo")


def test_the_page_works_behind_a_proxy_under_a_prefix(browser, folder):
    with running(create_app(folder, token=TOKEN, terms=["pepo"])) as server, running(proxy := Proxy(server)) as front:
        with visiting(browser, f"{front}review/", f"#token={TOKEN}") as page:
            assert TOKEN not in page.url
            proxy.is_down = True
            press(page, "a")
            expect(problems(page)).to_contain_text("The server does not answer")
            proxy.is_down = False
            press(page, "a", "g", "d")
            assert "name: pepo" in download(page).path().read_text()
            page.goto("docs")
            expect(page.locator("pre").first).to_contain_text(f"{front}review/api/")
        assert httpx.get(f"{front}review/api/summary", trust_env=False).status_code == 401


def test_a_proxy_that_hides_the_host_is_told_why_nothing_is_saved(folder):
    with (
        running(create_app(folder, token=TOKEN)) as server,
        running(Proxy(server, keeps_host=False)) as front,
        httpx.Client(trust_env=False, headers={"authorization": f"Bearer {TOKEN}"}) as client,
    ):
        reply = client.post(f"{front}review/api/decisions", json=PEPO, headers={"origin": front.rstrip("/")})
    assert reply.status_code == 403 and "Host header" in reply.json()["detail"]
    assert changes(folder) == (set(), set())


def test_a_page_of_another_origin_can_neither_write_nor_read(browser, folder):
    with running(create_app(folder)) as server, running(HTMLResponse("<title>Another site</title>")) as other:
        page = browser.new_page()
        page.goto(other)
        calls = {
            "api/requests": "{method: 'POST', mode: 'no-cors', body: 'pepo'}",
            "api/update": "{method: 'POST', mode: 'no-cors'}",
            "api/export?with_kb=true": "{mode: 'no-cors'}",
        }
        for route, options in calls.items():
            assert (
                page.evaluate(f"fetch('{server}{route}', {options}).then(() => 'read', () => 'refused')") == "refused"
            )
        assert httpx.get(f"{server}api/summary", trust_env=False).json()["terms"] == 0
        with page.expect_response(f"{server}api/summary") as answered:
            page.evaluate(f"location.href = '{server}api/summary'")
        assert answered.value.status == 403
        page.close()


def test_another_name_for_this_machine_is_refused_without_a_token(browser, folder):
    """Chromium takes any name under .localhost for loopback, with no lookup."""
    for token, expected in ((None, 403), (TOKEN, 200)):
        with running(create_app(folder, token=token)) as server:
            page = browser.new_page()
            assert page.goto(server.replace("127.0.0.1", "other.localhost")).status == expected
            page.close()
