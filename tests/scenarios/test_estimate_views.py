"""The estimates of a real run, in the views and the exports. The reader's unit tests have the arithmetic."""
import pytest

from harness import FAST_READER
from merging import choices, merge
from page import data_of, make_page


@pytest.fixture
def dump(box, build):
    box.profile(build("grinder.c"), env={"CYGPROF_OVERHEAD": "3%", "CYGPROF_KEEP": "batch"})
    return box.dumps()[0]


def test_a_rows_figures_agree_and_a_merge_keeps_them(box, dump):
    merge(box, "merged", dump)
    report = box.report(dump)
    for row in report.function("grind"), report.edge("batch", "grind"):
        assert row["estimated"] and row["estimated_calls"] > row["calls"] and row["open_calls"] == 0
        assert row["total_ns"] / row["estimated_calls"] == pytest.approx(row["mean_ns"], abs=0.51)
        assert row["min_ns"] <= row["p50_ns"] <= row["max_ns"] and row["self_ns"] <= row["total_ns"]
    assert report.function("batch")["estimated_calls"] == report.function("batch")["calls"] == 2000
    assert box.report("merged").edges == report.edges


def test_every_format_marks_them(box, dump):
    marks = {"json": '"estimated":true', "csv": ",true,", "prometheus": 'cygprof_estimated_calls{function="grind"'}
    for choice in set(choices(box, "--format")) - {"html", "pprof"}:
        outcome = box.read("--format", choice, dump, reader=FAST_READER)
        assert outcome.status == 0 and marks.get(choice, "≈") in outcome.out, choice
    marks = {function["name"]: function["marks"] for function in data_of(make_page(box))["functions"]}
    assert marks["grind"] == {"calls": "≈", "total": "≈", "self": "≈", "durations": "≈"}
    assert marks["batch"] == {"calls": "", "total": "", "self": "≈", "durations": ""}
