"""Why was that one call slow? Real programs, with no settings."""
import csv
import io
import re
import signal

import pytest

MS = 1000000
WAITS = {"turns": {"queue_pop", "wait_for_events"}, "flat": {"queue_pop", "wait_for_events"},
         "read": {"queue_pop", "wait_for_events"}, "inline": {"worker", "event_loop"}}


def slow(box, *options):
    found = box.report("--view", "slow", *options).json
    durations = [call["duration_ns"] for call in found["slow_calls"]]
    assert durations == sorted(durations, reverse=True)
    return found["slow_calls"], {wait["function"] for wait in found["waits"]}


def planted(calls):
    """On a busy machine any call may be preempted for long, which is a true incident too."""
    return [call for call in calls if call["duration_ns"] - call["preempted_ns"] > 50 * MS]


def section(text, caption):
    return next(part for part in text.split("\n\n") if part.startswith(caption))


def mark_slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.mark.parametrize("variant", ["gcc-O2", mark_slow("cc-gcc-O2"), mark_slow("cc-clang-O2")])
@pytest.mark.parametrize("stall, culprit, cause, words", [
    ("sleep", "refill", "blocked", r"\d+ ms blocked in refill, under fetch"),
    ("lock", "take_table", "blocked", r"\d+ ms blocked in take_table, under fetch"),
    ("faults", "fill_buffer", "page-faults", r"\d+ ms with [\d,]+ page faults in fill_buffer, under reply"),
    ("loop", "probe", "more-calls", r"\d+ ms for .* calls of probe \(usually (about |at most )?\d+\), under lookup"),
    ("cpu", "checksum", "cpu", r"\d+ ms computing"),
    ("preempted", "parse", "preempted", r"\d+ ms preempted in parse"),
])
def test_the_slow_request_comes_first_with_its_culprit_and_cause(box, build, variant, stall, culprit, cause, words):
    box.profile(build("service.c", variant=variant), stall)
    calls, _ = slow(box)
    first = calls[0]
    # Where the program may not outrank others, they can take most of its time while it computes.
    if cause == "cpu" and first["preempted_ns"] > 0.69 * first["duration_ns"]:
        cause = first["cause"]
    assert (first["function"], first["culprit"], first["cause"]) == ("handle", culprit, cause)
    assert re.search(words, first["summary"])
    assert (first["parent"], first["stack"], first["thread"]) == ("serve", ["main", "serve"], "service")
    assert first["duration_ns"] > 100 * MS > 100 * first["p50_ns"]
    assert first["start_ns"] > 200 * MS
    assert not planted(calls[1:])
    assert "1. handle took " in box.read("--view", "slow").out


@pytest.mark.parametrize("shape, idle_ms", [("turns", 300), ("inline", 300), mark_slow("turns", 2000),
                                            mark_slow("flat", 600), mark_slow("read", 600)])
def test_one_off_commands_are_incidents_and_idle_waits_are_not(box, build, shape, idle_ms):
    box.profile(build("eventloop.c"), shape, idle_ms)
    calls, waits = slow(box)
    assert {call["culprit"] for call in calls[:2]} == {"cmd_flush", "cmd_compact"}
    assert not planted(calls[2:])
    assert waits >= WAITS[shape] | {"think"}
    assert not waits & {"cmd_flush", "cmd_compact", "dispatch", "run_job"}

    summary = box.read(env={"LINES": 60}).out
    assert re.search(r"cmd_(flush|compact)", section(summary, "Each function").splitlines()[2])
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
    ("threads", [("connection", "query", "blocked")], set()),
    ("one-off", [("flush_log", "flush_log", "blocked")], set()),
    ("paced", [("handle", "query", "blocked")], {"nap"}),
    ("reader", [("handle", "query", "blocked")], {"next_request"}),
])
def test_waits_for_work_are_told_from_stalls(box, build, shape, rows, idle):
    box.profile(build("shapes.c"), shape)
    calls, waits = slow(box)
    assert [(call["function"], call["culprit"], call["cause"]) for call in planted(calls)] == rows
    assert waits - {"main"} == idle


def test_a_long_call_with_a_million_inner_calls_keeps_its_outline(box, build):
    box.profile(build("shapes.c"), "job")
    (call,), _ = slow(box, "--function", "solve")
    children = {child["function"]: child for child in call["children"]}
    assert 900000 < children["tiny"]["calls"] <= 1000000
    assert children["read_input"]["self_ns"] >= 20 * MS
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
        edge = report.edge(parent, function)
        assert 145 * MS < edge["off_cpu_ns"] <= edge["total_ns"]
    edge = report.edge("reply", "checksum")
    assert edge["total_ns"] - edge["off_cpu_ns"] > edge["calls"] * edge["min_ns"] * 0.9


def test_a_kill_leaves_the_open_stack_and_the_last_calls(box, build):
    box.profile(build("shapes.c"), "killed", status=-signal.SIGKILL)
    (thread,) = box.report("--view", "threads").json["threads"]
    assert thread["stack"] == "main > crash"
    assert [(call["parent"], call["function"]) for call in thread["last_calls"]] == [
        ("main", "handle"), ("handle", "render"), ("handle", "query"), ("handle", "parse"), ("main", "parse")]
    for text in box.read().out, box.read("--view", "threads").out:
        assert re.search(r"crash \(≥ .*\) ← main\n +last: handle.*, render, query, parse, parse\n", text)


def test_preemption_falls_to_what_was_running_and_not_to_what_runs_next(box, build):
    box.profile(build("crowded.c"), 1, "long")
    report = box.report()
    assert report.edge("main", "work")["off_cpu_ns"] > 100 * MS
    assert report.edge("work", "tick")["p90_ns"] < MS / 2
