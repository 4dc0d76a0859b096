"""From a sheet of requests to a diff, in a real Chromium."""

import difflib

from paging import (
    BERRY,
    DRUPE,
    FRUIT,
    FRUITS,
    NUT,
    ROOT,
    SHOP,
    changes,
    download,
    holding,
    opened,
    pick,
    press,
    problems,
    status,
    submit,
    title,
)
from paging import browser as browser
from paging import model_of as model_of
from playwright.sync_api import expect
from reviewing import MARKUP, counting_model

from taxokg.review.workspace import Workspace

SHEET = """label,definition,synonyms,by
pepo,A berry with a hard rind.,gourd,Ana
fleshy fruit,A fruit with a soft wall.,,Ana
stone fruit,,,Ben
tubber,A swollen root.,,Ben
gall,,,Ben
weed,,,Ben
,A row without a label.,,Ben
"""
ODDS = {
    "probabilities": {("pepo", FRUIT): 0.6, ("pepo", BERRY): 0.3, ("fleshy fruit", FRUIT): 0.95, ("tuber", ROOT): 0.8},
    "moves": {("fleshy fruit", FRUIT): {BERRY: 0.9, DRUPE: 0.4, NUT: 0.6}},
}


def test_a_sheet_goes_to_a_small_diff_by_keyboard_alone(browser, model_of, tmp_path):
    folder, sheet = model_of(FRUITS, **ODDS), tmp_path / "requests.csv"
    sheet.write_text(SHEET)
    with opened(browser, folder) as page:
        press(page, "n")
        expect(page.get_by_label("A file")).to_be_focused()
        page.get_by_label("A file").set_input_files(sheet)
        submit(page, "Control+Enter")
        expect(page.locator(".unread")).to_contain_text("requests.csv, line 8: has no label")
        expect(page.locator(".definition")).to_have_text("A berry with a hard rind.")
        first, second = (page.get_by_role("radio").nth(n).bounding_box() for n in (0, 1))
        assert first["y"] == second["y"] and first["x"] < second["x"]
        press(page, "2", "a")

        expect(title(page)).to_have_text("fleshy fruit")
        assert [box.is_checked() for box in page.get_by_role("checkbox").all()] == [True, False, True]
        pick(page, "c", "nut")
        pick(page, "c", "drupe")
        press(page, "a")

        expect(page.get_by_role("radio", checked=True)).to_contain_text("drupehas this synonym")
        press(page, "a", "e")
        page.keyboard.press("Control+a")
        page.keyboard.type("tuber")
        submit(page)
        expect(page.get_by_role("radio", checked=True)).to_contain_text("root80%")
        press(page, "a", "l", "d")
        expect(title(page)).to_have_text("gallput off")
        pick(page, "s", "nut")
        expect(page.get_by_text("Every request is answered")).to_be_visible()

        press(page, "g", "d")
        file = download(page)
        lines = difflib.unified_diff(FRUITS.splitlines(), file.path().read_text().splitlines(), n=0, lineterm="")
        changed = [line for line in list(lines)[2:] if line[0] in "+-" and line[1:] not in ("", "[Term]")]
        assert file.suggested_filename == "fruits.obo"
        assert [line for line in changed if line[0] == "-"] == ["-is_a: PX:0000002 ! fruit"] * 2
        assert {'+synonym: "gall" EXACT []', '+synonym: "gourd" EXACT []', "+name: tuber"} <= set(changed)
        assert "weed" not in "".join(changed) and '+def: "A swollen root." []' in changed
        page.get_by_role("link", name="File diff").press("Enter")
        expect(page.locator("pre.diff del")).to_have_text(["-is_a: PX:0000002 ! fruit"] * 2)
    added = {("pepo", "berry"), ("fleshy fruit", "fruit"), ("berry", "fleshy fruit"), ("drupe", "fleshy fruit")}
    assert changes(folder) == (added | {("tuber", "root")}, {("berry", "fruit"), ("drupe", "fruit")})


def test_pasted_requests_and_their_edited_text_survive_a_restart(browser, model_of):
    folder = model_of(FRUITS)
    with opened(browser, folder) as page:
        press(page, "n", "Tab")
        page.keyboard.insert_text(f"label\tdefinition\npepo\tA gourd.\n{MARKUP}\t{MARKUP}")
        submit(page, "Control+Enter")
        press(page, "e")
        page.get_by_label("Definition").fill("A berry with a rind.")
        submit(page, "Control+Enter")
        press(page, "u")
        expect(page.locator(".definition")).to_have_text("A gourd.")
        press(page, "y")
    with opened(browser, folder) as page:
        expect(page.locator(".definition")).to_have_text("A berry with a rind.")
        press(page, "j")
        expect(title(page)).to_have_text(MARKUP)
        press(page, "a", "g", "d")
        expect(page.locator(".diff h3")).to_contain_text(MARKUP)
        assert not page.locator("main img").count()


def test_a_request_can_be_a_parent_before_it_is_placed(browser, model_of):
    terms = ["pepo", {"label": "gourd", "definition": "A hard fruit."}]
    folder = model_of(FRUITS, probabilities={("gourd", FRUIT): 0.9, ("pepo", BERRY): 0.9})
    with opened(browser, folder, terms=terms) as page:
        pick(page, "p", "gourd")
        press(page, "d")
        expect(problems(page)).to_contain_text("has terms under it")
        press(page, "g", "d")
        expect(page.locator(".warnings")).to_have_text("1 term has no parent: gourd.")
        press(page, "g", "r")
        expect(page.locator(".definition")).to_have_text("A hard fruit.")
        press(page, "a")
    assert changes(folder) == ({("pepo", "gourd"), ("gourd", "fruit")}, set())
    assert Workspace(folder).counts().new_terms == 2


def test_everything_above_a_probability_is_one_action_after_a_preview(browser, model_of):
    probabilities = {
        ("pepo", BERRY): 0.95,
        ("melon", "pepo"): 0.8,
        ("tuber", ROOT): 0.4,
        ("potato", "tuber"): 0.99,
        ("stone fruit", FRUIT): 0.99,
    }
    thresholds = [{"precision": 0.8, "min_probability": 0.6, "coverage": 0.5, "interval": [0.7, 0.88]}]
    validation = {"placing": {"queries": 100, "hits@1": 0.55, "thresholds": thresholds}}
    folder = model_of(FRUITS, probabilities=probabilities, validation=validation)
    with opened(browser, folder, terms=[term for term, _ in probabilities]) as page:
        press(page, "b")
        expect(page.locator(".preview .sentence")).to_have_text(["pepo is a berry"])
        page.keyboard.type("70")
        expect(page.locator(".preview .sentence")).to_have_text(["melon is a pepo", "pepo is a berry"])
        expect(page.locator(".preview")).to_contain_text("at least 60%, 80% were right (95% interval 70% to 88%)")
        assert changes(folder) == (set(), set())
        submit(page)
        assert changes(folder) == ({("pepo", "berry"), ("melon", "pepo")}, set())
        press(page, "u")
        assert changes(folder) == (set(), set())


def test_a_label_in_use_is_asked_about_and_leaves_the_other_term_alone(browser, model_of):
    folder = model_of(SHOP, "shop.txt")
    with opened(browser, folder, terms=["Sneakers", "T-Shirts"]) as page:
        pick(page, "p", "dog supplies")
        expect(page.get_by_role("dialog")).to_contain_text("Is “Sneakers” the existing one?")
        expect(page.get_by_role("dialog")).to_contain_text("Apparel › Shoes › Sneakers")
        submit(page)
        expect(status(page)).to_contain_text("under “Dog Supplies”")
        matches = page.get_by_role("radiogroup", name="It may exist already").locator(".name")
        expect(matches).to_have_text(["T-Shirts (Apparel › Tops)", "T-Shirts (Maternity Clothing › Tops)"])
        pick(page, "p", "dog supplies")
        press(page, "ArrowDown")
        submit(page)
        expect(page.locator(".queue .answered")).to_have_count(2)
    edited = Workspace(folder).edited()
    [new] = edited.new_entities()
    assert (edited.term(new).label, edited.parents(new), edited.parents("s8")) == ("Sneakers", ["s10"], ["s7"])
    assert set(edited.parents("s3")) == {"s2", "s10"}
    assert Workspace(folder).describe(2).startswith("Record that the request “T-Shirts” exists already; Add")


def ask(page, label, *facts):
    page.get_by_label("Term", exact=True).fill(label)
    for relation, other in facts:
        page.get_by_role("button", name="Add a fact").click()
        page.keyboard.type(relation)
        page.get_by_label("Other term").last.fill(other)
    press(page, "Enter")


def test_place_saves_the_form_that_is_on_screen_and_marks_new_names(browser, model_of):
    folder = model_of(FRUITS, probabilities={("pepo", BERRY): 0.9, ("tuber", ROOT): 0.9})
    with opened(browser, folder, "#/place") as page:
        ask(page, "pepo", ("Part of", "rooot"))
        expect(page.locator(".detail .edges li")).to_have_text("pepo part_of roootnew")
        page.get_by_label("Other term").fill("Root")
        press(page, "Escape", "a")
        assert changes(folder) == (set(), set())
        press(page, "n", "Enter")
        expect(page.locator(".detail .edges li")).to_have_text("pepo part_of root")

        press(page, "Escape", "g", "t")
        page.go_back()
        expect(title(page)).to_have_text("pepo")
        expect(page.get_by_label("Other term")).to_have_value("Root")
        press(page, "a")
        expect(page.get_by_label("Term", exact=True)).to_be_focused()
        expect(page.get_by_label("Other term")).to_have_count(0)
        ask(page, "tuber")
        press(page, "Escape", "a")
    assert changes(folder) == ({("pepo", "berry"), ("pepo", "root"), ("tuber", "root")}, set())
    assert Workspace(folder).counts().added_edges == 3


def test_a_slow_answer_leaves_the_focus_in_the_form(browser, model_of):
    folder = model_of(FRUITS)
    with opened(browser, folder, "#/place") as page:
        release = holding(page, "requests/try")
        page.keyboard.type("pepo\n")
        expect(page.locator(".spinner")).to_be_visible()
        release()
        expect(title(page)).to_have_text("pepo")
        page.keyboard.type(" and rind")
        expect(page.get_by_label("Term", exact=True)).to_have_value("pepo and rind")
        expect(title(page)).to_have_count(0)
    assert Workspace(folder).revision() == 0


def test_a_model_without_probabilities_places_requests_too(browser, tmp_path):
    folder = counting_model([("leaf", "is_a", "organ"), ("root", "is_a", "organ")], tmp_path / "model")
    with opened(browser, folder, terms=["twig"]) as page:
        expect(page.get_by_role("radiogroup", name="Best parents")).to_have_text("1organTop level")
        press(page, "b", "a")
    assert changes(folder) == ({("twig", "organ")}, set())
