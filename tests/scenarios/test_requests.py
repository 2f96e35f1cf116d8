"""Tags, and spans that follow a request across threads."""
import csv
import io
import json
import os
import re
import signal

import pytest

from harness import ROOT, real_clock, scripted
from merging import merge
from zoning import INCLUDE, ways

pytestmark = scripted
# Of tagged.c.
REQUESTS, WORK_NS, SLOW_NS, SLOWEST_ID = 1000, 100000, 30000000, 699
MOST_VALUES, MOST_BYTES, MOST_OPEN = 128, 240, 200000


def view(box, name, key, *arguments):
    return box.report("--view", name, *arguments).json[key]


def values(box, tag, *arguments):
    return {row["value"]: row for row in view(box, "tags", "tags", *arguments) if row["tag"] == tag}


def killed_and_merged(box, program, scene):
    box.profile(program, scene, "killed", status=-signal.SIGKILL)
    merge(box, "merged", *box.dumps())
    return *box.dumps(), "merged"


@ways("gcc-plain-O2", "clang-hooks-O2-g")
@pytest.mark.parametrize("program", ["tagged", "tagged++"])
def test_tags_split_a_functions_calls_and_name_its_slow_ones(box, made, way, program):
    for dump in killed_and_merged(box, made(program, way), "tags"):
        assert {value: (row["function"], row["calls"], row["p50_ns"])
                for value, row in values(box, "kind", dump).items()} == {
            "get": ("statement", 990, pytest.approx(WORK_NS, rel=0.02)),
            "scan": ("statement", 10, pytest.approx(SLOW_NS, rel=0.02))}
        assert not any(row["partial"] for row in values(box, "kind", dump).values())
        ids = values(box, "id", dump)
        assert set(ids) == {None, *map(str, range(MOST_VALUES))}
        assert [value for value, row in ids.items() if row["pooled"]] == [None]
        assert sum(row["calls"] for row in ids.values()) == REQUESTS
        assert view(box, "slow", "slow_calls", dump)[0]["tags"] == {"kind": "scan", "id": SLOWEST_ID}
        assert view(box, "tail", "tails", "--function", "statement", dump)[0]["tag"] == \
            {"tag": "kind", "value": "scan", "tail_share": 1, "calls_share": 0.01}
        assert {value: row["calls"] for value, row in values(box, "kind", dump, "--since", "half").items()} == \
            {"get": 495, "scan": 5}


def test_a_costly_value_gets_a_row_however_late_it_comes_and_says_what_it_lacks(box, made):
    box.profile(made("tagged"), "late")
    rows = values(box, "statement")
    assert len(rows) == MOST_VALUES + 2 and sum(row["calls"] for row in rows.values()) == REQUESTS
    assert (rows["-1"]["calls"], rows["-1"]["partial"], rows[None]["partial"]) == (48, True, False)
    assert view(box, "tail", "tails", "--function", "query")[0]["tag"]["value"] == "-1"


def test_the_tags_say_that_a_filter_of_paths_does_not_apply(box, made):
    box.profile(made("tagged", "gcc-plain-O2"), "tags")
    text = box.read("--view", "tags", "--hide", "statement").out
    assert "hiding" not in text and "--under and --hide do not apply" in text and " statement " in text


def test_a_tag_stays_text(box, made):
    texts = {"": "", "=1+1": "=1+1", "\x1b[2J\n": r"\x1b[2J\x0a", os.fsdecode(b"a\xffb"): "a�b",
             "</script><b>": "</script><b>", "x" * MOST_BYTES: "x" * MOST_BYTES,
             "x" * (MOST_BYTES + 1): "x" * MOST_BYTES + "…",
             "y" + "é" * MOST_BYTES: "y" + "é" * (MOST_BYTES // 2 - 1) + "…"}
    box.profile(made("tagged"), "texts", *texts, env={"CYGPROF_TRACE": "all"})
    assert set(values(box, "text")) == set(texts.values())
    for name in "tags", "slow":
        assert "\x1b" not in box.read("--view", name, "--function", "say", "--limit", 0).out
    cells = {row["value"] for row in csv.DictReader(io.StringIO(box.read("--view", "tags", "--format", "csv").out))}
    assert "'=1+1" in cells and "=1+1" not in cells
    assert "</script><b>" not in box.read("--format", "html").out
    events = json.loads(box.read("--format", "chrome").out)["traceEvents"]
    assert [event["args"]["tags"]["text"] for event in events if event.get("cat") == "call"] == list(texts.values())


@ways("gcc-plain-O2", "clang-hooks-O2-g")
@pytest.mark.parametrize("program", ["tagged", "tagged++"])
def test_a_span_has_its_work_and_its_time_in_the_queue(box, made, way, program):
    for dump in killed_and_merged(box, made(program, way), "spans"):
        report = box.report(dump)
        request = report.edge("", "request")
        assert (request["calls"], request["open_calls"], report.calls("request", "handle")) == (REQUESTS, 0, REQUESTS)
        assert [request["p50_ns"], request["p999_ns"], request["max_ns"]] == pytest.approx(
            [2 * WORK_NS, SLOW_NS + WORK_NS, 2 * SLOW_NS + WORK_NS], rel=0.02)
        call = view(box, "slow", "slow_calls", "--function", "request", dump)[0]
        assert (call["cause"], call["tags"]) == ("queued", {"id": SLOWEST_ID})
        assert "queued for take" in call["summary"]
        part = view(box, "tail", "tails", "--function", "request", dump)[0]["parts"][0]
        assert (part["cause"], part["calls_share"]) == ("queued", 1)
        assert sum(row["calls"] for row in view(box, "timeline", "windows", "--function", "request", dump)) == REQUESTS
        later = box.report(dump, "--since", "half")
        assert (later.calls("", "request"), later.calls("request", "handle")) == (REQUESTS / 2, REQUESTS / 2)


def test_the_trace_has_each_span_whole_and_the_stretches_in_it(box, made):
    box.profile(made("tagged"), "spans", env={"CYGPROF_TRACE": "all"})
    events = json.loads(box.read("--format", "chrome").out)["traceEvents"]
    begins = [event for event in events if event.get("cat") == "span" and event["ph"] == "b"]
    stretches = [event for event in events if event.get("cat") == "in span" and event["ph"] == "X"]
    assert sorted(event["args"]["tags"]["id"] for event in begins) == list(range(REQUESTS))
    assert sorted(event["args"]["span"] for event in begins) == sorted(event["args"]["span"] for event in stretches)
    assert [event["dur"] for event in stretches] == [pytest.approx(WORK_NS / 1000, rel=0.01)] * REQUESTS


@real_clock
def test_a_misused_span_is_counted_and_spoils_no_other(box, made):
    box.profile(made("tagged"), "misuse")
    report = box.report()
    assert report.counts() == {("", name): 1 for name in ("twice", "forked", "child")}
    assert report.warns("3 uses of", "span") and report.warns("1 span of never had not ended")


@real_clock
def test_no_span_is_lost_to_threads_that_crowd_it(box, made):
    box.profile("taskset", "-c", min(os.sched_getaffinity(0)), made("tagged"), "contest")
    report = box.report()
    assert report.calls("", "contested") == REQUESTS and not report.warns("had not ended")


def test_a_spans_usual_stages_are_not_blamed_for_its_tail(box, made):
    box.profile(made("tagged"), "stages")
    part = view(box, "tail", "tails", "--function", "staged")[0]["parts"][0]
    assert (part["culprit"], part["calls_share"]) == ("rare", 1) and part["time_share"] > 0.8


@pytest.mark.parametrize("count", [MOST_OPEN, 3 * MOST_OPEN])
def test_many_spans_may_be_open_at_once(box, made, count):
    box.profile(made("tagged"), "open", count)
    report = box.report()
    edge = report.edge("", "open")
    assert edge["calls"] >= MOST_OPEN and edge["min_ns"] == pytest.approx(SLOW_NS, rel=0.02)
    assert report.warns(f"{count - edge['calls']:,} spans went unrecorded") == (count > MOST_OPEN)


@real_clock
@pytest.mark.parametrize("program", ["tagged", "tagged++"])
def test_tags_and_spans_need_no_library_and_compile_out(box, made, program):
    disabled = made(program, "gcc-plain-O2", "-DCYGPROF_DISABLE")
    assert b"cygprof" not in disabled.read_bytes()
    for scene in "tags", "spans", "misuse":
        box.profile(made(program), scene, preload=False)
        box.profile(disabled, scene, preload=False)
    assert box.dumps() == []


@real_clock
def test_the_example_services_span_holds_every_request(box):
    box.build(f'$CXX $CFLAGS -std=c++17 -Wall -Wextra -Werror {INCLUDE} "{ROOT}/examples/pool_service.cpp" -pthread '
              '-o pool_service', variant="cc-gcc-O2")
    assert re.fullmatch(r"p50 [\d.]+ us, p99 [\d.]+ us, slowest id \d+\n", box.profile("./pool_service").out)
    report = box.report()
    assert report.calls("", "request") == 10000
    assert report.calls("request", "(anonymous namespace)::build_report") == 30
    assert "queue" in {wait["wait_call"] for wait in view(box, "waits", "blocking")}
    assert set(view(box, "slow", "slow_calls", "--function", "request")[0]["tags"]) == {"id", "kind"}
