"""Views, filters and formats, on the dumps of real programs."""
import csv
import io
import re

import pytest

from harness import FAST_READER, scripted

VIEWS = ["edges", "functions", "tree", "callers", "threads", "histogram"]
RUN_COUNTS = {("main", "run"): 1, ("run", "work"): 300, ("run", "timed"): 1, ("run", "end"): 1}


@pytest.fixture
def ended(box, build):
    return box.profile(build("endings.c"), "exit", status=3)


def as_cell(value):
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


@pytest.mark.parametrize("view", VIEWS)
def test_every_view_has_all_the_calls_in_every_format(box, ended, view):
    rows = box.report("--view", view).json[view]
    # The five open calls have no duration yet.
    assert sum(row["calls"] for row in rows) == (302 if view == "histogram" else 307)
    cells = list(csv.DictReader(io.StringIO(box.read("--view", view, "--format", "csv").out)))
    assert len(cells) == len(rows)
    for row, line in zip(rows, cells):
        plain = {name: as_cell(value) for name, value in row.items() if not isinstance(value, list)}
        assert plain.items() <= line.items()
    assert ("endings" if view == "threads" else "work") in box.read("--view", view).out


def test_the_tree_has_the_true_paths(box, ended):
    paths = {None: ""}
    for row in box.report("--view", "tree").json["tree"]:
        paths[row["node"]] = f"{paths[row['parent_node']]}/{row['function']}"
    assert set(paths.values()) == {"", "/main", "/main/run", "/main/run/work", "/main/run/timed",
                                   "/main/run/end", "/bystander", "/bystander/work", "/bystander/idle"}


@pytest.mark.parametrize("options, counts", [
    (["--function", "w*"], {("run", "work"): 300, ("bystander", "work"): 1}),
    (["--function", "work", "--parent", "by*"], {("bystander", "work"): 1}),
    (["--parent", ""], {("", "main"): 1, ("", "bystander"): 1}),
    (["--under", "run"], RUN_COUNTS),
    (["--hide", "run,bystander", "--function", "work"], {("main", "work"): 300, ("", "work"): 1}),
    (["--sort", "calls", "--limit", "1"], {("run", "work"): 300}),
], ids=lambda value: " ".join(value) if isinstance(value, list) else "")
def test_filters(box, ended, options, counts):
    assert box.report(*options).counts() == counts


def test_threads_and_processes_are_chosen_by_id_or_name(box, build, ended):
    other = box.profile(build("simple.c"))
    assert box.report("--thread", ended.pid, ".").counts() == {("", "main"): 1, **RUN_COUNTS}
    assert box.report(".").calls("", "main") == 2
    for choice in other.pid, "sim*":
        report = box.report("--process", choice, ".")
        assert report.counts() == {("", "main"): 1, ("main", "twice"): 10, ("twice", "leaf"): 20}


@pytest.mark.parametrize("columns, lines", [(80, 24), (120, 40), (200, 50)])
def test_the_summary_fits_one_screen_and_says_that_it_is_cut(box, build, columns, lines):
    box.profile(build("paths.c"), 2000)
    text = box.read(env={"COLUMNS": columns, "LINES": lines}).out
    assert lines / 2 < len(text.splitlines()) <= lines
    assert max(map(len, text.splitlines())) <= columns
    assert "--limit" in text and "paths.c:" in text


@scripted
def test_the_summary_points_at_the_bad_tail(box, build):
    box.profile(build("latency.c"))
    assert re.search(r"probe( [*†])? +lookup", box.read().out.split("Worst tails")[1])


@pytest.mark.parametrize("env, has_colour", [({}, True), ({"NO_COLOR": "1"}, False)])
def test_colour_only_on_a_terminal(box, ended, env, has_colour):
    env = {"TERM": "xterm", **env}
    on_terminal = box.profile("script", "-qec", FAST_READER, "/dev/null", env=env, preload=False).out
    assert "bystander" in on_terminal and ("\033[" in on_terminal) == has_colour
    assert "\033" not in box.read(env=env).out
