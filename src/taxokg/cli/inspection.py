"""What `inspect` prints."""

import json
from typing import Any

from taxokg.cli.display import print_table

_BAR_WIDTH = 30


def statistics(report: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print(json.dumps(report))
        return
    totals = {name: value for name, value in report.items() if isinstance(value, int)}
    _groups("Counts", {"all": totals} | (report["splits"] if len(report["splits"]) > 1 else {}))
    health = report["health"]
    rows = [
        (name.replace("_", " "), count, _examples(name, health["examples"].get(name, []), count))
        for name, count in health.items()
        if name != "examples"
    ]
    print_table("Health", ["", "count", "examples"], rows)
    _groups("Share of names that training lacks", report["unseen"])
    _groups("Overlap between splits", report["overlap"])
    for kind, bins in report["histograms"].items():
        bars = [(edges, size, "#" * -(-_BAR_WIDTH * size // max(bins.values()))) for edges, size in bins.items()]
        if bars:
            print_table(f"{kind.capitalize()} by number of edges", ["edges", kind, ""], bars)


def _examples(kind: str, examples: list[list[dict[str, str]]], count: int) -> str:
    between = " is_a " if kind == "redundant_edges" else " ~ "
    shown = [between.join(name["label"] for name in example[:4]) for example in examples[:3]]
    return "; ".join(shown) + ("; ..." if shown and count > len(shown) else "")


def _groups(title: str, groups: dict[str, dict[str, Any]]) -> None:
    if groups:
        names = next(iter(groups.values()))
        print_table(title, ["", *groups], [(name, *(group[name] for group in groups.values())) for name in names])
