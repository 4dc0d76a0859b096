import pytest

from taxokg.matching import names
from taxokg.matching.names import parse


@pytest.mark.parametrize(
    "spellings",
    [
        ("Feather", "Feathers", "feathers (exact)"),
        ("T-shirt", "t shirt", "T_Shirts"),
        ("I.B.M.", "IBM", "ibm"),
        ("Open AI", "OpenAI"),
        ("the United States", "UnitedStates"),
        ("Ciselé", "cisele"),
        ("Salt & Pepper", "salt and pepper"),
        ("leaves", "leaf"),
        ("berries", "Berry"),
        ("Crohn's disease", "Crohn disease"),
        ("1,000 m", "1000m"),
    ],
)
def test_spellings_of_one_name_have_one_key(spellings):
    assert len({parse(text).key for text in spellings}) == 1


@pytest.mark.parametrize(
    "spellings",
    [
        ("C", "C++", "C#"),
        ("1.5 V", "15 V", "1 5 V", "-15 V"),
        ("A100", "100"),
        ("glass", "gla"),
        ("?", "!"),
        ("犬", "猫"),
    ],
)
def test_other_names_have_other_keys(spellings):
    assert len({parse(text).key for text in spellings}) == len(spellings)


@pytest.mark.parametrize(
    ("first", "second", "clash"),
    [
        ("Windows 10", "Windows 11", True),
        ("A100", "H100", True),
        ("Model S", "Model X", True),
        ("seven leaves", "eight leaves", True),
        ("vitamin A deficiency", "vitamin D deficiency", True),
        ("type II diabetes", "type 2 diabetes", False),
        ("third ventricle", "3rd ventricle", False),
        ("George Bush", "George W Bush", False),
    ],
)
def test_numbers_and_letters_clash(first, second, clash):
    assert names.numbers_clash(parse(first), parse(second)) == clash


@pytest.mark.parametrize(
    ("first", "second", "opposites"),
    [
        ("inner ear", "outer ear", ("inner", "outer")),
        ("hypertension", "hypotension", ("hypertension", "hypotension")),
        ("saturated fat", "unsaturated fat", ("saturated", "unsaturated")),
        ("inner ear", "internal ear", None),
        ("high pressure", "increased pressure", None),
    ],
)
def test_opposites(first, second, opposites):
    assert names.opposite_words(*names.differing_words(parse(first), parse(second))) == opposites


def test_abbreviations():
    assert names.is_acronym(parse("I.B.M. Corp"), parse("International Business Machines"))
    assert names.is_acronym(parse("USA"), parse("United States of America"))
    assert names.is_contraction(parse("MSFT"), parse("Microsoft"))
    assert not names.is_contraction(parse("MFST"), parse("Microsoft"))
