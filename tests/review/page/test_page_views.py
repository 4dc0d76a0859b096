"""Suggestions, Decisions, Quality and the API's examples, wide and narrow."""

import shlex

import httpx
from paging import (
    BERRY,
    DRUPE,
    FRUIT,
    FRUITS,
    NUT,
    PHONE,
    ROOT,
    catch_up,
    changes,
    download,
    opened,
    pick,
    press,
    settle,
    status,
    title,
)
from paging import browser as browser
from paging import model_of as model_of
from playwright.sync_api import expect
from reviewing import evidence_model

import taxokg
from taxokg.kb.edits import Move, SetDefinition
from taxokg.review.workspace import Workspace


def test_the_queues_of_a_trained_model(browser, tmp_path):
    folder = tmp_path / "model"
    evidence_model().save(folder)

    def open_queue(name):
        page.get_by_role("link", name=name, exact=True).click()
        expect(page.locator(".tabs [aria-current]")).to_have_text(name)
        settle(page)
        return [term.get_attribute("title") for term in title(page).get_by_role("link").all()]

    with opened(browser, folder, "#/review") as page:
        open_queue("Facts")
        press(page, "r")
        expect(status(page)).to_contain_text("Rejected")
        fact = open_queue("Facts")
        Workspace(folder).decide(reject=[(fact[0], title(page).locator(".relation").inner_text(), fact[1])])
        catch_up(page)
        expect(page.get_by_text("That suggestion is no longer open")).to_be_visible()
        press(page, "a")
        assert changes(folder) == (set(), set())

        page.goto("#/review?kind=doubtful&relation=is_a")
        expect(page.locator(".detail .accept")).to_contain_text("Keep")
        term, parent = (each.get_attribute("title") for each in title(page).get_by_role("link").all())
        pick(page, "p", "orchard")
        assert changes(folder) == ({(term, "orchard")}, {(term, parent)})
        press(page, "u")

        term, _ = open_queue("Parents")
        old = Workspace(folder).edited().parents(term)
        pick(page, "p", "shed")
        assert changes(folder) == ({(term, "shed")}, {(term, parent) for parent in old})

        term, kept = open_queue("Duplicates")
        press(page, "a")
        assert Workspace(folder).edited().current_id(term) == kept
        press(page, "g", "q")
        expect(page.get_by_role("img", name="Share that was true by Probability")).to_be_visible()


def test_counts_match_the_export_whose_warnings_reach_the_page(browser, model_of):
    folder = model_of(FRUITS)
    workspace = Workspace(folder)
    workspace.decide(accept=[("pepo", "is_a", BERRY), (DRUPE, "is_a", FRUIT)], reject=[(BERRY, "is_a", ROOT)])
    workspace.edit([Move(NUT, DRUPE), SetDefinition(FRUIT, "A ripe ovary.")])
    with opened(browser, folder, "#/decisions") as page:
        counts = ["1 new term", "1 term changed", "2 edges added", "1 edge removed", "1 edge kept"]
        expect(page.locator(".counts li")).to_have_text([*counts, "1 suggestion rejected"])
        expect(page.locator(".diff del")).to_contain_text(["An organ with seeds.", "fruit"])
        expect(page.locator(".diff ins")).to_contain_text(["berry", "A ripe ovary.", "drupe"])
        page.get_by_label("Content").select_option("Added edges")
        page.get_by_label("Format").select_option("JSON Lines")
        assert len(download(page).path().read_text().splitlines()) == 2
        expect(page.locator(".warnings")).to_contain_text("cannot show the 1 edge(s) that you removed")


def test_stale_edits_stand_apart_from_the_pending_change(browser, model_of):
    folder = model_of(FRUITS)
    Workspace(folder).decide(accept=[("acorn", "is_a", NUT)])
    Workspace(folder).decide(accept=[("pepo", "is_a", BERRY)])
    with opened(browser, folder, "#/decisions") as page:
        expect(page.locator(".diff h3 .name")).to_have_text(["acorn", "pepo"])
        model_of(FRUITS[: FRUITS.index("\n[Term]\nid: PX:0000006")])
        catch_up(page)
        expect(page.locator(".held")).to_contain_text("Add “acorn” is a “nut”stale")
        expect(page.locator(".diff h3 .name")).to_have_text(["pepo"])
        page.get_by_role("button", name="Undo its action").click()
        expect(page.locator(".held")).to_have_count(0)


def test_quality_speaks_plainly_above_the_papers_metrics(browser, model_of):
    def hits(first, three):
        return {"queries": 400, "hits@1": first, "hits@3": three, "hits@10": 0.9}

    thresholds = [{"precision": 0.9, "min_probability": 0.82, "coverage": 0.35, "interval": [0.85, 0.94]}]
    placing = hits(0.61, 0.8) | {"nearest_label": hits(0.2, 0.4), "thresholds": thresholds}
    folder = model_of(FRUITS, validation={"placing": placing, "concepts": {"map": 0.7, "p@10": 0.08, "queries": 400}})
    with opened(browser, folder, "#/quality") as page:
        tiles = page.locator(".tiles").first.locator(".card")
        expect(tiles.locator("strong")).to_have_text(["61%", "80%", "35%"])
        expect(tiles).to_contain_text(["nearest label: 20%", "nearest label: 40%", "82% or more. At least 90%"])
        text = page.locator(".report").inner_text()
        assert text.index("accepted unseen") < text.index("The papers' metrics") < text.index("0.080")


def test_every_example_of_the_api_works(browser, tmp_path):
    (tmp_path / "plants.tsv").write_text("orchid\tis_a\tflower\nrose\tis_a\tflower\norchid\tpart of\tforest\n")
    taxokg.train(tmp_path / "plants.tsv", tmp_path / "model", model="frequency")
    with opened(browser, tmp_path / "model", "docs") as page, httpx.Client(trust_env=False, timeout=60) as client:
        commands = [shlex.split(text.replace("\\\n", "")) for text in page.locator("pre").all_inner_texts()]
        assert len(commands) > 3
        for _, address, *body in commands:
            options = {"content": body[1], "headers": {"content-type": "application/json"}} if body else {}
            client.request("POST" if body else "GET", address, **options).raise_for_status()


def test_every_view_fits_a_phone(browser, model_of):
    folder = model_of(FRUITS)
    Workspace(folder).edit([Move(NUT, DRUPE)])
    with opened(browser, folder, terms=["pepo"]) as page:
        page.set_viewport_size(PHONE)
        shown = {
            "requests": ".queue",
            "place?term=tuber": ".option",
            f"taxonomy?term={NUT}": ".tree:has(li)",
            "decisions": ".diff > li",
            "decisions?show=actions": ".log > li > div",
            "quality": ".report",
            "api": "pre",
        }
        for address, selector in shown.items():
            page.goto(f"#/{address}")
            expect(page.locator(selector).first).to_be_visible()
            box = page.locator(selector).first.bounding_box()
            assert box["width"] > 250 and box["height"] > 18, address
            assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"], address
