"""Counts stay exact, and dumps small, however many the calls, paths, threads and processes."""
import collections
import math
import re
from pathlib import Path

import pytest

from harness import FAST_READER, KIB, MIB, shell

DUKTAPE = Path("/usr/share/duktape")
WITH_DUKTAPE = f"-I{DUKTAPE} {DUKTAPE}/duktape.c -lm"
# gprof cannot see a function that is inlined by force. And it takes a call at the very end of its caller for
# one from the function that follows, unless padding lies between them.
FOR_GPROF = f"-pg -Dalways_inline=unused -fpatchable-function-entry=32,32 {WITH_DUKTAPE}"


def gprof_arcs(text):
    """In each entry of gprof's call graph, the lines above the one with the entry's number are callers."""
    arcs = collections.Counter()
    name = r"(\w+)(?: <cycle \d+>)? \[\d+\]"
    for entry in text.split("\n---"):
        own = re.search(rf"^\[\d+\].* {name}$", entry, re.MULTILINE)
        above = entry[:own.start()] if own else ""
        for calls, caller in re.findall(rf"(\d+)(?:/\d+)? +{name}$", above, re.MULTILINE):
            arcs[caller, own[1]] += int(calls)
    return dict(arcs)


def test_duktape_has_the_counts_that_gprof_has(box, build):
    program = build("script.c", FOR_GPROF, "gcc-O0")
    box.profile(program, 3)
    arcs = gprof_arcs(shell(f"gprof --brief --graph {program} gmon.out", box.folder))
    report = box.report()
    assert len(arcs) > 1000
    assert report.counts() == {**arcs, ("", "main"): 1}
    assert report.calls("*", "duk_err_longjmp") >= 3 * 80
    assert (report.warnings, report.counts("open_calls")) == ([], {})
    report.assert_times_add_up()


@pytest.mark.parametrize("variant, rounds", [("gcc-O0", 3),
                                             pytest.param("gcc-O2", 30, marks=pytest.mark.slow),
                                             pytest.param("clang-O2", 30, marks=pytest.mark.slow)])
def test_ten_times_the_calls_leave_a_small_dump(box, build, variant, rounds):
    program = build("script.c", FOR_GPROF if variant == "gcc-O0" else WITH_DUKTAPE, variant)
    sizes, calls = [], []
    for count in rounds, 10 * rounds:
        box.profile(program, count, env={"CYGPROF_OUTPUT": f"{count}.dump"})
        sizes.append((box.folder / f"{count}.dump").stat().st_size)
        report = box.report(f"{count}.dump", reader=FAST_READER)
        calls.append(sum(report.counts().values()))
        assert report.warnings == []
    print(f"calls {calls}, bytes {sizes}")
    assert calls[1] > max(25_000_000, 8 * calls[0])
    # A longer run reaches more paths, and on a busy machine preemption widens more of their histograms.
    assert sizes[1] <= min(24_000_000, 3 * sizes[0])


def test_past_the_cap_on_paths_every_edge_is_exact(box, build):
    rows = [line.split() for line in box.profile(build("paths.c"), 1_000_000).out.splitlines()]
    print(f"bytes {box.dump_bytes()}")
    assert box.dump_bytes() <= 32_000_000
    report = box.report()
    assert report.counts() == {("", "main"): 1, **{(parent, name): int(n) for parent, name, n in rows}}
    for edge in report.edges:
        figures = [edge[f"{name}_ns"] for name in ("min", "p50", "p90", "p99", "p999", "max")]
        assert None not in figures and figures == sorted(figures)
    report.assert_times_add_up()

    buckets = collections.Counter()
    for row in box.report("--view", "histogram", "--function", "f3").json["histogram"]:
        buckets[row["parent"]] += row["calls"]
    assert buckets == {parent: int(calls) for parent, name, calls in rows if name == "f3"}
    assert any(row["unsplit"] for row in box.report("--view", "tree", reader=FAST_READER).json["tree"])
    under = box.report("--under", "b1")
    assert under.warnings and under.edge("e0", "f0")["partial"]
    assert (under.calls("b1", "c2"), under.edge("b1", "c2")["partial"]) == (report.calls("b1", "c2"), False)


def test_threads_that_end_give_their_space_back_and_still_count(box, build):
    sizes = []
    for count in 1000, 100_000:
        slow_ns = int(box.profile(build("threads.c"), count, env={"CYGPROF_OUTPUT": f"{count}.dump"}).out)
        sizes.append((box.folder / f"{count}.dump").stat().st_size)
        report = box.report(f"{count}.dump")
        assert report.counts() == {("", "main"): 1, ("", "worker"): count, ("worker", "task"): 2 * count}
        assert report.warnings == []
        edge = report.edge("worker", "task")
        assert edge["threads"] == count
        assert edge["thread_mean_ns"] == pytest.approx(edge["total_ns"] / count, abs=1)
        assert 0.99 * slow_ns <= edge["thread_max_ns"] <= 2 * edge["max_ns"]
        # The slowest thread alone makes the deviation this large.
        least_ns = (edge["thread_max_ns"] - edge["thread_mean_ns"]) / math.sqrt(count)
        assert 0.99 * least_ns <= edge["thread_stddev_ns"] < edge["thread_max_ns"] / 2
    print(f"bytes {sizes}")
    assert sizes[1] <= min(2 * sizes[0], 2 * MIB)


def test_a_childs_dump_is_as_small_as_its_work(box, build):
    server = box.profile(build("jobs.c"), 200)
    sizes = {dump.name: dump.stat().st_size for dump in box.dumps()}
    server_bytes = sizes.pop(f"cygprof.jobs.{server.pid}.dump")
    print(f"bytes {server_bytes} and {max(sizes.values())}")
    assert len(sizes) == 200
    assert max(sizes.values()) <= min(16 * KIB, server_bytes / 2)
    report = box.report()
    assert [report.calls(*pair) for pair in [("main", "middle"), ("serve", "job"), ("job", "work")]] == [
        1, 200, 1000]
    assert report.states == ["exited"] * 201


@pytest.mark.parametrize("execs", [False, True])
def test_children_off_holds(box, build, execs):
    command = [build("jobs.c"), 3, *[build("simple.c")] * execs]
    server = box.profile("sh", "-c", '"$@"; true', "sh", *command, env={"CYGPROF_CHILDREN": "off"})
    assert server.out == "done\n" * 3 * execs
    report = box.report(".")
    assert [process["command"] for process in report.processes] == [[str(word) for word in command]]
    assert report.calls("main", "serve") == 3
