"""Under a budget a server costs little however its work is spread, and its profile stays true."""
from pathlib import Path

import pytest

from harness import KIB, scripted_with_hook_cost

pytestmark = scripted_with_hook_cost
US, MS = 1000, 1_000_000
BUDGET = {"CYGPROF_OVERHEAD": "3%", "SCRIPTED_TIMERS": 1}
WRAPPED = ["cc-gcc-O2", "cc-clang-O2"]


def serve(box, build, scene, variant="cc-gcc-O2", **env):
    box.profile(build("served.c", "-fno-ipa-cp" if "gcc" in variant else "", variant), scene, env={**BUDGET, **env})
    return box.report()


@pytest.mark.parametrize("variant", WRAPPED)
def test_retired_functions_have_their_times_counts_and_percentiles(box, build, variant):
    report = serve(box, build, "steady", variant)
    assert report.warnings == [] and report.retired() == {"mix", "hash", "append"} and report.json["run"]["budget_held"]
    expected = {"mix": (12_000_000, 1200, 1200), "hash": (4_000_000, 1200, 2400), "append": (4_000_000, 800, 1200),
                "handle": (40_000, 800, 4400)}
    for name, (calls, self_ms, total_ms) in expected.items():
        row = report.function(name)
        assert row["estimated"], name
        assert [row["estimated_calls"], row["self_ns"] / MS, row["total_ns"] / MS] == pytest.approx(
            [calls, self_ms, total_ms], rel=0.2), name
        assert row["mean_ns"] * row["estimated_calls"] == pytest.approx(row["total_ns"], rel=0.02), name
    assert (report.function("handle")["calls"], report.function("flush")["calls"]) == (40_000, 20)
    assert report.function("mix")["calls"] < 100_000
    hashing = report.edge("handle", "hash")
    assert [hashing["p50_ns"], hashing["p99_ns"]] == pytest.approx([400, 1400], rel=0.25)
    assert report.edge("hash", "mix")["estimated_calls"] == pytest.approx(12_000_000, rel=0.2)


def test_without_samples_a_retired_functions_time_is_its_callers(box, build):
    report = serve(box, build, "steady", CYGPROF_SAMPLE="off")
    assert report.function("mix")["estimated_calls"] is None and report.function("mix")["self_ns"] < 10 * MS
    assert report.function("handle")["self_ns"] == pytest.approx(4000 * MS, rel=0.02)


def test_a_handler_stays_timed_even_over_budget(box, build):
    report = serve(box, build, "changing", CYGPROF_OVERHEAD="0.01%")
    assert (report.calls("*", "handle"), report.calls("*", "handle_lightly")) == (2000, 60_000)


def test_a_function_comes_back_once_it_is_rare(box, build):
    report = serve(box, build, "changing")
    assert "mix" not in report.retired() and report.calls("handle_lightly", "mix") > 30_000
    assert report.function("mix")["estimated_calls"] == pytest.approx(660_000, rel=0.25)


@pytest.mark.parametrize("variant", [*WRAPPED, "gcc-O2"])
def test_short_children_start_with_what_earlier_ones_have_learnt(box, build, variant):
    report = serve(box, build, "jobs", variant)
    # Each child makes 3,000 calls of mix, and the first few are within what a run may spend at its start.
    assert report.calls("*", "handle") == 3000 and report.calls("*", "mix") < 20 * 3000
    assert box.dump_bytes() < 301 * 24 * KIB


@pytest.mark.skipif("Seccomp:\t0" not in Path("/proc/self/status").read_text(), reason="a seccomp filter forbids it")
def test_so_do_programs_that_a_script_starts(box, build):
    script = f"for i in $(seq 100); do {build('served.c', variant='cc-gcc-O2')} job; done; echo $CYGPROF_RUN_MEMORY"
    segment = box.profile("sh", "-c", script, env=BUDGET).out.strip()
    report = box.report()
    assert report.calls("*", "handle") == 1000 and report.calls("*", "mix") < 20 * 3000
    assert segment and segment not in [line.split()[1] for line in Path("/proc/sysvipc/shm").read_text().splitlines()]


def test_among_many_processes_a_page_is_shared_again_and_its_functions_are_estimated(box, build):
    program = build("served.c", "-fno-ipa-cp -fno-toplevel-reorder", "cc-gcc-O2")
    assert box.profile(program, "crowd", env=BUDGET).out == "1\n"
    report = box.report()
    assert report.retired() == {"frequent", "neighbour"} and report.calls("*", "neighbour") == 0
    assert (report.calls("*", "work_on"), report.calls("*", "rare_handler")) == (40_000, 1)
    for name, calls, ns in ("frequent", 4_000_000, 100), ("neighbour", 600_000, 500):
        row = report.function(name)
        assert [row["estimated_calls"], row["self_ns"]] == pytest.approx([calls, calls * ns], rel=0.3), name


def test_a_run_stops_making_dumps_at_its_total(box, build):
    outcome = box.run(build("served.c"), "jobs", env={**BUDGET, "CYGPROF_MAX_TOTAL": "1M"})
    assert (outcome.status, outcome.err.count("CYGPROF_MAX_TOTAL")) == (0, 1)
    assert 1024 * KIB <= box.dump_bytes() < 1100 * KIB
    assert box.report().warns(f"{301 - len(box.dumps())} new processes", "CYGPROF_MAX_TOTAL")


def test_usual_waits_are_estimated_and_computing_is_not_taken_for_one(box, build):
    report = serve(box, build, "sleepy", SCRIPTED_USAGE_NS=1000)
    waiting = report.edge("*", "await_request")
    # Time off the CPU is a lower bound: it lacks what the asking takes.
    assert 0 <= waiting["total_ns"] - waiting["off_cpu_ns"] - (5000 * 5 * US + 30 * MS) < 5000 * 2.5 * US
    assert report.edge("*", "handle_lightly")["off_cpu_ns"] == 0
    assert report.json["run"]["pauses"]["sum_ns"] < 5000 * US / 2
    slow_calls = box.report("--view", "slow").json["slow_calls"]
    slowest = next(call for call in slow_calls if call["function"] == "await_request")
    assert slowest["duration_ns"] > 30 * MS and slowest["blocked_ns"] < 100 * US


def test_a_threshold_does_not_make_long_callees_look_short(box, build):
    report = serve(box, build, "mostly_quick", CYGPROF_SLOWER_THAN="guarded=2ms")
    assert report.retired() == {"mix"} and (report.calls("*", "guarded"), report.calls("guarded", "step")) == (3, 1500)


@pytest.mark.parametrize("asked, is_kept", [({}, False), ({"CYGPROF_SAMPLE": "250"}, True)])
def test_bytes_of_the_stack_are_kept_only_if_asked_for(box, build, asked, is_kept):
    serve(box, build, "secretive", CYGPROF_SKIP="secretive,handle", **asked)
    assert (b"hunter2!hunter2!" in box.dumps()[0].read_bytes()) == is_kept


def test_a_stack_that_may_be_gone_gets_no_sample(box, build):
    assert serve(box, build, "careless").warns("CYGPROF_SAMPLE=on")


def test_the_hooks_share_is_measured_with_no_budget(box, build):
    box.profile(build("served.c"), "secretive", env={"SCRIPTED_TIMERS": 1})
    run = box.report().json["run"]
    assert run["overhead_ns"] == pytest.approx(2000 * 501 * 30, rel=0.5) and run["budget_held"] is None


def test_start_up_does_not_use_up_the_tree(box, build):
    box.profile(build("paths.c"), "later", 30_000)
    report = box.report("--view", "tree", "--limit", 0)
    late = [node for node in report.json["tree"] if node["function"] == "late_leaf"]
    assert sorted((node["unsplit"], node["calls"]) for node in late)[-2:] == [(False, 1000), (False, 2000)]


def test_a_wait_is_not_lost_to_the_patching_that_follows_it(box, build):
    report = serve(box, build, "sleep_once", CYGPROF_SKIP="first_called_on_waking")
    assert report.edge("*", "sleep_once")["off_cpu_ns"] == pytest.approx(500 * MS, rel=0.001)


def test_the_function_that_starts_a_thread_stays_timed(box, build):
    report = serve(box, build, "tasks", CYGPROF_OVERHEAD="0.1%")
    assert report.retired() == {"mix"} and report.calls("", "run_task") == 1500


def test_a_count_from_too_few_spells_is_only_a_lower_bound(box, build):
    row = serve(box, build, "jobs").function("mix")
    assert (row["estimated"], row["estimated_calls"]) == (True, None)
