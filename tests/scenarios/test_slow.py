"""Why was that one call slow? Programs on the scripted machine, with no settings."""
import csv
import io
import re
import signal

import pytest

from harness import START_UP_NS, real_clock, scripted

pytestmark = scripted
MS = 1000000
# Of service.c.
STALL_NS, REQUEST_NS = 150 * MS, 5900
WAITS = {"turns": {"queue_pop", "wait_for_events"}, "flat": {"queue_pop", "wait_for_events"},
         "read": {"queue_pop", "wait_for_events"}, "inline": {"worker", "event_loop"}}


def slow(box, *options):
    found = box.report("--view", "slow", *options).json
    durations = [call["duration_ns"] for call in found["slow_calls"]]
    assert durations == sorted(durations, reverse=True)
    return found["slow_calls"], {wait["function"] for wait in found["waits"]}


def section(text, caption):
    return next(part for part in text.split("\n\n") if part.startswith(caption))


def mark_slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.mark.parametrize("variant", ["gcc-O2", mark_slow("cc-gcc-O2"), mark_slow("cc-clang-O2")])
@pytest.mark.parametrize("stall, culprit, cause, words, figures", [
    ("sleep", "refill", "blocked", "blocked in refill, under fetch, waiting for nanosleep", {"blocked_ns": STALL_NS}),
    ("lock", "take_table", "blocked",
     r"blocked in take_table, under fetch, waiting for table, held by hold_table \(thread service\)",
     {"blocked_ns": pytest.approx(STALL_NS, abs=MS / 4), "duration_ns": STALL_NS + REQUEST_NS - 1000}),
    ("faults", "fill_buffer", "page-faults", "with 60,000 page faults in fill_buffer, under reply",
     {"page_faults": 60000}),
    ("loop", "probe", "more-calls", r"for (at least )?(49\d|500),\d+ calls of probe \(usually 3\), under lookup", {}),
    ("cpu", "checksum", "cpu", "computing in checksum, under reply", {}),
    ("preempted", "parse", "preempted", "preempted in parse", {"preempted_ns": STALL_NS}),
], ids=["sleep", "lock", "faults", "loop", "cpu", "preempted"])
def test_the_slow_request_is_the_one_row_with_its_culprit_and_cause(box, build, variant, stall, culprit, cause, words,
                                                                    figures):
    box.profile(build("service.c", variant=variant), stall)
    (call,), _ = slow(box)
    assert (call["function"], call["culprit"], call["cause"]) == ("handle", culprit, cause)
    assert re.fullmatch(rf"handle took 150 ms \(usually 5\.9\d µs\): 150 ms {words}", call["summary"])
    assert (call["parent"], call["stack"], call["thread"]) == ("serve", ["main", "serve"], "service")
    expected = {"duration_ns": STALL_NS + REQUEST_NS, "blocked_ns": 0, "preempted_ns": 0, "page_faults": 0,
                "start_ns": pytest.approx(200 * MS + 2500 * REQUEST_NS, abs=START_UP_NS),
                "p50_ns": pytest.approx(REQUEST_NS, rel=0.02), **figures}
    assert {field: call[field] for field in expected} == expected
    assert "1. handle took " in box.read("--view", "slow").out


@real_clock
def test_a_real_sleep_is_blocked_time(box, build):
    box.profile(build("service.c"), "sleep")
    (call,), _ = slow(box, "--function", "refill")
    assert call["stack"] == ["main", "serve", "handle", "fetch"] and call["start_ns"] > 200 * MS
    # The sleep shares its gap with any preemption, and that split is an estimate.
    assert call["blocked_ns"] > 0 and call["blocked_ns"] + call["preempted_ns"] > 0.95 * STALL_NS
    assert 0.95 * STALL_NS < box.report().edge("fetch", "refill")["off_cpu_ns"] <= call["duration_ns"]


@pytest.mark.parametrize("shape, idle_ms", [("turns", 300), ("inline", 300), ("turns", 2000), ("flat", 600),
                                            ("read", 600)])
def test_one_off_commands_are_incidents_and_idle_waits_are_not(box, build, shape, idle_ms):
    box.profile(build("eventloop.c"), shape, idle_ms)
    calls, waits = slow(box)
    assert [(call["culprit"], call["cause"], call["duration_ns"]) for call in calls] == [
        ("cmd_flush", "blocked", 200 * MS), ("cmd_compact", "cpu", 100 * MS)]
    assert waits == WAITS[shape] | {"think"}

    summary = box.read(env={"LINES": 60}).out
    # A client that waits for its answer has a request under way.
    leaders = [line.split()[2] for line in section(summary, "Each function").splitlines()[2:5]]
    assert leaders == ["ask", "cmd_flush", "cmd_compact"]
    assert all(name in section(summary, "Idle") for name in WAITS[shape])
    assert "cmd_flush" in section(summary, "Slowest single calls")


@pytest.mark.parametrize("shape, rows, idle", [
    ("backend", [("handle", "query", "blocked")], set()),
    ("polled-backend", [("handle", "query", "blocked")], set()),
    ("rare-event", [("handle", "query", "blocked")], set()),
    ("sleeps", [("handle", "query", "blocked")] * 4, set()),
    ("many-queries", [("handle", "row", "more-calls")], set()),
    ("recursive", [("handle", "query", "blocked")], set()),
    ("batches", [("handle", "query", "blocked")], set()),
    ("threads", [("connection", "query", "blocked")], {"main"}),
    ("one-off", [("flush_log", "flush_log", "blocked")], set()),
    ("paced", [("handle", "query", "blocked")], {"nap"}),
    ("reader", [("handle", "query", "blocked")], {"next_request"}),
])
def test_waits_for_work_are_told_from_stalls(box, build, shape, rows, idle):
    box.profile(build("shapes.c"), shape)
    calls, waits = slow(box)
    assert [(call["function"], call["culprit"], call["cause"]) for call in calls] == rows
    assert waits == idle


def test_a_long_call_with_a_million_inner_calls_keeps_its_outline(box, build):
    box.profile(build("shapes.c"), "job")
    (call,), _ = slow(box, "--function", "solve")
    children = {child["function"]: child for child in call["children"]}
    assert 990000 < children["tiny"]["calls"] <= 1000000
    assert children["read_input"]["self_ns"] == 20 * MS and call["duration_ns"] == 50 * MS + 2000
    assert call["p50_ns"] is None and children["tiny"]["usual_calls"] is None
    text = box.read("--view", "slow", "--limit", "0").out
    assert "solve took" in text and "read_input took" in text and "main took" not in text


def test_filters_choose_what_the_row_is_about(box, build):
    box.profile(build("service.c"), "sleep")

    def first(*options):
        call = slow(box, *options)[0][0]
        return call["function"], call["culprit"], call["stack"]

    assert first("--function", "fetch") == ("fetch", "refill", ["main", "serve", "handle"])
    assert first("--function", "load_config") == ("load_config", "load_config", ["main"])
    assert first("--hide", "refill,serve") == ("handle", "fetch", ["main"])
    assert first("--under", "fetch") == ("fetch", "refill", [])
    assert slow(box, "--thread", "nobody") == ([], set())

    (row,) = csv.DictReader(io.StringIO(box.read("--view", "slow", "--format", "csv", "--limit", "1").out))
    assert (row["function"], row["cause"], row["stack"]) == ("handle", "blocked", "main > serve")

    report = box.report()
    for parent, function in ("fetch", "refill"), ("serve", "handle"):
        assert report.edge(parent, function)["off_cpu_ns"] == STALL_NS
    edge = report.edge("reply", "checksum")
    assert (edge["total_ns"], edge["off_cpu_ns"]) == (4000 * 3000, 0)


def test_a_kill_leaves_the_open_stack_and_the_last_calls(box, build):
    box.profile(build("shapes.c"), "killed", status=-signal.SIGKILL)
    (thread,) = box.report("--view", "threads").json["threads"]
    assert thread["stack"] == "main > crash"
    assert [(call["parent"], call["function"]) for call in thread["last_calls"]] == [
        ("main", "handle"), ("handle", "render"), ("handle", "query"), ("handle", "parse"), ("main", "parse")]
    for text in box.read().out, box.read("--view", "threads").out:
        assert re.search(r"crash \(≥ .*\) ← main\n +last: handle.*, render, query, parse, parse\n", text)


def test_preemption_falls_to_what_was_running_and_not_to_what_runs_next(box, build):
    box.profile(build("crowded.c"), "long")
    report = box.report()
    work, tick = report.edge("main", "work_long"), report.edge("work_long", "tick")
    assert (work["self_ns"], work["off_cpu_ns"]) == (20 * 12 * MS, 20 * 6 * MS)
    assert (tick["max_ns"], tick["off_cpu_ns"]) == (10, 0)
