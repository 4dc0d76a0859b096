"""What is on screen is saved, once: with double clicks, quick keys, outages and a second window."""

import pytest
from paging import (
    BERRY,
    FRUIT,
    FRUITS,
    NUT,
    ROOT,
    catch_up,
    changes,
    holding,
    intercept,
    opened,
    outage,
    press,
    problems,
    settle,
    status,
    submit,
    title,
    window,
)
from paging import browser as browser
from paging import model_of as model_of
from playwright.sync_api import expect

from taxokg.review.workspace import Workspace

TERMS = ["pepo", "pome", "sorosis", "samara", "silique", "legume", "follicle"]


@pytest.fixture
def folder(model_of):
    return model_of(FRUITS, probabilities={(term, FRUIT): 0.6 for term in TERMS} | {("pepo", BERRY): 0.3})


def placed(folder):
    return {term for term, _ in changes(folder)[0]}


def test_a_double_click_accepts_once_and_undoes_once(browser, folder):
    with opened(browser, folder, terms=TERMS) as page:
        page.get_by_role("button", name="Place under fruit").dblclick()
        settle(page)
        assert changes(folder)[0] == {("pepo", "fruit")}
        press(page, "a", "a", "a")
        page.get_by_role("button", name="Undo").dblclick()
        settle(page)
        assert placed(folder) == {"pepo", "pome", "sorosis"}

        # The second click comes once the list has moved up under the pointer.
        press(page, "g", "d")
        page.get_by_role("link", name="Actions").click()
        page.get_by_role("button", name="Undo: ").first.click()
        expect(page.locator(".log > li")).to_have_count(2)
        page.mouse.down(click_count=2)
        page.mouse.up(click_count=2)
        settle(page)
        assert placed(folder) == {"pepo", "pome"}


def test_six_quick_keys_are_all_saved_each_for_what_was_on_screen(browser, folder):
    with opened(browser, folder, terms=TERMS) as page:
        release = holding(page, "decisions")
        page.keyboard.type("raadla")
        expect(title(page)).to_have_text("legume")
        release()
        settle(page)
        expect(problems(page)).to_be_empty()
    edited = Workspace(folder).edited()
    assert changes(folder)[0] == {("pepo", "berry"), ("pome", "fruit"), ("silique", "fruit")}
    assert [edited.request_state(term) for term in ("sorosis", "samara")] == ["dismissed", "postponed"]


def test_a_held_key_decides_once(browser, folder):
    with opened(browser, folder, terms=TERMS) as page:
        for _ in range(3):
            page.keyboard.down("a")
        settle(page)
    assert placed(folder) == {"pepo"}


def test_keys_that_are_not_saved_are_all_named_and_the_warning_stays(browser, folder):
    with opened(browser, folder, terms=TERMS) as page:
        release = holding(page, "decisions")
        page.keyboard.type("aaa")
        expect(title(page)).to_have_text("samara")
        Workspace(folder).decide(accept=[("pepo", "is_a", ROOT)])
        release()
        expect(problems(page).locator("li")).to_contain_text(["“pepo”", "“pome”", "“sorosis”"])
        settle(page)
        press(page, "k", "a")
        expect(status(page)).to_contain_text("Placed “follicle”")
        expect(problems(page).locator("li")).to_have_count(3)
    assert changes(folder)[0] == {("pepo", "root"), ("follicle", "fruit")}


def test_an_undo_that_failed_is_the_next_to_be_undone_and_can_be_redone(browser, folder):
    with opened(browser, folder, terms=TERMS) as page:
        press(page, "a", "a")
        with outage(page):
            press(page, "u")
            expect(problems(page)).to_contain_text("undo of: Placed “pome” under “fruit”")
        press(page, "u")
        expect(status(page)).to_contain_text("Undone: Placed “pome” under “fruit”")
        expect(title(page)).to_have_text("pome")
        expect(problems(page)).to_be_empty()
        assert placed(folder) == {"pepo"}
        page.get_by_role("button", name="Redo").click()
        expect(status(page)).to_contain_text("Redone: Placed “pome”")
        assert placed(folder) == {"pepo", "pome"}


def test_a_decision_whose_answer_is_lost_is_saved_once(browser, folder):
    with opened(browser, folder, terms=TERMS) as page:
        lose_first = "send().then((reply) => (window.wasLost ? reply : Promise.reject((window.wasLost = true))))"
        intercept(page, "decisions", lose_first)
        press(page, "a")
        expect(status(page)).to_contain_text("Placed “pepo”")
    assert len(Workspace(folder).history()) == 1


def test_a_second_window_gets_a_conflict_and_catches_up(browser, folder):
    with opened(browser, folder, terms=TERMS) as page:
        other = window(page.context)
        release = holding(other, "stamp")
        press(page, "a")
        press(other, "2", "a")
        expect(problems(other)).to_contain_text("Not saved: this was made elsewhere in the meantime")
        expect(other.locator(".detail")).to_contain_text("Placed under fruit")
        assert changes(folder)[0] == {("pepo", "fruit")}

        # A request that is answered elsewhere stays in hand, so a key meant for it cannot land on the next.
        release()
        other.locator(".queue li", has_text="pome").click()
        press(page, "a")
        expect(other.locator("#requests-left")).to_have_text("5")
        press(other, "a")
        assert placed(folder) == {"pepo", "pome"}


def test_a_form_does_not_overwrite_what_another_window_wrote(browser, folder):
    with opened(browser, folder, terms=TERMS) as page:
        other = window(page.context)
        for address in ("#/requests", f"#/taxonomy?term={NUT}"):
            for each, text in ((page, "Mine."), (other, "Theirs.")):
                each.goto(address)
                expect(title(each)).to_have_text("pepo" if address == "#/requests" else "nut")
                press(each, "e")
                each.get_by_label("Definition").fill(text)
            submit(other, "Control+Enter")
            catch_up(page)
            page.keyboard.press("Control+Enter")
            expect(page.get_by_role("dialog")).to_contain_text("elsewhere in the meantime")
            expect(page.get_by_label("Definition")).to_have_value("Mine.")
            page.keyboard.press("Escape")
            expect(page.locator(".definition")).to_have_text("Theirs.")


def test_an_undo_says_so_if_the_edge_stays(browser, folder):
    with opened(browser, folder, terms=TERMS) as page:
        press(page, "a")
        Workspace(folder).decide(accept=[("pepo", "is_a", FRUIT), ("pome", "is_a", FRUIT)])
        catch_up(page)
        expect(page.locator("#requests-left")).to_have_text("5")
        press(page, "u")
        expect(status(page)).to_contain_text("“pepo” is a “fruit” stays")


def test_the_page_recovers_from_an_outage(browser, folder):
    with opened(browser, folder, terms=TERMS) as page:
        with outage(page):
            press(page, "a")
            expect(problems(page)).to_contain_text("Not confirmed: Placed “pepo”")
            expect(title(page)).to_have_text("pepo")
            press(page, "g", "q")
            expect(page.get_by_text("Cannot show the figures")).to_be_visible()
            expect(page.locator(".spinner")).to_have_count(0)
        expect(page.get_by_role("heading", name="Model quality")).to_be_visible()
        expect(problems(page)).to_be_empty()

        press(page, "g", "r", "a", "g", "t")
        with outage(page):
            press(page, "j", "ArrowRight")
            expect(page.get_by_role("tree")).to_contain_text("Try again")
            expect(page.locator(".spinner")).to_have_count(0)
        catch_up(page)
        expect(page.get_by_role("treeitem")).to_contain_text(["organ", "fruit", "root"])
        expect(title(page)).to_have_text("organ")

        press(page, "g", "d")
        update = page.get_by_role("button", name="Update the model")
        with outage(page):
            update.click()
            expect(problems(page)).to_contain_text("The server does not answer")
        update.click()
        expect(page.get_by_text("It has taken in every decision")).to_be_visible()
        expect(problems(page)).to_be_empty()
