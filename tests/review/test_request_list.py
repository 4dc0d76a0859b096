"""The list of requests behind the page, through the API."""

import io
import json

import polars as pl
import pytest
from fastapi.testclient import TestClient
from reviewing import plant_model

import taxokg
from taxokg.review.server.app import create_app
from taxokg.review.workspace import Workspace

SHEET = "label,definition,synonyms\npetal,A leaf of a flower.,\nbract,,\n"


@pytest.fixture
def folder(tmp_path):
    return plant_model(tmp_path)


def client_of(folder, **options):
    return TestClient(create_app(folder, **options), base_url="http://localhost")


def add(client, content, name="sheet.csv"):
    return client.post("/api/requests", params={"name": name}, content=content)


def listed(client):
    return {each["label"]: each for each in client.get("/api/requests").json()["requests"]}


def rename(client, name, seen, wanted):
    return client.put("/api/requests", json={"name": name, "seen": {"label": seen}, "wanted": {"label": wanted}})


def test_the_same_sheet_again_keeps_the_curator_s_text_and_other_text_is_reported(folder):
    client = client_of(folder)
    assert add(client, SHEET).json() == {"added": 2, "repeated": 0, "problems": []}
    assert [rename(client, "bract", "bract", "floral bract").status_code for _ in range(2)] == [204, 204]
    assert rename(client, "bract", "floral bract", "petal").status_code == 400
    again = add(client, SHEET + "petal,Something else.,\npetal,,corolla leaf\n").json()
    assert (again["added"], again["repeated"], len(again["problems"])) == (0, 3, 1)
    requests = listed(client)
    assert list(requests) == ["petal", "floral bract"] and requests["petal"]["text"]["synonyms"] == ["corolla leaf"]


def test_a_workbook_is_read_and_a_bad_file_gets_one_message_with_its_name(folder):
    client, workbook = client_of(folder), io.BytesIO()
    pl.DataFrame({"Term": ["petal"], "Ticket": ["17"]}).write_excel(workbook)
    assert add(client, workbook.getvalue(), "May.2026.XLSX").json()["added"] == 1
    assert listed(client)["petal"]["columns"] == {"Ticket": "17"}
    reply = add(client, b"not a workbook", "broken.xlsx")
    assert reply.status_code == 400 and reply.json()["detail"].startswith("broken.xlsx")
    assert [add(client, b"").status_code, add(client, SHEET, "../sheet.csv").status_code] == [400, 422]


def test_answers_hold_through_an_update_and_through_training_on_the_export(folder, tmp_path):
    client = client_of(folder)
    add(client, SHEET + "leaf,Another thing.,\n")
    leaf = listed(client)["leaf"]
    assert [match["id"] for match in leaf["matches"]] == ["PX:0000002"]
    client.post("/api/decisions", json={"accept": [["petal", "is_a", "leaf"], [leaf["id"], "is_a", "root"]]})
    states = {"petal": "placed", "bract": "open", "leaf": "placed"}
    client.post("/api/update")
    assert {label: each["state"] for label, each in listed(client).items()} == states
    taxokg.export(folder, tmp_path / "reviewed.obo", with_kb=True)
    taxokg.train(tmp_path / "reviewed.obo", folder, model="frequency")
    assert {label: each["state"] for label, each in listed(client).items()} == states
    client.delete("/api/requests")
    assert list(listed(client)) == ["bract"]


def test_served_requests_are_stored_only_once_they_are_reworded(folder):
    client = client_of(folder, terms=["petal", "bract"])
    assert list(listed(client)) == ["petal", "bract"] and not (folder / "decisions.sqlite").exists()
    rename(client, "petal", "petal", "tepal")
    assert list(listed(client_of(folder, terms=["petal", "bract"]))) == ["tepal", "bract"]
    assert list(listed(client_of(folder))) == ["tepal"]


def test_a_served_label_that_several_terms_have_is_a_request_too(tmp_path):
    (tmp_path / "shop.txt").write_text("Men > Shirts\nWomen > Shirts\n")
    taxokg.train(tmp_path / "shop.txt", tmp_path / "model", model="frequency")
    [request] = listed(client_of(tmp_path / "model", terms=["Shirts"])).values()
    assert [match["id"] for match in request["matches"]] == ["Men > Shirts", "Women > Shirts"]


def test_the_stored_list_has_a_version(folder):
    row = {"label": "petal", "id": "", "definition": "", "synonyms": [], "columns": {}}

    def store(version):
        with Workspace(folder).transaction(write=True) as log:
            log.set_setting("requests", json.dumps({"version": version, "requests": [{"given": row, "current": row}]}))

    store(1)
    assert list(listed(client_of(folder))) == ["petal"]
    store(2)
    with pytest.raises(taxokg.InputError, match=r"version 2.*Upgrade"):
        create_app(folder)
