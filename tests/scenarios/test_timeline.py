"""CYGPROF_TRACE, as --format chrome shows it."""
import collections
import json
import struct

import pytest

import viewers
from exporting import column, each_filter, edges, export, functions, paths
from harness import FAST_READER, scripted

slow = pytest.mark.slow
TRACED = {"CYGPROF_TRACE": "all"}
TRACES_OFFSET = 464  # in struct dump_header
Call = collections.namedtuple("Call", "stack start_ns ns measured_ns tid open")


def timeline(path):
    """The calls, nested by their times alone. None may straddle another, or share an end with one."""
    events = json.loads(path.read_text())["traceEvents"]
    calls, stacks = [], collections.defaultdict(list)
    for event in sorted((event for event in events if event["ph"] == "X"), key=lambda event: event["ts"]):
        start_ns, ns, args = round(event["ts"] * 1000), round(event["dur"] * 1000), event.get("args", {})
        stack = stacks[event["pid"], event["tid"]]
        while stack and stack[-1].start_ns + stack[-1].ns < start_ns:
            stack.pop()
        assert not stack or stack[-1].start_ns < start_ns and start_ns + ns < stack[-1].start_ns + stack[-1].ns
        stack.append(Call((*(stack[-1].stack if stack else ()), event["name"]), start_ns, ns,
                          args.get("measured_ns", ns), event["tid"], args.get("open", False)))
        calls.append(stack[-1])
    return calls


def by_edge(calls):
    return collections.Counter(("", *call.stack)[-2:] for call in calls)


def finished_calls(box):
    return +collections.Counter({name: row["calls"] - row["open_calls"] for name, row in functions(box).items()})


@pytest.fixture
def traced(box, build):
    return box.profile(build("exported.cpp"), env=TRACED)


def assert_are_the_calls_of_the_json(box, calls):
    rows = edges(box)
    assert by_edge(calls) == column(rows, "calls")
    for pair, row in rows.items():
        outermost = [call for call in calls if ("", *call.stack)[-2:] == pair
                     and pair not in zip(("", *call.stack), call.stack[:-1])]
        assert sum(call.measured_ns for call in outermost) == pytest.approx(row["total_ns"], abs=row["calls"] + 4)
    assert max(len(call.stack) for call in calls if call.stack[0] == "descend") == 32
    assert [call.stack for call in calls if call.open] == [("main",), ("main", "leave")]


def test_the_timeline_has_every_call_at_its_true_depth(box, traced):
    path, said = export(box, "chrome")
    calls = timeline(path)
    assert said == "" and {call.tid for call in calls if call.stack[0] == "main"} == {traced.pid}
    assert_are_the_calls_of_the_json(box, calls)


@slow
def test_perfetto_reads_every_call(box, traced):
    slices = viewers.perfetto(export(box, "chrome")[0])
    assert {(one.pid, one.group) for one in slices} == {(traced.pid, "exported")}
    assert_are_the_calls_of_the_json(box, [
        Call(one.stack, one.start_ns, one.ns, int(one.args.get("measured_ns", one.ns)), one.tid, "open" in one.args)
        for one in slices])


@each_filter
def test_filters_keep_the_calls_that_they_keep_in_the_tree(box, traced, options):
    expected = collections.Counter()
    for stack, row in paths(box, *options).items():
        expected[("", *stack)[-2:]] += row["calls"]
    calls = timeline(export(box, "chrome", *options)[0])
    around = {call.stack[:depth] for call in calls for depth in range(len(call.stack))}
    assert {pair: count for pair, count in by_edge(calls).items() if pair in expected} == expected
    assert all(("", *call.stack)[-2:] in expected or call.stack in around for call in calls)


@scripted
def test_a_trace_of_long_calls_has_only_those(box, build):
    box.profile(build("exported.cpp"), env={"CYGPROF_TRACE": "10ms"})
    calls = timeline(export(box, "chrome")[0])
    assert [(call.stack, call.measured_ns) for call in calls if not call.open] == [
        (("main", "serve"), 20e6), (("main", "serve", "stall"), 20e6)]


def test_a_trace_that_has_wrapped_still_nests(box, start_puppet):
    puppet = start_puppet(TRACE="all", MAX_SIZE="1M")
    puppet.tell("serve 50")
    puppet.finish()
    path, said = export(box, "chrome", reader=FAST_READER)
    calls = timeline(path)
    assert "fell out of the trace" in said and 1000 < len(calls) < 100000
    assert by_edge(calls).keys() <= edges(box).keys() and calls[0].stack == ("main",)


def test_a_running_process_shows_its_open_calls_and_no_cleared_ones(box, start_puppet):
    puppet = start_puppet(TRACE="all")
    puppet.tell("work 7")
    assert by_edge(timeline(export(box, "chrome")[0]))["main", "work"] == 7
    puppet.ctl("clear")
    puppet.tell("nest", "work 3")
    calls = timeline(export(box, "chrome")[0])
    assert [(call.stack, call.open) for call in calls] == [
        (("main",), True), (("main", "nested"), True), *[(("main", "nested", "work"), False)] * 3]


def test_a_child_has_its_own_tracks_at_its_own_time(box, start_puppet):
    puppet = start_puppet(TRACE="all")
    child = puppet.tell("work 1", "fork")
    puppet.tell("work 2", "return", "work 1")
    puppet.end()
    calls = [call for call in timeline(export(box, "chrome", ".")[0]) if call.stack[-1] == "work"]
    assert [call.tid for call in calls] == [puppet.pid, child, child, puppet.pid]


@pytest.mark.parametrize("case", ["coroutines", pytest.param("fiber_switch", marks=slow), "longjmp_frames"])
def test_no_call_is_lost_or_straddles_another_whatever_the_control_flow(box, build, case):
    box.profile(build(f"../../cases/{case}/main.c"), env=TRACED)
    path, _ = export(box, "chrome", reader=FAST_READER)
    loose = [event["name"] for event in json.loads(path.read_text())["traceEvents"] if event["ph"] == "b"]
    shown = collections.Counter([call.stack[-1] for call in timeline(path)] + loose)
    assert shown == finished_calls(box)
    assert bool(loose) == (case != "longjmp_frames")
    assert {call.stack[0] for call in timeline(path)} == {"main"}


@slow
def test_perfetto_finds_rows_for_calls_that_take_turns(box, build):
    box.profile(build("../../cases/coroutines/main.c"), env=TRACED)
    slices = viewers.perfetto(export(box, "chrome")[0])
    assert all(one.ns > 0 for one in slices)
    assert collections.Counter(one.stack[-1] for one in slices) == finished_calls(box)


@slow
def test_handlers_that_interrupt_hooks_have_a_track_of_their_own(box, build):
    box.profile(build("../../cases/timer_signals/main.c"), env={**TRACED, "CYGPROF_MAX_SIZE": "4M"})
    path, _ = export(box, "chrome", reader=FAST_READER)
    assert "signal handlers" in path.read_text() and '"ph":"b"' not in path.read_text()
    assert len({call.tid for call in timeline(path)}) > 1


def test_a_damaged_trace_costs_only_its_calls(box, traced):
    (dump,) = box.dumps()
    data = bytearray(dump.read_bytes())
    (newest,) = struct.unpack_from("<I", data, TRACES_OFFSET)
    struct.pack_into("<I", data, newest, newest)
    dump.write_bytes(data)
    path, said = export(box, "chrome")
    assert "is damaged" in said and ("main", "leave") in (call.stack for call in timeline(path))
    assert box.report().calls("main", "serve") == 20


def test_since_a_snapshot_the_timeline_has_the_later_calls(box, start_puppet):
    puppet = start_puppet(TRACE="all")
    puppet.tell("work 7")
    assert box.cygprof("merge", "-o", "before.snapshot", puppet.dump).status == 0
    puppet.tell("work 3")
    calls = timeline(export(box, "chrome", "--since", "before.snapshot", puppet.dump)[0])
    assert [call.stack for call in calls] == [("main",), *[("main", "work")] * 3]


def test_a_merged_dump_falls_back_on_the_totals(box, traced):
    assert box.cygprof("merge", "-o", "all.merged", *box.dumps()).status == 0
    events = json.loads(export(box, "chrome", "all.merged")[0].read_text())["traceEvents"]
    assert {event["name"] for event in events if event.get("cat") == "total"} == functions(box).keys()
