from dataclasses import replace

import pytest
from bs4 import BeautifulSoup

import taxokg
from taxokg.review.report import sections, write_report

BINS = [{"probability": 0.1, "observed": 0.2, "answers": 40}, {"probability": 0.9, "observed": 0.7, "answers": 5}]
REPORT = {
    "concepts": {"map": 0.625, "p@1": 0.5, "queries": 1200, "ece": 0.031, "reliability": BINS, "seen": {"map": None}},
    "facts": {"mrr": None, "queries": 0},
}


@pytest.fixture(scope="module")
def counted(toy):
    return taxokg.train(toy, model="frequency")


def test_the_report_is_one_file_with_figures_and_plots(counted, tmp_path):
    history = [{"seconds": s, "loss": 3 / s, "map": s / 10, "mrr": None} for s in (1, 2, 4)]
    write_report(replace(counted, history=history), REPORT, tmp_path / "report.html")
    page = BeautifulSoup((tmp_path / "report.html").read_text("utf-8"), "html.parser")
    plots = ["Reliability", "Training curve", "Training loss"]
    assert [title.text for title in page("h2")] == ["The papers' metrics", "Parents", *plots]
    assert {"0.625", "0.031", "1,200"} <= {cell.text for cell in page("td")}
    assert [len(plot("circle")) for plot in page("svg")] == [2, 3, 3]
    assert not page.select("[src], [href], script")


def test_a_model_without_figures_or_history_has_a_page(counted):
    assert "too few edges" in sections(replace(counted, validation=None), None)
    assert "<svg" not in sections(counted, counted.validation)


def test_a_report_replaces_a_report_and_nothing_else(counted, tmp_path):
    path = tmp_path / "report.html"
    write_report(counted, counted.validation, path)
    write_report(counted, REPORT, path)
    assert "0.625" in path.read_text("utf-8")
    path.write_text("<html>mine</html>")
    with pytest.raises(taxokg.InputError, match="not a taxokg report"):
        write_report(counted, REPORT, path)
    assert path.read_text() == "<html>mine</html>"
