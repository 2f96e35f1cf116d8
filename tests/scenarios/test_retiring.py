"""Hooks are patched out and in again, whatever the program is doing, and the rest of the profile stays right."""
import itertools
import re

import pytest

from harness import OPTIMISED, read_line, scripted_with_hook_cost, wait

MOST_THREADS = 8
# A patched function reaches no hook, so it takes a call of another for the program to see a change.
TAKE_CHANGE = "serve 1"


def assert_only_warns_of_gaps(report):
    assert len(report.warnings) == 1 and report.warns("went untimed for a while")


@pytest.mark.parametrize("flags", ["", "-fno-plt", "-fno-pie -no-pie", "-fcf-protection -Wl,-z,ibtplt"])
@pytest.mark.parametrize("variant", OPTIMISED)
def test_code_is_patched_and_then_restored(start_puppet, variant, flags):
    puppet = start_puppet(variant, flags)
    original = puppet.tell("work 1", "code")
    puppet.ctl("set", "CYGPROF_SKIP=work")
    assert puppet.tell("work 20", "code") != original
    with open(f"/proc/{puppet.pid}/maps") as maps:
        assert " rwx" not in maps.read()
    puppet.ctl("set", "CYGPROF_SKIP=")
    assert puppet.tell(TAKE_CHANGE, "work 300", "code") == original
    report = puppet.finish()
    assert report.calls("main", "work") == 301 and report.retired() == set()
    assert_only_warns_of_gaps(report)


@scripted_with_hook_cost
def test_later_time_and_callees_belong_to_the_caller(start_puppet):
    puppet = start_puppet()
    puppet.tell("serve 1")
    before = puppet.report().edge("handle_request", "query")
    puppet.ctl("set", "CYGPROF_SKIP=query,tiny")
    puppet.tell("serve 100")
    report = puppet.finish()
    handler = report.edge("main", "handle_request")
    assert report.edge("handle_request", "query")["total_ns"] == before["total_ns"]
    callees_ns = sum(report.edge("handle_request", name)["total_ns"] for name in ("query", "tiny"))
    assert handler["calls"] == 101 and handler["self_ns"] == pytest.approx(handler["total_ns"] - callees_ns, abs=3)


@pytest.mark.parametrize("view", ["edges", "functions", "tree", "callers", "histogram"])
def test_every_view_marks_a_retired_function(box, start_puppet, view):
    puppet = start_puppet()
    puppet.tell("serve 1")
    puppet.ctl("set", "CYGPROF_SKIP=query")
    puppet.tell("serve 1")
    puppet.finish()
    text = box.read("--view", view, "--limit", 10).out
    assert set(re.findall(r"(\w+) †", text)) == {"query"} and "† is retired" in " ".join(text.split())
    rows = box.report("--view", view).json[view]
    assert {row.get("function") or row["name"] for row in rows if row["retired"]} == {"query"}
    assert "retired" in box.read("--view", view, "--format", "csv").out.splitlines()[0].split(",")


@pytest.mark.parametrize("variant", OPTIMISED)
def test_retiring_open_calls_unbalances_nothing(start_puppet, variant):
    puppet = start_puppet(variant)
    puppet.tell("nest", "nest", "work 1")
    puppet.ctl("set", "CYGPROF_SKIP=nested")
    puppet.tell("work 20", "return", "nest", "return", "return", "work 300")
    report = puppet.finish()
    assert report.counts() == {("", "main"): 1, ("main", "nested"): 1, ("nested", "nested"): 1,
                               ("nested", "work"): 1, ("main", "work"): 320}
    assert report.warnings == []
    report.assert_times_add_up()


@pytest.mark.parametrize("variant", OPTIMISED)
def test_bringing_back_open_calls_unbalances_nothing(start_puppet, variant):
    puppet = start_puppet(variant, SKIP="nested")
    puppet.tell("nest", "return", "nest")
    puppet.ctl("set", "CYGPROF_KEEP=nested")
    puppet.tell("work 1", "nest", "work 20", "return", "return", "work 300")
    report = puppet.finish()
    assert report.counts() == {("", "main"): 1, ("main", "nested"): 1, ("nested", "work"): 20, ("main", "work"): 301}
    assert_only_warns_of_gaps(report)


def test_a_call_whose_tail_callee_is_retired_as_it_jumps_is_counted_and_marked(box, build):
    process = box.start(build("overtaken.c", variant="cc-gcc-O2"))
    assert read_line(process).strip() == "held"
    (dump,) = box.dumps()
    assert box.cygprof("ctl", dump, "set", "SKIP=callee").status == 0
    process.stdin.write(b"\n")
    assert wait(process) == 0
    report = box.report()
    assert report.calls("main", "caller") == report.calls("*", "caller") == 5
    assert report.calls("caller", "callee") == 2 and report.counts("open_calls") == {}
    assert len(report.warnings) == 1 and report.warns("1 call ended in a tail call")


@pytest.mark.parametrize("switches", [12, pytest.param(200, marks=pytest.mark.slow)])
@pytest.mark.parametrize("variant", OPTIMISED)
def test_functions_come_and_go_while_eight_threads_run_them(start_puppet, variant, switches):
    puppet = start_puppet(variant, KEEP="kept,worker")
    codes = {puppet.tell(f"threads {MOST_THREADS}", "code")}
    changes = ["SKIP=tiny", "SKIP=outer,inner", "SKIP=", "OVERHEAD=0.1%", "SKIP=outer,inner,tiny", "OVERHEAD=off",
               "SKIP="]
    for change in itertools.islice(itertools.cycle(changes), switches):
        puppet.ctl("set", change)
        codes.add(puppet.tell("rounds 20000", "code"))
    rounds = puppet.tell("join")
    report = puppet.finish()
    assert len(codes) > 2
    assert report.calls("*", "kept") == report.calls("outer", "kept") + report.calls("worker", "kept") == rounds
    assert report.calls("", "worker") == MOST_THREADS
    # What CYGPROF_KEEP names costs more than that budget.
    expected = "went untimed for a while|was not held|may lack time|ended in a tail call"
    assert [warning for warning in report.warnings if not re.search(expected, warning)] == []
    # A switch may catch each thread as it jumps from outer to tiny, but no later call loses its duration.
    caught = re.findall(r"([\d,]+) calls? ended in a tail call", " ".join(report.warnings))
    assert sum(int(count.replace(",", "")) for count in caught) <= MOST_THREADS * switches
    order = ["", "main", "worker", "outer", "kept", "inner", "tiny"]
    assert all(order.index(parent) < order.index(function) for parent, function in report.counts())
    report.assert_times_add_up()


@pytest.mark.parametrize("variant", OPTIMISED)
@scripted_with_hook_cost
def test_hooks_return_early_where_the_host_forbids_patching(start_puppet, variant):
    puppet = start_puppet(variant, SKIP="work", OVERHEAD="3%")
    if puppet.tell("harden"):
        pytest.skip("this machine allows no seccomp filters")
    original = puppet.tell("code")
    puppet.retire("serve", "tiny")
    assert puppet.tell("work 20", "code") == original
    puppet.ctl("set", "CYGPROF_SKIP=")
    puppet.tell("work 300")
    (line,) = puppet.end().splitlines()
    assert "cannot patch" in line and "return early" in line
    report = puppet.report()
    assert len(report.warnings) == 1 and report.warns("may not patch")
    assert (report.calls("main", "work"), report.calls("main", "handle_request")) == (300, 200)
    assert report.calls("*", "tiny") < 2000 * 200 and report.counts("open_calls") == {}


@pytest.mark.parametrize("shared", ["enter", "exit"])
def test_a_hook_call_that_serves_two_functions_is_given_back(box, build, shared):
    box.profile(build("shared_hook.c", "-O0"), shared, env={"CYGPROF_SKIP": "dropped"})
    report = box.report()
    assert report.calls("main", "host") == 200 and report.calls("*", "dropped") == 0
    # The sharing shows only when one call has come out unbalanced.
    assert report.calls("host", "wanted") in (99, 100) and report.calls("host", "after") in (199, 200)
    assert report.counts("open_calls") == {}


@pytest.mark.parametrize("variant", OPTIMISED)
def test_a_child_inherits_what_is_retired_and_can_bring_it_back(box, start_puppet, variant):
    puppet = start_puppet(variant, SKIP="work")
    child = puppet.tell("work 1", "fork")
    puppet.tell("work 20", "serve 1")
    assert box.cygprof("ctl", child, "set", "CYGPROF_SKIP=").status == 0
    assert puppet.tell(TAKE_CHANGE, "work 300", "return") == 0
    puppet.tell("work 4000")
    assert puppet.finish().calls("*", "work") == 0
    report = box.report("--process", child, ".")
    assert (report.calls("main", "work"), report.calls("main", "handle_request")) == (300, 2)
    assert_only_warns_of_gaps(report)


@scripted_with_hook_cost
def test_a_child_goes_on_holding_the_budget(box, start_puppet):
    puppet = start_puppet(OVERHEAD="3%")
    puppet.retire("serve", "tiny")
    child = puppet.tell("fork")
    puppet.tell("serve 10")
    (puppet.dump,) = set(box.dumps()) - {puppet.dump}
    puppet.retire("browse", "other_tiny")
    assert puppet.tell("return") == 0 and puppet.end() == ""
    report = box.report("--process", child, ".")
    assert (report.calls("*", "tiny"), report.calls("handle_request", "query")) == (0, 100)
