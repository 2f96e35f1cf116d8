"""What the tests of merged dumps share."""
import json

import pytest


def merge(box, output, *arguments):
    """Returns what it said."""
    outcome = box.cygprof("merge", "-o", output, *arguments)
    assert (outcome.status, outcome.out) == (0, ""), outcome.err
    return outcome.err


def refusal(outcome):
    assert (outcome.status, outcome.out) == (2, "")
    return outcome.err


def choices(box, option):
    """The views or the formats, as the refusal of an unknown one lists them."""
    return refusal(box.read(option, "?")).split("takes: ")[1].strip(".\n").split(", ")


def by_name(box, *arguments, without=()):
    """A report's rows and warnings, less what depends on the order in which the dumps were read."""
    report = box.report(*arguments).json
    rows = [{key: value for key, value in row.items() if not key.endswith(("id", "node", *without))}
            for view in sorted(set(report) - {"schema", "run"}) for row in report[view]]
    rows.sort(key=lambda row: json.dumps({key: value for key, value in row.items() if not key.endswith("_ns")}))
    run = {"wall_ns": report["run"]["wall_ns"], "processes": len(report["run"]["processes"])}
    return [run, *rows], report["run"]["warnings"]


def assert_same(one, other):
    """Sums that are added in another order may round to another nanosecond."""
    assert one[1] == other[1]
    assert len(one[0]) == len(other[0]) > 1
    for row, other_row in zip(one[0], other[0]):
        assert row == {key: pytest.approx(value, abs=2) if key.endswith("_ns") and value else value
                       for key, value in other_row.items()}
