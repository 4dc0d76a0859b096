"""Editing in the tree, and finding terms."""

from paging import (
    BERRY,
    DRUPE,
    FRUIT,
    FRUITS,
    NUT,
    SHOP,
    changes,
    download,
    opened,
    pick,
    press,
    settle,
    status,
    submit,
    title,
)
from paging import browser as browser
from paging import model_of as model_of
from playwright.sync_api import expect
from reviewing import counting_model

import taxokg
from taxokg.review.workspace import Workspace


def test_a_term_is_moved_given_a_child_edited_merged_and_made_obsolete(browser, model_of):
    folder = model_of(FRUITS)
    with opened(browser, folder, f"#/taxonomy?term={NUT}") as page:
        pick(page, "m", "drupe")
        assert changes(folder) == ({("nut", "drupe")}, {("nut", "fruit")}) and Workspace(folder).revision() == 1
        expect(page.locator(".detail .trail")).to_have_text("organ › fruit › drupe")

        press(page, "c")
        page.get_by_label("Label").fill("acorn")
        page.get_by_label("Definition").fill("The nut of an oak.")
        submit(page, "Control+Enter")
        press(page, "e")
        page.get_by_label("Label").fill("true nut")
        page.get_by_label("Synonyms").fill("nut\nglans")
        submit(page, "Control+Enter")
        expect(title(page)).to_have_text("true nut")

        pick(page, "/", "berry")
        pick(page, "s", "stone fruit")
        submit(page)
        expect(title(page)).to_have_text("drupe")
        press(page, "o")
        submit(page)
        expect(title(page)).to_have_text("drupeobsolete")
    edited = Workspace(folder).edited()
    [acorn] = edited.children(NUT)
    assert (edited.details(acorn).definition, edited.details(NUT).synonyms) == ("The nut of an oak.", ("nut", "glans"))
    assert (edited.details(BERRY).replaced_by, edited.parents(NUT)) == (DRUPE, [FRUIT])


def test_a_term_loses_its_only_parent_only_after_a_warning(browser, model_of):
    folder = model_of(FRUITS)
    with opened(browser, folder, f"#/taxonomy?term={BERRY}") as page:
        remove = page.get_by_role("button", name="Remove: “berry” is a “fruit”")
        remove.click()
        expect(page.get_by_role("dialog")).to_contain_text("Remove its only parent?")
        submit(page, "Escape")
        assert changes(folder) == (set(), set())
        pick(page, "p", "root")
        remove.click()
        settle(page)
    assert changes(folder) == ({("berry", "root")}, {("berry", "fruit")})


def test_the_tree_stays_under_the_chosen_parent_and_keeps_its_branches_open(browser, model_of):
    with opened(browser, model_of(FRUITS + "is_a: PX:0000003\n"), f"#/taxonomy?term={BERRY}") as page:
        rows = page.get_by_role("treeitem").locator("bdi")
        page.get_by_role("treeitem", name="root").click()
        expect(rows).to_have_text(["organ", "fruit", "berry", "drupe", "nut", "root", "nut"])
        press(page, "j", "c")
        page.get_by_label("Label").fill("acorn")
        submit(page)
        expect(rows).to_have_text(["organ", "fruit", "berry", "drupe", "nut", "root", "nut", "acorn"])
        expect(page.get_by_role("treeitem").nth(6)).to_have_attribute("aria-selected", "true")
        expect(page.locator(".detail .trail")).to_have_text("organ › root")

        pick(page, "m", "berry")
        press(page, "ArrowDown")
        submit(page)
        expect(status(page)).to_contain_text("Moved “nut” from “root” to “berry”")


def test_equal_labels_show_their_paths_and_search_reads_paths_and_ids(browser, model_of):
    with opened(browser, model_of(SHOP, "shop.txt"), "#/taxonomy") as page:
        found = page.locator(".choices .name")
        press(page, "/")
        page.keyboard.type("t-shirts")
        expect(found).to_have_text(["T-Shirts (Apparel › Tops)", "T-Shirts (Maternity Clothing › Tops)"])
        page.get_by_role("combobox").fill("S11")
        expect(found).to_have_text(["Leashes"])
        page.get_by_role("combobox").fill("maternity t-shirts")
        expect(found).to_have_text(["T-Shirts (Maternity Clothing › Tops)"])
        submit(page)
        expect(title(page)).to_have_text("T-Shirts (Maternity Clothing › Tops)")
        pick(page, "m", "shoes")
        expect(status(page)).to_contain_text("from “Tops (Maternity Clothing)” to “Shoes”")
        press(page, "g", "d")
        expect(page.locator(".diff h3 .name")).to_have_text("T-Shirts (Shoes)")
        expect(page.locator(".diff del")).to_contain_text("Tops (Maternity Clothing)")


def test_a_long_path_is_cut_at_its_start(browser, model_of):
    steps = [f"A rather long name of level {level}" for level in range(8)]
    with opened(browser, model_of(" > ".join([*steps, "Leaf"]), "deep.txt")) as page:
        press(page, "/")
        page.keyboard.type("leaf")
        line = page.locator(".choices .path")
        expect(line).to_have_text(" › ".join(steps))
        frame, text = line.bounding_box(), line.locator("bdi").bounding_box()
        assert text["x"] < frame["x"] and abs(text["x"] + text["width"] - frame["x"] - frame["width"]) < 2


def test_a_label_with_the_path_separator_never_breaks_the_export(browser, model_of, tmp_path):
    def add_child(page):
        press(page, "c")
        page.get_by_label("Label").fill("Dogs > 20 kg")
        page.keyboard.press("Enter")

    with opened(browser, model_of("Pets > Dogs\nPets > Cats\n", "plain.txt"), "#/taxonomy?term=Pets") as page:
        add_child(page)
        expect(page.get_by_role("dialog")).to_contain_text("cannot be a label among category paths")
    with opened(browser, model_of(SHOP, "shop.txt"), "#/taxonomy?term=Pets") as page:
        add_child(page)
        expect(page.get_by_role("dialog")).to_have_count(0)
        press(page, "g", "d")
        download(page).save_as(tmp_path / "reviewed.txt")
    kb = taxokg.load(tmp_path / "reviewed.txt").train
    assert "Dogs > 20 kg" in kb.entities.labels and len(kb.entities) == 12


def test_a_wide_tree_loads_in_pages_and_search_says_when_there_are_more(browser, tmp_path):
    folder = counting_model([(f"leaf {n:04}", "is_a", "root") for n in range(5000)], tmp_path / "model")
    with opened(browser, folder, "#/taxonomy?term=leaf 4321") as page:
        expect(page.locator(".tree [aria-selected=true]")).to_have_text("leaf 4321")
        expect(page.locator(".tree li")).to_have_count(103)
        page.get_by_text("Show more (4,899 left)").click()
        expect(page.locator(".tree li")).to_have_count(203)
        expect(page.locator(".tree [aria-selected=true]")).to_have_text("leaf 4321")
        press(page, "/")
        page.keyboard.type("leaf")
        expect(page.get_by_role("dialog")).to_contain_text("There are more")
