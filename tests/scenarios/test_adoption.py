"""Work that is handed to other threads."""
import json
import statistics

import pytest

from harness import scripted
from zoning import by_path, ways, zone_counts

STEP_NS = 10e6
HANDED_OVER = {("", "run"): 1, ("run", "give"): 1, ("give", "work"): 3, ("work", "step"): 6, ("", "worker"): 3,
               ("worker", "step"): 3}


def assert_is_sound(report):
    assert all(edge["self_ns"] <= edge["total_ns"] + 2 for edge in report.edges if edge["function"] != edge["parent"])
    assert "adoption" not in json.dumps(report.json["functions"] + report.edges).replace("test_adoption", "")
    report.assert_times_add_up()


@ways("gcc-plain-O2")
def test_work_goes_under_its_giver(box, made, way):
    box.profile(made("handover", way))
    assert_is_sound(box.report())
    assert box.report().warnings == []
    rows = by_path(box.report("--view", "tree"))
    (adopted,) = (row for row in rows.values() if row["adopted"])
    assert (adopted["parent"], adopted["function"], adopted["calls"], adopted["threads"]) == ("give", "work", 3, 3)
    assert all(path.startswith(("run", "main")) for path, row in rows.items() if row["function"] == "work")


@scripted
def test_figures_of_giver_worker_and_work(box, made):
    box.profile(made("handover"))
    assert box.cygprof("merge", "-o", "merged", *box.dumps()).status == 0
    for dump in (*box.dumps(), "merged"):
        report = box.report(dump)
        assert report.counts() == HANDED_OVER
        give, work, worker = report.edge("run", "give"), report.edge("give", "work"), report.edge("", "worker")
        assert give["threads"] == 1 and give["self_ns"] == give["total_ns"] == give["max_ns"]
        assert [worker["self_ns"], work["total_ns"], worker["total_ns"]] == [3 * STEP_NS, 6 * STEP_NS, 9 * STEP_NS]

        totals = [row["total_ns"] for row in box.report(dump, "--view", "threads", "--function", "work").json["threads"]
                  if row["calls"]]
        for row in work, by_path(box.report(dump, "--view", "tree"))["run/give/work"]:
            assert [row["threads"], row["thread_mean_ns"], row["thread_stddev_ns"], row["thread_max_ns"]] == \
                pytest.approx([3, statistics.mean(totals), statistics.pstdev(totals), max(totals)], abs=2)


@scripted
def test_a_jobs_waits_are_work(box, made):
    box.profile(made("handover"))
    assert not [wait for wait in box.report("--view", "slow").json["waits"] if wait["parent"] in ("give", "work")]


def test_filters_follow_the_givers_path(box, made):
    box.profile(made("handover"))
    under = box.report("--under", "give")
    assert under.counts() == {("run", "give"): 1, ("give", "work"): 3, ("work", "step"): 6}
    assert under.function("work")["total_ns"] == box.report().function("work")["total_ns"]
    assert box.report("--under", "worker").counts() == {("", "worker"): 3, ("worker", "step"): 3}
    assert box.report("--hide", "give").calls("run", "work") == 3


@scripted
def test_the_tree_in_text_has_shares_that_add_up(box, made):
    box.profile(made("handover"))
    lines = box.read("--view", "tree").out.splitlines()
    shares = {line.split()[3]: float(line.split("%")[0]) for line in lines if ".c:" in line}
    assert shares["run"] >= shares["give"] >= shares["work"] > 10
    assert shares["run"] + shares["worker"] == pytest.approx(100, abs=0.11)
    assert lines[lines.index("Work handed over, by thread") + 2].split()[:4] == ["work", "∥", "give", "3"]


def test_exports_and_timeline(box, made):
    box.profile(made("handover"), env={"CYGPROF_TRACE": "all"})
    stacks = {line.rsplit(" ", 1)[0] for line in box.read("--format", "folded").out.splitlines()}
    assert stacks == {"run", "run;give", "run;give;work", "run;give;work;step", "worker", "worker;step"}

    def calls(*filters):
        events = json.loads(box.read("--format", "chrome", *filters).out)["traceEvents"]
        names = [event["name"] for event in events if event.get("cat") == "call"]
        return {name: names.count(name) for name in names}

    assert calls() == {"run": 1, "give": 1, "worker": 3, "work": 3, "step": 9}
    assert calls("--under", "give") == {"give": 1, "work": 3, "step": 6}
    assert calls("--function", "give")["step"] == calls("--parent", "run")["step"] == 6


@scripted
def test_a_slow_call_has_the_givers_stack(box, made):
    box.profile(made("handover"))
    call = box.report("--view", "slow", "--function", "work").json["slow_calls"][0]
    assert call["parent"] == "give"
    assert "run" in json.dumps(call["stack"]) and "worker" not in json.dumps(call["stack"])


def test_threads_that_share_a_tree(box, made):
    box.profile(made("handover"), "tenants")
    for row in box.report().edge("give", "work"), by_path(box.report("--view", "tree"))["run/give/work"]:
        assert (row["calls"], row["threads"]) == (300, 300)
    assert box.report().edge("run", "give")["threads"] == 1


def test_a_task_that_runs_its_own_tasks_counts_no_instant_twice(box, made):
    box.profile(made("handover"), "split")
    for filters in (), ("--under", "split"):
        report = box.report(*filters)
        assert report.calls("split", "split") == 126 and report.calls("split", "step") == 64
        outermost = report.edge("run", "split")["total_ns"]
        assert report.function("split")["total_ns"] == outermost
        assert report.function("step")["total_ns"] < report.edge("split", "split")["total_ns"] < outermost
    assert max(row["total_ns"] for row in box.report("--view", "tree").json["tree"] if row["depth"] > 1) < outermost


def test_past_the_trees_cap(box, made):
    box.profile(made("handover"), "cap")
    report = box.report()
    assert (report.calls("run", "work"), report.calls("work", "step")) == (1 << 13, 1 << 13)
    assert any(row["unsplit"] and row["adopted"] for row in box.report("--view", "tree").json["tree"])
    assert report.calls("worker", "work") == 0
    assert box.report("--under", "run").calls("run", "work") == 1 << 13
    report.assert_times_add_up()


@ways("gcc-hooks-O2-g")
def test_openmp(box, made, way):
    assert box.profile(made("tasks", way)).out == "610\n"
    counts = zone_counts(box)
    assert counts == {("", "all"): 1, ("all", "the loop"): 1, ("the loop", "an item"): 100, ("all", "a term"): 1,
                      ("a term", "a term"): 1972}
    report = box.report()
    assert report.edge("*", "an item")["threads"] == 4
    assert report.function("a term")["total_ns"] <= 4 * report.function("all")["total_ns"]
    assert all(function["self_ns"] <= function["total_ns"] + 2 for function in report.json["functions"])
