"""CYGPROF_COUNTER, from the program to each format."""
import csv
import json
import shutil
import signal

import pytest

from harness import scripted_with_hook_cost


def counters(box, *arguments):
    return {row.pop("counter"): row for row in box.report("--view", "counters", *arguments).json["counters"]}


def row_of(values, ignored=0):
    recent = values[-64:]
    return pytest.approx({"values": len(values), "last": values[-1], "min": min(values), "max": max(values),
                          "mean": sum(values) / len(values), "rolling_mean": sum(recent) / len(recent),
                          "ignored": ignored}, rel=1e-12)


def upto(count):
    return list(range(1, count + 1))


@pytest.mark.parametrize("way", ["gcc-plain-O2", *(pytest.param(way, marks=pytest.mark.slow)
                                                   for way in ("clang-hooks-O2-g", "gcc-cc-O2-g"))])
@pytest.mark.parametrize("script, row", [
    ("level=-2.5 count=1000 level=0.125", row_of([-2.5, *upto(1000), 0.125])),
    ("level=nan level=-3 level=inf level=-inf level=1e300", row_of([-3], ignored=4)),
    ("level=9 level=nan clear level=2 stop level=7 start level=4", row_of([2, 4])),
    ("threads-count=500 join clear level=2", row_of([2])),
    ("level=9 fork level=2", row_of([9, 2])),
])
def test_values(box, made, way, script, row):
    box.profile(made("steered", way), *script.split())
    assert counters(box) == {"level": row}
    assert box.cygprof("merge", "-o", "merged").status == 0
    assert counters(box, "merged") == {"level": row}


def test_threads_lose_no_value_in_bounded_space(box, made):
    box.profile(made("steered"), "threads-count=200000", "join", "count=64")
    assert counters(box) == {"level": row_of(upto(200000) * 3 + upto(64))}
    assert box.dump_bytes() < 100_000


def test_a_kill_loses_none(box, made):
    box.profile(made("steered"), "count=1000", "kill", status=-signal.SIGKILL)
    assert counters(box) == {"level": row_of(upto(1000))}


def test_floating_point_flags_and_traps_are_left_alone(box, made):
    assert box.profile(made("steered"), "traps").out == ""
    assert counters(box) == {"level": row_of([0.1, 1e70, 5e-324, 0.7] * 2, ignored=8)}


def test_text_and_csv(box, made):
    box.profile(made("steered"), *"level=-1234567 level=0.1 level=nan other=5".split())
    text = box.read("--view", "counters").out
    assert ["level", "2", "0.1", "-1,234,567", "0.1", "-617,283", "-617,283"] in map(str.split, text.splitlines())
    assert "Left out as NaN" in text
    rows = list(csv.DictReader(box.read("--view", "counters", "--format", "csv", "--sort", "max").out.splitlines()))
    assert [(row["counter"], row["last"], row["min"]) for row in rows] == [
        ("other", "5", "5"), ("level", "0.1", "-1234567")]
    assert list(counters(box, "--function", "oth*")) == ["other"]
    assert "No counters match" in box.read("--view", "counters", "--function", "missing").out
    assert box.report().json["functions"] == []


def test_a_program_with_no_counters(box, made):
    box.profile(made("zones"))
    assert "To record one, put CYGPROF_COUNTER" in box.read("--view", "counters").out


def test_only_values_that_are_left_out(box, made):
    box.profile(made("steered"), "level=nan")
    assert counters(box)["level"] == {"values": 0, "ignored": 1,
                                      **dict.fromkeys(["last", "min", "max", "mean", "rolling_mean"])}


@pytest.mark.parametrize("script, values", [
    ("level=-5 level=1e17 other=1 snapshot=then level=3 level=1", [3, 1]),
    ("level=-5 level=5000 snapshot=then sleep=50 count=1000", upto(1000)),
    ("count=1000 snapshot=then level=-1 count=2000", [-1, *upto(2000)]),
    ("snapshot=then level=1", [1]),
])
@scripted_with_hook_cost
def test_since(box, made, script, values):
    box.profile(made("steered"), *script.split())
    assert counters(box, "--since", "then") == {"level": row_of(values)}


@scripted_with_hook_cost
def test_since_does_not_guess_an_extreme(box, made):
    # After the sleep each stretch of history is long, and one holds the 9999 with values from both sides.
    box.profile(made("steered"), *"level=1 sleep=200 count=200 level=9999 snapshot=then count=100".split())
    row = counters(box, "--since", "then")["level"]
    assert (row["values"], row["mean"]) == (100, 50.5) and row["max"] is None


def test_pooled_processes(box, made):
    box.profile(made("steered"), "count=100")
    (dump,) = box.dumps()
    for i in range(299):
        shutil.copy(dump, box.folder / f"{i}.dump")
    assert "pooled" in box.cygprof("merge", "-o", "merged", ".").err
    row = counters(box, "merged")["level"]
    assert (row["values"], row["min"], row["max"], row["mean"], row["last"]) == (30000, 1, 100, 50.5, 100)


def test_tracks_keep_their_spikes(box, made):
    box.profile(made("steered"), *"other=3 other=4 count=50000 level=1e6 count=50000 level=-7 count=100".split())
    events = [event for event in json.loads(box.read("--format", "chrome").out)["traceEvents"] if event["ph"] == "C"]
    assert [event["args"] for event in events if event["name"] == "other"] == [{"value": 3}, {"value": 4}]
    level = [event for event in events if event["name"] == "level"]
    assert 1 < len(level) <= 128 and [event["ts"] for event in level] == sorted(event["ts"] for event in level)
    assert max(event["args"]["max"] for event in level) == 1e6 and min(event["args"]["min"] for event in level) == -7
