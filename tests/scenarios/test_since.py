"""Snapshots, and --since."""
import shutil
import signal
import struct
import time

import pytest

from harness import read_line, real_clock_unsampled, wait
from merging import merge, refusal

NS_PER_TICK_AT = 128


def snapshot(puppet, name="before"):
    assert merge(puppet.box, name, puppet.dump) == ""
    return puppet.box.report(name)


def kill(puppet):
    puppet.process.send_signal(signal.SIGKILL)
    wait(puppet.process)


def assert_every_call_is_accounted_for(before, since, whole):
    earlier, later = before.counts(), since.counts()
    assert {pair: earlier.get(pair, 0) + later.get(pair, 0) for pair in {*earlier, *later}} == whole.counts()


def test_a_paused_service_is_started_snapshotted_and_killed(start_puppet):
    puppet = start_puppet(START="off")
    puppet.tell("work 1")
    puppet.ctl("start")
    puppet.tell("work 20", "serve 3")
    before = snapshot(puppet)
    puppet.tell("work 300", "browse 2")
    kill(puppet)
    since = puppet.report("--since", "before")
    assert before.counts() == {("", "work"): 20, ("", "handle_request"): 3, ("handle_request", "tiny"): 6000,
                               ("handle_request", "query"): 30}
    assert since.counts() == {("", "work"): 300, ("", "handle_browse"): 2, ("handle_browse", "other_tiny"): 4000}
    assert len(since.edges) == 3 and since.states == ["cut-short"]
    assert_every_call_is_accounted_for(before, since, puppet.report())
    assert "since before" in puppet.box.read("--since", "before", puppet.dump).out


def test_busy_threads_lose_no_call(start_puppet):
    puppet = start_puppet()
    puppet.tell("threads 2", "rounds 1000")
    before = snapshot(puppet)
    puppet.tell("rounds 1000")
    rounds = puppet.tell("join")
    whole, since = puppet.finish(), puppet.report("--since", "before")
    assert before.calls("*", "kept") + since.calls("*", "kept") == rounds
    assert_every_call_is_accounted_for(before, since, whole)
    assert since.counts("open_calls") == {} and since.edge("outer", "kept")["threads"] <= 2
    # A live read may overstate the call in flight, and the counter's rate is refined meanwhile.
    parts = [report.edge("", "worker")["total_ns"] for report in (before, since)]
    assert 0 < parts[1] < whole.edge("", "worker")["total_ns"] <= sum(parts) * 1.01


def test_a_call_that_spans_the_snapshot_counts_once_and_its_time_is_split(start_puppet):
    puppet = start_puppet()
    puppet.tell("nest", "work 1")
    time.sleep(0.02)
    before = snapshot(puppet).edge("main", "nested")
    still = puppet.report("--since", "before").edge("main", "nested")
    assert (still["calls"], still["open_calls"], still["max_ns"]) == (0, 1, None)
    puppet.tell("return", "nest")
    again = puppet.report("--since", "before").edge("main", "nested")
    assert (again["calls"], again["open_calls"]) == (1, 1)
    assert again["min_ns"] == again["max_ns"] > before["total_ns"] >= 20e6
    puppet.tell("return")
    whole = puppet.finish().edge("main", "nested")
    since = puppet.report("--since", "before")
    assert since.counts() == {("main", "nested"): 1} and since.counts("open_calls") == {}
    assert since.edge("main", "nested")["total_ns"] == pytest.approx(whole["total_ns"] - before["total_ns"],
                                                                     abs=before["total_ns"] / 100)
    since.assert_times_add_up(slack=0.01)


@real_clock_unsampled
def test_percentiles_are_of_the_later_calls_alone_though_the_rate_has_changed(box, build):
    process = box.start(build("phases.c"))

    def phase(calls, ns):
        process.stdin.write(f"{calls} {ns}\n".encode())
        return [sorted(int(word) for word in read_line(process).split()) for _ in ("inside", "around")]

    phase(500, 1000)
    phase(3, 5000000)
    merge(box, "before", *box.dumps())
    inside, around = phase(100, 100000)
    process.stdin.close()
    wait(process)
    (dump,) = box.dumps()
    with open(dump, "r+b") as file:
        (rate,) = struct.unpack_from("<Q", file.read(4096), NS_PER_TICK_AT)
        file.seek(NS_PER_TICK_AT)
        file.write(struct.pack("<Q", rate + rate // 200))
    edge = box.report("--since", "before").edge("main", "task")
    assert edge["calls"] == 100
    for field, rank in ("min_ns", 0), ("p50_ns", 49), ("p90_ns", 89), ("p99_ns", 98), ("max_ns", 99):
        assert inside[rank] * 0.98 <= edge[field] <= around[rank] * 1.03
    assert sum(inside) * 0.99 <= edge["mean_ns"] * 100 <= sum(around) * 1.02
    assert sum(row["calls"] for row in box.report("--since", "before", "--view", "histogram", "--function",
                                                  "task").json["histogram"]) == 100


def test_samples_are_subtracted_and_a_trace_is_said_to_be_left_out(box, start_puppet):
    puppet = start_puppet(SAMPLE=1000, TRACE="1ms")
    puppet.tell("serve 200")
    assert "has no trace" in merge(box, "before", puppet.dump)
    assert box.report("before").warns("has no trace")
    puppet.tell("browse 200")
    puppet.finish()

    def samples(*arguments):
        return sum(row["samples"] for row in box.report("--view", "samples", *arguments).json["samples"])

    earlier, later = samples("before"), samples("--since", "before", puppet.dump)
    assert earlier > 0 and later > 0 and earlier + later == pytest.approx(samples(puppet.dump), rel=0.2)
    assert samples("--since", "before", "--under", "handle_request", puppet.dump) == 0
    assert not puppet.report("--since", "before").warns("has no trace")


def test_a_plain_copy_serves_and_may_lie_among_the_dumps(box, start_puppet):
    puppet = start_puppet()
    puppet.tell("work 1")
    shutil.copy(puppet.dump, box.folder / "copy.dump")
    puppet.tell("work 20")
    for operands in [], ["."]:
        report = box.report("--since", "copy.dump", *operands)
        assert report.counts() == {("main", "work"): 20} and report.warnings == []


def test_two_snapshots_give_the_time_between(box, start_puppet):
    puppet = start_puppet()
    for name, calls in ("first", 1), ("second", 20), ("third", 300):
        puppet.tell(f"work {calls}")
        snapshot(puppet, name)
    assert box.report("--since", "first", "second").counts() == {("main", "work"): 20}
    assert "older than the snapshot" in refusal(box.read("--since", "third", "second"))


def test_a_clear_in_between_is_the_new_start(start_puppet):
    puppet = start_puppet()
    puppet.tell("work 20")
    snapshot(puppet)
    puppet.tell("work 1")
    puppet.ctl("clear")
    puppet.tell("work 300")
    since = puppet.report("--since", "before")
    assert since.calls("*", "work") == 300 and since.warns("cleared after the snapshot")


def test_each_process_is_taken_from_its_own_start(box, start_puppet):
    puppet = start_puppet()
    puppet.tell("fork", "work 1", "return", "work 20")
    merge(box, "before", ".")
    later = puppet.tell("fork")
    puppet.tell("work 300", "return", "work 4000")
    since = box.report("--since", "before", ".")
    assert since.calls("*", "work") == 4300 and since.warnings == []
    assert {process["pid"] for process in since.processes} == {puppet.pid, later}


def test_a_process_that_the_snapshot_missed_is_not_shown_whole(box, start_puppet):
    puppet = start_puppet()
    child = puppet.tell("fork")
    puppet.tell("work 1")
    snapshot(puppet)
    puppet.tell("work 20", "return", "work 300")
    since = box.report("--since", "before", ".")
    assert since.calls("*", "work") == 300 and since.warns(f"pid {child}", "is left out")
    assert "is not in the snapshot" in refusal(box.read("--since", "before", f"cygprof.puppet.{child}.dump"))


def test_a_live_process_stays_apart_among_any_number_of_others(box, build, start_puppet):
    puppet = start_puppet()
    box.profile(build("jobs.c"), 260)
    puppet.tell("work 1")
    assert "pooled" in merge(box, "before", ".")
    puppet.tell("work 20")
    since = box.report("--since", "before", ".")
    assert since.counts() == {("main", "work"): 20} and since.warnings == []


def test_threads_that_ended_before_are_gone(box, start_puppet):
    puppet = start_puppet()
    puppet.tell("threads 3", "rounds 1", "join", "threads 1", "join")
    snapshot(puppet)
    puppet.tell("work 1")
    assert [row["tid"] for row in puppet.report("--since", "before", "--view", "threads").json["threads"]] == [
        puppet.pid]


def test_what_is_no_snapshot_of_this_run_is_refused(box, build, start_puppet):
    puppet = start_puppet()
    box.profile(build("simple.c"), env={"CYGPROF_OUTPUT": "other"})
    snapshot(puppet)
    for arguments, message in [(["other", puppet.dump], "another run"), (["before", "other"], "another run"),
                               ([puppet.dump, puppet.dump], "still being written"),
                               (["before", "before"], "but the snapshot"), (["missing", puppet.dump], "No such file"),
                               ([build("simple.c"), puppet.dump], "is a program")]:
        assert message in refusal(box.read("--since", *arguments))
