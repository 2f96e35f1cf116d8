"""The report says how much of its times is hooks, and what to do about it."""
import re

import pytest

from harness import HOOK_NS, OPTIMISED, scripted_with_hook_cost

pytestmark = scripted_with_hook_cost
BUDGET_ADVICE = "set CYGPROF_OVERHEAD=3%"
BUILD_ADVICE = "build with cygprof cc"


def summary(box):
    return " ".join(box.read().out.split())


@pytest.mark.parametrize("variant", OPTIMISED)
def test_overhead_follows_the_calls_inside_an_edge(start_puppet, variant):
    puppet = start_puppet(variant)
    puppet.tell("serve 100")
    report = puppet.finish()
    assert all(0 < edge["overhead_ns"] <= edge["total_ns"] for edge in report.edges)
    main, handler, tiny, query = (report.edge("*", name) for name in ("main", "handle_request", "tiny", "query"))
    assert main["overhead_ns"] > handler["overhead_ns"] > tiny["overhead_ns"] > 100 * query["overhead_ns"]
    # A call has one hook's cost inside it, and the other's in its caller.
    assert [edge["overhead_ns"] for edge in (tiny, query, handler)] == pytest.approx(
        [200000 * HOOK_NS, 1000 * HOOK_NS, (100 + 2 * 201000) * HOOK_NS], rel=0.01)
    assert report.json["run"]["overhead_ns"] == pytest.approx(main["overhead_ns"], rel=0.01)


def test_a_run_that_is_mostly_hooks_is_told_to_set_a_budget(box, start_puppet):
    puppet = start_puppet()
    puppet.tell("work 1000000", "serve 50")
    puppet.finish()
    text = summary(box)
    # The calls have 33 ms of hooks, and the requests compute for 10 ms.
    claim = re.search(r"about ([\d.]+)% of the CPU time, a slowdown of ([\d.]+)×", text)
    percent, slowdown = map(float, claim.groups())
    assert percent == pytest.approx(100 * 33 / 43, abs=1)
    assert 1 / slowdown == pytest.approx(1 - percent / 100, abs=0.03)
    assert BUDGET_ADVICE in text and BUILD_ADVICE not in text


def test_exactly_the_rows_that_are_mostly_hooks_are_marked(box, start_puppet):
    puppet = start_puppet()
    puppet.tell("work 1000", "serve 1")
    mostly = {edge["function"] for edge in puppet.finish().edges if edge["overhead_ns"] > edge["total_ns"] / 2}
    text = box.read().out
    assert set(re.findall(r"(\w+) \*", text)) == mostly == {"work", "tiny"}
    assert "* is mostly hooks" in " ".join(text.split())


def test_a_run_with_few_hooks_gets_no_advice(box, start_puppet):
    puppet = start_puppet(SKIP="tiny")
    puppet.tell("serve 100")
    puppet.finish()
    text = summary(box)
    assert "a slowdown of 1.0" in text and BUDGET_ADVICE not in text


@pytest.mark.parametrize("variant", OPTIMISED)
def test_under_a_budget_only_plain_hooks_are_told_to_rebuild(box, start_puppet, variant):
    puppet = start_puppet(variant, OVERHEAD="3%")
    puppet.retire("serve", "tiny")
    # While the first moments outweigh the rest, the report speaks of them instead.
    puppet.tell("serve 5000")
    puppet.finish()
    text = summary(box)
    assert BUDGET_ADVICE not in text and (BUILD_ADVICE in text) == (not variant.startswith("cc-"))


def test_cpu_time_while_paused_does_not_dilute_the_slowdown(box, start_puppet):
    puppet = start_puppet(START="off")
    puppet.tell("serve 5000")
    puppet.ctl("start")
    puppet.tell("work 300000")
    puppet.end()
    assert float(re.search(r"about ([\d.]+)% of the CPU time", summary(box))[1]) > 90
