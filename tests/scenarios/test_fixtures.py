"""Dumps of every format version must always read as they did. tests/fixtures/remake writes them."""
import csv
import re

import pytest

from harness import FAST_READER, ROOT
from merging import choices, merge

FIXTURES = ROOT / "tests" / "fixtures"
PROCESSES = {"raw": 1, "merged": 2, "pooled": 300}
CALLS = {("", "main"): 1, ("main", "handle"): 100, ("handle", "lookup"): 70000, ("handle", "refill"): 1,
         ("main", "descend"): 1, ("descend", "descend"): 8, ("main", "compute"): 1, ("compute", "spin"): 1,
         ("", "worker"): 3, ("main", "lookup"): 3, ("main", "draw"): 100, ("main", "crash"): 1}

each_fixture = pytest.mark.parametrize("dump", sorted(FIXTURES.glob("*.dump")), ids=lambda path: path.stem)


@pytest.mark.parametrize("kind, header, constant", [("raw", "dump.h", "DUMP"), ("merged", "merged.h", "MERGED"),
                                                    ("pooled", "merged.h", "MERGED")])
def test_every_version_has_a_fixture(kind, header, constant):
    latest = int(re.search(rf"{constant}_VERSION = (\d+)", (ROOT / "format" / header).read_text())[1])
    assert all((FIXTURES / f"{kind}-{version}.dump").exists() for version in range(1, latest + 1))


@each_fixture
def test_a_fixture_has_the_programs_calls_and_its_old_figures(box, dump):
    processes = PROCESSES[dump.stem.split("-")[0]]
    tables = list(FIXTURES.glob(f"{dump.stem}.*.csv"))
    assert len(tables) >= 3
    merge(box, "again", dump)
    for path in dump, "again":
        report = box.report(path)
        assert report.counts() == {pair: calls * processes for pair, calls in CALLS.items()}
        assert report.counts("open_calls") == {("", "main"): processes, ("main", "crash"): processes}
        assert report.retired() == {"skipped"} and not report.warns("newer cygprof")
        assert box.report("--view", "samples", path).json["samples"]
        for table in tables:
            rows = csv.DictReader(box.read("--view", table.suffixes[0][1:], "--format", "csv", path).out.splitlines())
            old_rows = list(csv.DictReader(table.read_text().splitlines()))
            assert old_rows
            for row, old in zip(rows, old_rows, strict=True):
                assert {column: row[column] for column in old} == old
        stall = box.report("--view", "slow", "--function", "handle", path).json["slow_calls"][0]
        assert (stall["culprit"], stall["cause"]) == ("refill", "blocked")


@each_fixture
def test_a_fixture_reads_in_every_view_and_format(box, dump):
    for option in "--view", "--format":
        for choice in choices(box, option):
            outcome = box.read(option, choice, dump, reader=FAST_READER)
            assert outcome.status == 0 and outcome.out, choice
