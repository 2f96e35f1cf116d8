"""Which functions CYGPROF_OVERHEAD, CYGPROF_KEEP and CYGPROF_SKIP retire."""
import pytest

from harness import OPTIMISED, real_clock, scripted_with_hook_cost

pytestmark = scripted_with_hook_cost


@pytest.mark.parametrize("variant", OPTIMISED)
def test_only_the_small_and_frequent_go_and_the_budget_keeps_deciding(start_puppet, variant):
    puppet = start_puppet(variant, OVERHEAD="3%")
    puppet.tell("work 10")
    puppet.retire("serve", "tiny")
    measured = puppet.report().function("tiny")
    puppet.tell("serve 1000")
    assert puppet.report().retired() == {"tiny"}
    puppet.tell("browse 600")

    report = puppet.finish()
    assert report.warnings == [] and report.retired() == {"tiny", "other_tiny"}
    assert report.function("tiny")["calls"] == measured["calls"]
    assert report.function("tiny")["total_ns"] == measured["total_ns"]
    assert measured["calls"] > 0 and report.edge("handle_request", "tiny")["p50_ns"] is not None
    assert report.counts().items() >= {("main", "handle_request"): 1200, ("main", "handle_browse"): 600,
                                       ("handle_request", "query"): 12000, ("main", "work"): 10}.items()
    report.assert_times_add_up()


@real_clock
def test_a_budget_acts_on_the_real_clock(start_puppet):
    puppet = start_puppet(OVERHEAD="3%")
    puppet.tell("work 10000000")
    report = puppet.finish()
    assert report.retired() == {"work"} and 0 < report.calls("main", "work") < 10000000


def test_the_budget_holds_while_the_program_is_mostly_idle(start_puppet):
    puppet = start_puppet(OVERHEAD="3%")
    puppet.tell("doze 600")
    report = puppet.finish()
    assert report.retired() == {"tiny"} and report.calls("main", "tiny") < 150 * 500


def test_nothing_is_retired_within_an_ample_budget(start_puppet):
    puppet = start_puppet(OVERHEAD="1000%")
    puppet.tell("serve 300")
    report = puppet.finish()
    assert report.retired() == set() and report.calls("handle_request", "tiny") == 300 * 2000


def test_the_budget_holds_when_the_dump_is_full(start_puppet):
    puppet = start_puppet(OVERHEAD="3%", MAX_SIZE="16K")
    puppet.tell("visitors 8", *["nest"] * 100)
    assert puppet.report().warns("CYGPROF_MAX_SIZE")
    # The dump may have no room to name the function, but its hooks must go.
    before = puppet.tell("code")
    assert puppet.tell("browse 600", "code") != before


def test_keep_outranks_the_budget(start_puppet):
    puppet = start_puppet(OVERHEAD="3%", KEEP="nothing, t?ny")
    puppet.tell("serve 300")
    puppet.tell("browse 600")
    report = puppet.finish()
    assert report.retired() == {"other_tiny"} and report.calls("handle_request", "tiny") == 300 * 2000


def test_keep_outranks_skip(box, build):
    box.profile(build("simple.c"), env={"CYGPROF_SKIP": "*", "CYGPROF_KEEP": "leaf"})
    assert box.report().counts() == {("", "leaf"): 20}


@pytest.mark.parametrize("variant", OPTIMISED)
@real_clock
def test_skip_acts_at_the_first_call(box, build, variant):
    box.profile(build("simple.c", variant=variant), env={"CYGPROF_SKIP": "tw*"})
    report = box.report()
    assert report.counts() == {("", "main"): 1, ("main", "leaf"): 20}
    assert report.retired() == {"twice"} and report.warnings == []


@pytest.mark.parametrize("variant", ["gcc-O2", "cc-clang-whole"])
@pytest.mark.parametrize("skip, retired", [
    ("geo::Box::area", {"geo::Box::area"}), ("~Box, operator()", {"geo::Box::~Box", "geo::Box::operator()"}),
    ("geo::detail::*,measure", {"geo::detail::scale", "geo::measure"})])
def test_skip_takes_cxx_names(box, build, variant, skip, retired):
    box.profile(build("../../cases/cxx_names/main.cpp", variant=variant), env={"CYGPROF_SKIP": skip})
    report = box.report()
    assert report.retired() == retired and not any(report.calls("*", name) for name in retired)
    assert report.calls("main", "geo::Box::count") == 6


@pytest.mark.parametrize("name, value", [("CYGPROF_OVERHEAD", "3"), ("CYGPROF_OVERHEAD", "0%"),
                                         ("CYGPROF_START", "later"), ("CYGPROF_SKIP", "*" * 20000)],
                         ids=lambda word: word[:16])
def test_a_bad_value_gets_one_line_and_every_call_is_timed(box, build, name, value):
    (line,) = box.run(build("simple.c"), env={name: value}).err.splitlines()
    assert name in line and box.report().calls("twice", "leaf") == 20


def test_a_process_that_is_starved_of_cpu_holds_its_budget(box, build):
    box.profile(build("crowded.c"), "short", env={"CYGPROF_OVERHEAD": "3%"})
    assert box.report().retired() == {"tick"}
