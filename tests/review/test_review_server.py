import re
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from fastapi.testclient import TestClient
from reviewing import evidence_model, served

from taxokg.review.server.app import create_app
from taxokg.review.server.guard import MOST_BYTES
from taxokg.review.workspace import Workspace

TOKEN = "a-token-for-this-test"
WREN = {"accept": [["wren", "is_a", "bird"]]}


@pytest.fixture
def folder(tmp_path):
    evidence_model().save(tmp_path / "model")
    return tmp_path / "model"


def client_of(folder, **options):
    """Calls the application in this process, with no socket."""
    return TestClient(create_app(folder, **options), base_url="http://localhost:8000")


def test_eight_clients_get_the_cli_s_answers_and_a_decision_survives_a_kill(folder, run):
    terms = [f"{word} {kind}" for word in ("red", "drib2", "small", "old") for kind in ("bird", "fish", "tool", "é")]
    expected = [run("classify", folder, term, "--top", 3, "--json").json[0] for term in terms]
    with served(folder) as client, ThreadPoolExecutor(8) as pool:
        replies = pool.map(lambda term: client.get("api/classify", params={"term": term, "top": 3}).json(), terms)
        assert list(replies) == expected
        assert client.post("api/decisions", json=WREN).status_code == 200
    assert Workspace(folder).edited().added.keys() == {("wren", "is_a", "bird")}


def test_predict_is_the_cli_s(folder, run):
    reply = client_of(folder).get("/api/predict", params={"head": "drib2", "relation": "nests in"})
    assert [reply.json()] == run("predict", folder, "drib2", "nests in", "?", "--json").json


def test_the_queue_of_terms_follows_decisions_and_updates(folder):
    client = client_of(folder, terms=["wren", "eel"])

    def waiting():
        return [
            [each["head"]["id"], "is_a", each["tail"]["id"]] for each in client.get("/api/terms").json()["suggestions"]
        ]

    wren, eel = waiting()
    action = client.post("/api/decisions", json={"reject": [wren]}).json()["action"]
    assert waiting()[0][0] == "wren" and waiting()[0] != wren
    client.delete(f"/api/decisions/{action}")
    assert waiting() == [wren, eel]
    client.post("/api/decisions", json={"accept": [wren]})
    assert client.post("/api/update").json()["added_edges"] == 1
    assert [edge[0] for edge in waiting()] == ["eel"]
    assert client.get("/api/classify?term=wren").json()["unseen"] == []
    assert "\t".join(wren) in client.get("/api/export").text


def test_other_sites_are_refused(folder):
    client = client_of(folder)
    foreign = [
        {"host": "other.example"},
        {"host": "localhost.other.example:8000"},
        {"origin": "http://other.example"},
        {"origin": "http://localhost:8001"},
        {"origin": "null"},
        {"sec-fetch-site": "cross-site"},
    ]
    for headers in foreign:
        assert client.get("/api/summary", headers=headers).status_code == 403
        assert client.post("/api/decisions", json=WREN, headers=headers).status_code == 403
    own = client.get("/api/summary", headers={"origin": "http://localhost:8000", "sec-fetch-site": "same-origin"})
    assert own.json()["accepted"] == 0
    assert "frame-ancestors 'none'" in client.get("/").headers["content-security-policy"]


def test_a_token_guards_every_route(folder):
    client = client_of(folder, token=TOKEN)
    described = client.get("/openapi.json").json()
    assert described["components"]["securitySchemes"]["token"]["scheme"] == "bearer"
    for path, methods in described["paths"].items():
        for method, operation in methods.items():
            assert operation["security"] == [{"token": []}]
            assert client.request(method, path, headers={"authorization": "Bearer wrong"}).status_code == 401
    headers = {"authorization": f"Bearer {TOKEN}", "host": "other.example"}
    assert client.get("/api/summary", headers=headers).status_code == 200


def test_serving_beyond_loopback_needs_a_good_token(folder, run, monkeypatch):
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("must not listen"))
    monkeypatch.delenv("TAXOKG_TOKEN", raising=False)
    for options in ([], ["--token", "short"]):
        ran = run("serve", folder, "--host", "0.0.0.0", *options)
        assert ran.code == 2 and "token" in ran.err


def test_the_printed_address_holds_no_token(folder, run, monkeypatch):
    monkeypatch.setattr("uvicorn.Server.run", lambda *_: None)
    printed = run("serve", folder, "--port", 0, "--token", TOKEN).err
    assert re.search(r"http://127\.0\.0\.1:\d+/ with your token", printed) and TOKEN not in printed


def test_a_port_in_use_is_one_message(folder, run):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        ran = run("serve", folder, "--port", taken.getsockname()[1])
    assert ran.code == 2 and "--port" in ran.err


def test_bad_requests_get_one_message(folder):
    client, as_json = client_of(folder), {"content-type": "application/json"}
    replies = [
        (422, client.get("/api/classify?term=a&top=1001")),
        (422, client.get("/api/export?format=../x")),
        (400, client.get("/api/classify?term=")),
        (400, client.get("/api/predict?head=a")),
        (400, client.get("/api/entity?name=nobody")),
        (400, client.delete(f"/api/decisions/{10**30}")),
        (400, client.post("/api/place", json={"term": "a", "facts": [["a", "", "b"]]})),
        (400, client.post("/api/place", content=rb'{"term": "a", "facts": [["a", "\ud800", "b"]]}', headers=as_json)),
        (422, client.post("/api/decisions", json={"accept": [["a", "b"]]})),
        (413, client.post("/api/decisions", content=b" " * (MOST_BYTES + 1))),
        (411, client.post("/api/decisions", content=iter([b"{}"]))),
    ]
    assert [reply.status_code for _, reply in replies] == [status for status, _ in replies]
    assert all(isinstance(reply.json()["detail"], str) for _, reply in replies)
