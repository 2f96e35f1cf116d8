"""What the p99 is made of, what it waited for, and when."""
import csv
import datetime
import io
import signal

import pytest

from harness import real_clock, scripted, scripted_with_hook_cost
from merging import merge

pytestmark = scripted
MS = 1000000
BUDGET = {"CYGPROF_OVERHEAD": "3%"}
# Of waits.c.
STALL_NS, STALLS, HOLDER = 30 * MS, 10, ("helper", "rebuild")
WAYS = {"mutex": ("pthread_mutex_lock", "table_lock", *HOLDER),
        "reader": ("pthread_rwlock_rdlock", "index_lock", *HOLDER),
        "writer": ("pthread_rwlock_wrlock", "index_lock", *HOLDER),
        "fsync": ("fsync", "{folder}/journal", None, None),
        "pipe": ("read", "pipe", None, None),
        "poll": ("poll", "pipe", None, None),
        "semaphore": ("sem_wait", "has_answered", None, None),
        "sleep": ("nanosleep", None, None, None)}


def view(box, name, key, *arguments):
    return box.report("--view", name, *arguments).json[key]


def subject(row):
    return row["wait_call"], row["wait_object"], row["holder_thread"], row["holder_function"]


def idle(box, *arguments):
    return {wait["function"] for wait in view(box, "slow", "waits", *arguments)}


def seconds(row):
    return datetime.datetime.fromisoformat(row["time"]).timestamp()


@scripted_with_hook_cost
@pytest.mark.parametrize("variant, env", [("gcc-O2", {}), ("cc-gcc-O2", BUDGET)], ids=["exact", "budget"])
def test_the_tail_has_its_planted_causes_whatever_the_worst_call_was(box, build, variant, env):
    box.profile(build("planted.c", variant=variant), env=env)
    merge(box, "merged", *box.dumps())
    for dump in *box.dumps(), "merged":
        (tail,) = view(box, "tail", "tails", dump)
        assert (tail["function"], tail["parent"], tail["calls"]) == ("handle", "main", 40000)
        assert 100 <= tail["examined_calls"] <= 400
        lock, computing, probing, *others = tail["parts"]
        assert [(part["culprit"], part["cause"], part["calls_share"]) for part in (lock, computing, probing)] == [
            ("take_table", "blocked", pytest.approx(0.5, abs=0.05)), ("checksum", "cpu", pytest.approx(0.3, abs=0.05)),
            ("probe_slot", "more-calls", pytest.approx(0.2, abs=0.05))]
        assert subject(lock) == ("pthread_mutex_lock", "table_lock", "janitor", "compact")
        assert (probing["culprit_calls"], probing["usual_culprit_calls"]) == (pytest.approx(200, rel=0.1), 2)
        # It has 100 ms, and the other 399 have 2 ms each.
        assert [part["time_share"] for part in others if part["culprit"] == "reload"] == \
            [pytest.approx(1 / 9, abs=0.01)]
        for share in "calls_share", "time_share":
            assert sum(part[share] for part in tail["parts"]) == pytest.approx(1, abs=0.01)
    first = box.read().out.split("\n\n")[1]
    assert first.startswith("handle ← main: p50 ")
    assert "waited for table_lock in take_table, mostly held by compact (thread janitor)" in first


@scripted_with_hook_cost
def test_a_culprit_with_two_callers_is_one_part_and_a_hidden_one_is_its_caller(box, build):
    box.profile(build("two_callers.c"))
    for options, culprit in ([], "grow"), (["--hide", "grow,add_*"], "handle"):
        (tail,) = view(box, "tail", "tails", "--function", "handle", *options)
        assert [(part["culprit"], part["calls_share"]) for part in tail["parts"] if part["calls_share"]] == [
            (culprit, pytest.approx(1, abs=0.01))]


@pytest.mark.parametrize("env", [{}, BUDGET], ids=["exact", "budget"])
@pytest.mark.parametrize("way", WAYS)
def test_a_wait_in_a_request_is_named_and_is_not_idle(box, build, way, env):
    box.profile(build("waits.c"), way, env=env)
    named = tuple(word and word.format(folder=box.folder) for word in WAYS[way])
    wait = view(box, "waits", "blocking")[0]
    assert (wait["function"], subject(wait), wait["waits"]) == ("stall", named, STALLS)
    assert (wait["blocked_ns"], wait["max_ns"]) == pytest.approx((STALLS * STALL_NS, STALL_NS), rel=0.01)
    call = view(box, "slow", "slow_calls", "--function", "handle")[0]
    assert (call["culprit"], tuple(call["wait"].values())) == ("stall", named)
    part = view(box, "tail", "tails", "--function", "handle")[0]["parts"][0]
    assert (part["culprit"], subject(part), part["calls_share"]) == ("stall", named, 1)
    assert idle(box) - {"helper"} == {"next_job"}
    row = next(csv.DictReader(io.StringIO(box.read("--view", "waits", "--format", "csv").out)))
    assert subject(row) == tuple(word or "" for word in named)


@scripted_with_hook_cost
def test_a_wait_is_not_lost_to_one_that_a_budget_assumed_wrongly(box, build):
    box.profile(build("habitual.c"), env=BUDGET)
    assert "Time off the CPU is estimated" in box.read().out.replace("\n", " ")
    rows = box.report("--view", "waits", "--function", "reload").json["blocking"]
    assert [(row["wait_call"], row["waits"]) for row in rows] == [("nanosleep", 20)]
    assert rows[0]["blocked_ns"] == pytest.approx(20 * 5 * MS, rel=0.03)


def test_a_worker_is_idle_between_connections_and_between_their_requests(box, build):
    box.profile(build("connections.c"))
    assert idle(box) == {"main", "work", "await_request"}


@scripted_with_hook_cost
def test_a_few_long_loops_do_not_raise_the_usual_count_and_are_named(box, build):
    box.profile(build("connections.c"))
    (tail,) = view(box, "tail", "tails", "--function", "handle")
    part = tail["parts"][0]
    assert (part["culprit"], part["cause"]) == ("hash", "more-calls") and 2 <= part["usual_culprit_calls"] <= 3
    assert "times instead of 2 (connections.c:" in box.read("--view", "tail").out
    for call in view(box, "slow", "slow_calls", "--function", "handle"):
        assert call["culprit"] in ("resolve", "hash") and call["cause"] in ("cpu", "more-calls")
        assert all(step["usual_calls"] <= 3 for step in call["children"])


def test_a_forked_servers_loop_is_idle_and_its_stalls_are_not(box, build):
    box.profile(build("waits.c"), "forked")
    assert idle(box) - {"main"} == {"next_job"}


def test_a_pool_is_idle_though_its_jobs_cost_less_than_taking_them(box, build):
    box.profile(build("light_jobs.cpp"))
    assert idle(box) - {"main"} == {"take_job"}


@pytest.mark.parametrize("variable, option, expected", [
    ("stall", None, {"next_job", "stall"}),
    (" handle , -next_*\n", None, {"stall"}),
    (None, "serve, -stall", {"next_job"}),
    ("stall, -next_job", "-stall, next_job", {"next_job"}),
])
def test_users_overrule_what_is_idle(box, build, variable, option, expected):
    box.profile(build("waits.c"), "sleep", env={"CYGPROF_IDLE": variable} if variable else {})
    merge(box, "merged", *box.dumps())
    for dump in *box.dumps(), "merged":
        options = [dump, *([f"--idle={option}"] if option else [])]
        assert idle(box, *options) == expected
        assert {wait["function"] for wait in view(box, "waits", "blocking", *options)} == \
            {"next_job", "stall"} - expected


@real_clock
@pytest.mark.parametrize("variant", ["gcc-O2", "cc-gcc-O2"])
def test_locks_and_waits_behave_as_without_the_library(box, build, variant):
    program = build("locks.c", variant=variant)
    plain = box.run(program, preload=False)
    assert plain.status == 0 and plain.out.count("cancelled: 1") == 2
    assert box.profile(program) == plain
    assert ("be_interrupted", "pause") in {(wait["function"], wait["wait_call"])
                                           for wait in view(box, "waits", "blocking", "--idle=-*")}


@pytest.mark.parametrize("way, status", [("second", 0), ("killed", -signal.SIGKILL)])
def test_a_slow_second_is_at_its_time(box, build, way, status):
    box.profile(build("waits.c"), way, 9, status=status)
    merge(box, "merged", *box.dumps())
    for dump in *box.dumps(), "merged":
        windows = view(box, "timeline", "windows", "--function", "handle", dump)
        assert {(window["duration_ns"], window["partial"]) for window in windows} == {(250 * MS, False)}
        assert sum(window["calls"] for window in windows) == box.report(dump).calls("*", "handle")
        start = seconds(windows[0])
        slow = [window for window in windows if window["p50_ns"] > 200000]
        assert [seconds(window) - start for window in slow] == [6, 6.25, 6.5, 6.75]
        assert [window["p50_ns"] for window in slow] == [pytest.approx(MS, rel=0.06)] * 4
        for call in view(box, "slow", "slow_calls", "--function", "handle", dump)[:4]:
            assert seconds(call) - start == pytest.approx(call["start_ns"] / 1e9, abs=0.002)
            assert 6 <= seconds(call) - start <= 7


def test_windows_widen_as_a_run_goes_on_and_processes_line_up(box, build):
    sizes = []
    for run_seconds in 9, 40, 160:
        box.profile(build("waits.c"), "second", run_seconds, env={"CYGPROF_OUTPUT": f"{run_seconds}.dump"})
        sizes.append((box.folder / f"{run_seconds}.dump").stat().st_size)
    assert sizes[2] <= 1.1 * sizes[1]
    merge(box, "merged", *box.dumps())
    for dumps in ["160.dump"], box.dumps(), ["merged"]:
        windows = view(box, "timeline", "windows", "--function", "handle", *dumps)
        (width,) = {window["duration_ns"] / 1e9 for window in windows}
        assert 160 / width <= 40 and width <= 8
        assert all(seconds(window) % width == 0 for window in windows)
        assert sum(window["calls"] for window in windows) == box.report(*dumps).calls("*", "handle")
