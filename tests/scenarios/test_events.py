"""CYGPROF_EVENTS: counts per edge, and the counters that cannot be had."""
import csv
import resource
import signal

import pytest

from harness import CHECKED_READER, FAST_READER, OPTIMISED, scripted, scripted_with_hook_cost


@pytest.fixture
def program(build):
    return build("faults.c", "-Wl,-z,now")


def count(box, program, events, *act, **how):
    outcome = box.run(program, *act, env={"CYGPROF_EVENTS": events, **how.pop("env", {})}, **how)
    assert outcome.status == (-signal.SIGKILL if "kill" in act else 0), outcome.err
    return outcome.err, box.report(reader=FAST_READER if "past-cap" in act else CHECKED_READER)


def need_perf(box, program):
    if "forbids" in box.run(program, env={"CYGPROF_EVENTS": "cpu-clock", "CYGPROF_OUTPUT": "probe"}).err:
        pytest.skip("this machine forbids perf events")


def assert_known_faults(report):
    assert report.edge("few", "touch")["page_faults"] == 30
    assert report.edge("many", "touch")["page_faults"] == report.edge("many", "touch")["self_page_faults"] == 2000
    assert (report.edge("", "many")["page_faults"], report.edge("", "many")["self_page_faults"]) == (2000, 0)
    assert report.edge("", "none")["page_faults"] == 0


@pytest.mark.parametrize("variant", [
    OPTIMISED[0], *(pytest.param(name, marks=pytest.mark.slow) for name in OPTIMISED[1:])])
@pytest.mark.parametrize("act, env", [("kill", {}), ("", {"CYGPROF_SAMPLE": "250", "CYGPROF_CLOCK": "monotonic"})])
def test_page_faults_match_a_known_count(box, build, variant, act, env):
    err, report = count(box, build("faults.c", "-Wl,-z,now", variant), "Page_Faults:u, cs", act, env=env)
    assert err == ""
    assert_known_faults(report)
    assert report.edge("", "nap")["context_switches"] >= 20
    assert report.function("touch")["page_faults"] == report.function("touch")["self_page_faults"] >= 2031


def test_filters_and_formats(box, program):
    count(box, program, "faults")
    assert box.report("--hide", "touch").edge("", "few")["self_page_faults"] == 30
    assert box.report("--under", "few").function("touch")["page_faults"] == 30
    rows = list(csv.DictReader(box.read("--format", "csv", "--sort", "self_page_faults").out.splitlines()))
    assert (rows[0]["parent"], rows[0]["page_faults"]) == ("many", "2000") and "cycles" not in rows[0]
    text = box.read("--sort", "page-faults", env={"COLUMNS": 80}).out
    assert "page-faults" in text and "2,000" in text
    box.profile(program)
    assert box.report(".").edge("many", "touch")["page_faults"] is None


def test_forbidden_and_unknown_counters_are_named_once_and_the_rest_go_on(box, program):
    err, report = count(box, program, "cycles,page-faults,cycles,bogus,context-switches,task-clock", "forbidden")
    assert [line.split(":")[1] for line in err.splitlines()] == [
        " CYGPROF_EVENTS has bogus, which is not understood", " CYGPROF_EVENTS cannot count cycles"]
    assert_known_faults(report)
    nap, compute = report.edge("", "nap"), report.edge("", "compute")
    assert nap["cycles"] is None and nap["context_switches"] >= 20 and report.warns("cycles was not counted")
    assert compute["task_clock_ns"] > 0


@scripted
def test_switches_and_cpu_time_are_exact(box, program):
    err, report = count(box, program, "context-switches,task-clock")
    assert err == "" and report.counts("context_switches") == {("", "nap"): 20}
    assert report.counts("task_clock_ns") == {("", "compute"): 5_000_000}


def test_threads_and_children_leave_no_descriptor(box, program):
    need_perf(box, program)
    err, report = count(box, program, "cpu-clock,page-faults,iTLB-load-misses", "threads")
    assert err.count("\n") <= 1 and len(report.processes) == 2
    assert 700 <= report.edge("job", "touch")["page_faults"] < 720
    assert report.edge("tidy_up", "touch")["cpu_clock_ns"] > 0 and not report.warns("too low")


@pytest.mark.parametrize("most", [1024, 8192])
def test_descriptors_that_the_program_takes_over(box, program, most):
    need_perf(box, program)
    err, report = count(box, program, "cpu-clock,page-faults", "descriptors", limits={resource.RLIMIT_NOFILE: most})
    assert_known_faults(report)
    assert report.warns("cpu-clock are too low") and not report.warns("page-faults")
    assert report.edge("", "compute")["cpu_clock_ns"] > 0 or most < 5000


@pytest.mark.slow
def test_totals_past_the_trees_cap_are_null_where_unsure(box, program):
    _, report = count(box, program, "page-faults,task-clock", "past-cap")
    assert report.edge("", "none")["page_faults"] == 0 and report.edge("", "none")["task_clock_ns"] is None
    assert report.edge("", "many")["task_clock_ns"] > 0 and report.edge("", "nap")["task_clock_ns"] > 0


@scripted
def test_clear(start_puppet):
    puppet = start_puppet(EVENTS="task-clock")
    puppet.tell("serve 10")
    assert puppet.report().function("query")["task_clock_ns"] == 10 * 200_000
    puppet.ctl("clear")
    puppet.tell("serve 1")
    assert puppet.finish().function("query")["task_clock_ns"] == 200_000


@scripted_with_hook_cost
def test_reading_the_counters_is_left_out_of_the_times(box, build):
    env = {"CYGPROF_EVENTS": "page-faults", "SCRIPTED_USAGE_NS": 1000}
    box.profile(build("paths.c"), 200, env=env)
    assert 0 < max(edge["max_ns"] for edge in box.report().edges if edge["function"].startswith("f")) < 500
