"""CYGPROF_SLOWER_THAN. tests/unit/preload/capture_test.c holds its figures against a model."""
import pytest

from harness import scripted

ONLY_SLOW = {"CYGPROF_SLOWER_THAN": "handle=250ms"}


@pytest.mark.parametrize("way, variant", [("return", "gcc-O2"), ("jump", "cc-clang-O2")])
@scripted
def test_only_the_slow_requests_count(box, build, way, variant):
    box.profile(build("requests.c", variant=variant), way, env=ONLY_SLOW)
    report = box.report()
    assert report.counts() == {("", "main"): 1, ("", "serve"): 1, ("serve", "lookup"): 300, ("serve", "handle"): 3,
                               ("handle", "lookup"): 15, ("handle", "respond"): 3, ("respond", "lookup"): 6,
                               ("respond", "stall"): 3}
    assert report.counts("open_calls") == {}
    assert report.edge("serve", "handle")["min_ns"] == 260e6
    assert report.edge("serve", "handle")["off_cpu_ns"] == 3 * 260e6
    assert report.warns("297 calls", "CYGPROF_SLOWER_THAN")
    report.assert_times_add_up()


@scripted
def test_a_request_that_yields_before_its_verdict_is_kept_and_marked(box, build):
    box.profile(build("requests.c"), "yield", env=ONLY_SLOW)
    report = box.report()
    assert (report.calls("serve", "handle"), report.calls("handle", "lookup")) == (300, 1500)
    assert report.warns("297 calls", "despite CYGPROF_SLOWER_THAN")
    report.assert_times_add_up()


@pytest.mark.parametrize("rule, warns", [("handel=1ms", True), ("handel=1ms, serve=1ns", False)])
@scripted
def test_a_rule_that_meets_no_function_is_pointed_out(box, build, rule, warns):
    box.profile(build("requests.c"), "return", env={"CYGPROF_SLOWER_THAN": rule})
    assert box.report().warns("No function that CYGPROF_SLOWER_THAN names") == warns


def test_it_is_set_and_lifted_in_a_running_process(start_puppet):
    puppet = start_puppet()
    puppet.tell("work 5")
    puppet.ctl("set", "CYGPROF_SLOWER_THAN=work = 1 min")
    puppet.tell("work 70")
    puppet.ctl("set", "slower_than=off")
    puppet.tell("work 900")
    report = puppet.finish()
    assert report.calls("*", "work") == 905 and report.warns("70 calls", "CYGPROF_SLOWER_THAN")


def test_a_kill_before_the_verdict_leaves_figures_that_add_up(start_puppet):
    puppet = start_puppet(SLOWER_THAN="nested=1min")
    puppet.tell("work 5", "nest", "work 70")
    puppet.process.kill()
    puppet.process.wait()
    report = puppet.report()
    assert report.calls("*", "work") == 5 and report.function("nested")["open_calls"] == 1
    report.assert_times_add_up()


def test_ctl_refuses_a_duration_with_no_unit(start_puppet):
    puppet = start_puppet()
    outcome = puppet.box.cygprof("ctl", puppet.dump, "set", "CYGPROF_SLOWER_THAN=work=2")
    assert outcome.status == 2 and "handle=2ms" in outcome.err
