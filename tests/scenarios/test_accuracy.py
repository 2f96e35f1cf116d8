"""Times, against what the programs measured themselves.

A program measures each call twice, from inside and from around it. On the scripted machine the two are the same.
On the real one the truth lies between them, however busy it is.
"""
import math
import signal
import statistics

import pytest

from harness import real_clock_unsampled, scripted

pytestmark = scripted
CLOCKS = ["tsc", "monotonic"]
RANKS = {"min_ns": 0, "p50_ns": 0.5, "p90_ns": 0.9, "p99_ns": 0.99, "max_ns": 1}


def assert_between(value, inside, around, slack):
    assert inside * (1 - slack) <= value <= around * (1 + slack)


def assert_distribution(edge, output, caller, slack=0):
    """`slack` is for the clock's calibration. A percentile is also as coarse as the histogram."""
    rows = [line.split() for line in output.splitlines() if line.startswith(caller)]
    inside, around = (sorted(int(row[column]) for row in rows) for column in (1, 2))
    assert edge["calls"] == len(rows) == 1000
    for field, rank in RANKS.items():
        index = max(math.ceil(rank * len(rows)) - 1, 0)
        assert_between(edge[field], inside[index], around[index], 0.02 if slack or 0 < rank < 1 else 0)
    assert_between(edge["total_ns"], sum(inside), sum(around), slack)
    assert edge["mean_ns"] == pytest.approx(edge["total_ns"] / len(rows), abs=1)
    # Moving each value by d moves the deviation by no more than the root mean square of d.
    doubt = math.sqrt(statistics.mean((int(row[2]) - int(row[1])) ** 2 for row in rows))
    deviation = statistics.pstdev(inside)
    assert_between(edge["stddev_ns"], deviation - doubt, deviation + doubt, max(slack, 1e-4))


@pytest.mark.parametrize("clock", CLOCKS)
@pytest.mark.parametrize("slack", [0, pytest.param(0.005, marks=real_clock_unsampled, id="real")])
def test_each_caller_has_its_own_distribution(box, build, clock, slack):
    output = box.profile(build("latency.c"), env={"CYGPROF_CLOCK": clock}).out
    report = box.report()
    for caller in "reader", "writer":
        assert_distribution(report.edge(caller, "lookup"), output, caller, slack)
    assert report.calls("lookup", "probe") == 2000
    report.assert_times_add_up()


def test_under_gives_the_percentiles_of_those_calls_alone(box, build):
    output = box.profile(build("latency.c")).out
    for caller in "reader", "writer":
        report = box.report("--under", caller)
        assert {edge["function"] for edge in report.edges} == {caller, "lookup", "probe"}
        assert not any(edge["partial"] for edge in report.edges)
        assert_distribution(report.edge("lookup", "probe"), output, caller)


def test_dumps_of_different_clocks_merge(box, build):
    program = build("latency.c")
    output = "".join(box.profile(program, env={"CYGPROF_CLOCK": clock}).out for clock in CLOCKS)
    rows = [line.split() for line in output.splitlines() if line.startswith("writer")]
    edge = box.report(".").edge("writer", "lookup")
    assert (edge["calls"], edge["threads"]) == (2000, 2)
    assert_between(edge["p50_ns"], *(sorted(int(row[side]) for row in rows)[999] for side in (1, 2)), 0.02)


@pytest.mark.parametrize("shape", ["deep", "mutual", "irregular"])
def test_recursion_counts_no_instant_twice(box, build, shape):
    rows = [line.split() for line in box.profile(build("recursion.c"), shape).out.splitlines()]
    report = box.report()
    assert len(report.edges) - 1 == sum(parent != "*" for parent, *_ in rows)
    for parent, function, calls, inside, around in rows:
        figures = report.function(function) if parent == "*" else report.edge(parent, function)
        assert figures["calls"] == int(calls) and figures["total_ns"] == int(inside) == int(around)
    report.assert_times_add_up()


def test_deep_recursion_takes_few_nodes(box, build):
    box.profile(build("recursion.c"), "deep")
    rows = box.report("--view", "tree").json["tree"]
    assert len(rows) < 10
    assert sum(row["calls"] for row in rows) == 1 + 2 * 10001


@pytest.mark.parametrize("microseconds", [100, 30000])
@pytest.mark.parametrize("clock", CLOCKS)
def test_ticks_are_calibrated_even_after_an_early_kill(box, build, clock, microseconds):
    box.profile(build("endings.c"), "kill", microseconds, status=-signal.SIGKILL, env={"CYGPROF_CLOCK": clock})
    assert box.report().edge("run", "timed")["total_ns"] == 1000 * microseconds
