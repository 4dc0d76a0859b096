import json
import subprocess
import sys

import pytest
from conftest import write_rows


def test_from_a_file_to_answers(run, toy_file, tmp_path):
    data, model = tmp_path / "data", tmp_path / "model"
    assert run("split", toy_file, "-o", data).code == 0
    [counts] = run("inspect", data, "--json").json
    assert (counts["facts"], counts["taxonomy_edges"]) == (52, 52)
    assert "Overlap" in run("inspect", data).out

    trained = run("train", data, "-o", model, "--epochs", 50, "--set", "dim=32", "--set", "text_model=none")
    assert (trained.code, trained.out) == (0, "")
    [test], [kept], [valid] = (
        run("evaluate", model, *more, "--json").json for more in ([data], [], [data, "--split", "valid"])
    )
    assert test["concepts"]["queries"] == counts["splits"]["test"]["terms"]
    assert test["facts"]["queries"] == 2 * counts["splits"]["test"]["facts"]
    assert test["concepts"]["map"] > 0.7
    assert kept["facts"]["queries"] == valid["facts"]["queries"] == 2 * counts["splits"]["valid"]["facts"]
    for task, metric in (("concepts", "map"), ("facts", "mrr"), ("facts", "mr")):
        assert kept[task][metric] == valid[task][metric]
    assert 0 <= test["facts"]["ece"] <= 1
    assert "hits@10" in run("evaluate", model, data).out


def test_a_model_answers_in_a_new_process(model_folder):
    command = [sys.executable, "-m", "taxokg", "classify", model_folder, "giant fish", "--json", "--top", "1"]
    result = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    assert (result["query"], result["unseen"]) == ("giant fish", ["giant fish"])
    assert result["answers"][0].keys() >= {"id", "label", "score", "probability", "evidence"}
    assert result["answers"][0]["id"] == "fish"


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "taxokg", "train", "--help"]
    ran = subprocess.run(command, check=True, capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip() for line in ran.stderr.splitlines()}
    assert "taxokg.cli.commands" in imported
    assert not imported & {"torch", "numpy", "polars", "numba"}


def test_files_of_queries_get_a_line_each_in_order(run, model_folder, tmp_path):
    queries = [
        ("?", "swims in", "river"),
        ("zork", "is_a", "?"),
        ("bird", "nests in", "tree"),
        ("zork", "?", "shed"),
    ] * 2
    facts = write_rows(tmp_path / "facts.tsv", [("zork", "grows in", "orchard")])
    results = run(
        "predict", model_folder, "--input", write_rows(tmp_path / "q.tsv", queries), "--facts", facts, "--json"
    ).json
    assert [tuple(result["query"]) for result in results] == queries
    assert results[1]["answers"][0]["id"] == "fruit"
    assert [answer["known"] for answer in results[2]["answers"]] == [True]

    terms, candidates = write_rows(tmp_path / "t", [["b"], ["a"]]), write_rows(tmp_path / "c", [["fish"], ["new"]])
    results = run("classify", model_folder, "c", "--input", terms, "--candidates", candidates, "--json").json
    assert [(result["query"], len(result["answers"])) for result in results] == [("c", 2), ("b", 2), ("a", 2)]


def test_names_stay_text_in_tables(run, model_folder):
    out = run("classify", model_folder, "[/bold]x\x1b[2J :smile:").out
    assert r"[/bold]x\x1b[2J :smile:  (unseen" in out
    assert "\x1b" not in out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train nowhere.tsv -o {out}", "nowhere.tsv"),
        ("train {data} -o {out} --model nope", "hakegcn, "),
        ("train {data} -o {out} --set dims=4", "no setting 'dims'"),
        ("train {data} -o {out} --set dim=7", "dim=7"),
        ("train {data} -o {out} --set dim", "KEY=VALUE"),
        ("train {data} -o {out} --time-limit 0", "time_limit"),
        ("train {data} -o {out} --device abacus", "abacus"),
        ("train {data} -o {out} --set text_model={model}", "text_model=none"),
        ("train {data} -o {out} --resume", "no checkpoint"),
        ("train {model} -o {out}", "holds no edges"),
        ("split {data} -o {model}", "already exists"),
        ("split {data} -o {out} --kind odd", "transductive"),
        ("classify {data} otter", "not a model"),
        ("classify {model}", "Give a TERM"),
        ("predict {model} ? r ?", "at most one"),
        ("predict {model} a b", "a head, a relation and a tail"),
        ("evaluate {model} --sheet {out}", "Give DATA"),
    ],
)
def test_bad_input_exits_2_with_one_message(run, toy_file, model_folder, tmp_path, arguments, message):
    ran = run(*(word.format(data=toy_file, model=model_folder, out=tmp_path / "out") for word in arguments.split()))
    assert (ran.code, ran.out, len(ran.err.splitlines())) == (2, "", 1)
    assert message in ran.err
    assert not list(tmp_path.iterdir())
