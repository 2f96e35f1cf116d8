"""The page holds what the other formats say. The other test_page_*.py look at it in a browser."""
import collections

import pytest

from page import HEADERS, data_of, make_page

LEAST_CALLS = {"p50_ns": 3, "p90_ns": 10, "p99_ns": 100, "p999_ns": 1000}


@pytest.fixture
def shop(box, build):
    box.profile(build("shop.c"))


def assert_same_rows(ours, theirs, *keys):
    theirs = {tuple(row[key] for key in keys): row for row in theirs}
    assert ours and {tuple(row[key] for key in keys) for row in ours} == set(theirs)
    for row in ours:
        expected = theirs[tuple(row[key] for key in keys)]
        shared = set(row) & set(expected) - {"stack", "last_calls", "busiest"}
        assert {"calls", "total_ns"} <= shared
        assert {key: row[key] for key in shared} == \
            {key: expected[key] if expected["calls"] >= LEAST_CALLS.get(key, 0) else None for key in shared}


@pytest.mark.parametrize("filters", ["", "--under buy --thread unlucky", "--hide b* --function lookup"])
def test_the_figures_are_those_of_the_json(box, shop, filters):
    data = data_of(make_page(box, *filters.split()))

    def view(name):
        return box.report("--view", name, *filters.split()).json[name]
    assert_same_rows(data["edges"], view("edges"), "function_id", "parent_id")
    assert_same_rows([row for row in data["functions"] if row["listed"]], view("functions"), "id")
    assert_same_rows(data["paths"], view("tree"), "node")
    assert_same_rows(data["threads"], view("threads"), "tid")
    named = {row[key] for row in data["edges"] + data["paths"] for key in ("function_id", "parent_id")}
    assert named - {None} <= {row["id"] for row in data["functions"]}
    assert sorted(f"--{option} {globs}" for option, globs in data["run"]["filters"].items()) == \
        sorted("--" + one.strip() for one in filters.split("--")[1:])
    assert data["left_out"] == {}


def test_slow_calls_and_waits_are_those_of_the_json(box, shop):
    data, report = data_of(make_page(box)), box.report("--view", "slow").json
    keys = ("function_id", "tid", "start_ns", "duration_ns", "p50_ns", "cause")
    assert [[call[key] for key in keys] for call in data["slow_calls"] if call["kind"] == "incident"] == \
        [[call[key] for key in keys] for call in report["slow_calls"]] != []
    assert [wait["idle_ns"] for wait in data["waits"]] == [wait["idle_ns"] for wait in report["waits"]] != []
    assert sum(path["idle_ns"] for path in data["paths"]) == \
        pytest.approx(data["run"]["self_ns"] - data["run"]["work_ns"], abs=1e6)


def test_histograms_and_threads_hold_every_call(box, shop):
    data = data_of(make_page(box))
    bins = collections.defaultdict(list)
    for row in box.report("--view", "histogram").json["histogram"]:
        bins[row["function_id"], row["parent_id"]].append(row["calls"])
    assert {(edge["function_id"], edge["parent_id"]): edge["histogram"][1::2] for edge in data["edges"]} == bins

    (lookup,) = (function for function in data["functions"] if function["name"] == "lookup")
    assert sorted(share["thread"] for share in lookup["shares"]) == ["lucky", "unlucky"]
    threads = box.report("--view", "threads", "--function", "lookup").json["threads"]
    assert_same_rows(lookup["shares"], threads, "tid")


@pytest.mark.parametrize("source, mode", [("frames.c", "threads"), ("fake_gl.c", "")])
def test_frames_are_those_of_the_json(box, build, source, mode):
    def picked(rows, *keys):
        return [[row[key] for key in keys] for row in rows]
    box.profile(build(source, HEADERS), mode)
    data, report = data_of(make_page(box)), box.report("--view", "frames").json
    names = {function["id"]: function["name"] for function in data["functions"]}
    text = " ".join(box.read("--view", "frames", "--limit", 0).out.split())
    assert data["frame_sets"] and bool(data["gpu_zones"]) == (source == "fake_gl.c")
    for ours, theirs in zip(data["frame_sets"], report["frames"], strict=True):
        assert [names[ours["function_id"]], ours["bound"], ours["whole"]["calls"],
                ours["whole"]["max_ns"], ours["cpu"]["p50_ns"], ours["gpu"]["p50_ns"]] == \
            [theirs[key] for key in ("name", "bound", "frames", "max_ns", "cpu_p50_ns", "gpu_p50_ns")]
        assert ours["bound_words"].endswith(".") and ours["bound_words"] in text
        assert ours["bound_words"].count(f"costliest GPU zone is {theirs['gpu_zone']},") == bool(theirs["gpu_zone"])
        for rows, keys in ("times", ("start_ns", "cpu_ns", "gpu_ns")), ("worst", ("cause", "p50_ns")):
            keys += ("tid", "number", "duration_ns")
            assert picked(ours[rows], *keys) == picked(theirs[rows], *keys)
    keys = ("calls", "self_ns", "max_ns", "mean_vertices")
    assert sorted(picked(data["gpu_zones"], *keys), key=str) == sorted(picked(report["gpu_zones"], *keys), key=str)
    assert data_of(make_page(box, "--function", "none"))["frame_sets"] == []


def test_counters_are_those_of_the_json(box, build):
    box.profile(build("steered.c", f"{HEADERS} -lm"), "level=0.1", "level=nan", "level=-1e30", "other=7")
    counters = data_of(make_page(box))["counters"]
    assert len(counters) == 2 and counters == box.report("--view", "counters").json["counters"]


def test_a_slow_call_has_the_stack_that_was_sampled_in_it(box, build):
    box.profile(build("native.c"), "sort", 100, env={"CYGPROF_SAMPLE": 1000})
    (ours,) = data_of(make_page(box, "--function", "sort_and_copy"))["slow_calls"]
    (theirs,) = box.report("--view", "slow", "--function", "sort_and_copy").json["slow_calls"]
    assert ours["native_stack"] == theirs["native_stack"] and ours["native_stack"][0] == "sort_and_copy"
