"""Processes that write a title over their arguments."""
import time

import pytest

from harness import TIME_LIMIT_S
from merging import merge
from page import data_of, make_page

MASTER, WORKER = "titled: master", "titled: hunter2"


def titles(box, *arguments):
    return {process["title"] for process in box.report(*arguments).json["run"]["processes"]}


def await_titles(box, expected):
    deadline = time.monotonic() + TIME_LIMIT_S
    while len(box.dumps()) < 2 or box.read(".").status or titles(box, ".") != expected:
        assert time.monotonic() < deadline, titles(box, ".")
        time.sleep(0.02)


@pytest.fixture
def program(box, build):
    box.profile(built := build("titled.c"), "exit", WORKER)
    return built


@pytest.mark.parametrize("way", ["poll", "read"])
def test_a_title_is_in_the_dump_while_its_process_blocks(box, build, way):
    server = box.start(build("titled.c"), way, WORKER)
    await_titles(box, {MASTER, WORKER})
    assert f"\n{WORKER} " in box.read(".").out.split("Calls still open")[1]
    server.stdin.write(b"t: idle\n")
    await_titles(box, {MASTER, "t: idle"})


def test_a_title_names_its_process_and_leaves_its_command(box, program):
    report = box.report("--view", "threads").json
    assert [process["command"] for process in report["run"]["processes"]] == [[str(program), "exit", WORKER]] * 2
    assert {(thread["process"], thread["title"]) for thread in report["threads"]} == {
        ("titled", MASTER), ("titled", WORKER)}
    assert MASTER in box.read("--view", "threads", env={"COLUMNS": 80}).out
    assert titles(box, "--process", "*hunter?") == {WORKER}
    assert titles(box, "--process", "titled") == {MASTER, WORKER}


def test_a_title_is_as_private_as_the_arguments(box, program):
    dumps = box.dumps()
    merge(box, "plain", *dumps)
    merge(box, "whole", "--arguments", *dumps)
    assert (titles(box, "plain"), titles(box, "whole")) == ({None}, {MASTER, WORKER})
    for form in "chrome", "callgrind", "prometheus", "dot", "folded":
        outcome = box.read("--format", form, *dumps)
        assert outcome.out and "hunter2" not in outcome.out and MASTER not in outcome.out, form
    assert "titled: " not in str(data_of(make_page(box, *dumps)))
    processes = data_of(make_page(box, "--arguments", *dumps))["run"]["processes"]
    assert [process["name"] for process in processes] == [MASTER, WORKER]


@pytest.mark.parametrize("title, shown", [("x" * 400, "x" * 127), ("a\x1b[2Jb   ", "a\\x1b[2Jb")], ids=["long", "odd"])
def test_a_title_is_bounded_and_cleaned(box, build, title, shown):
    box.profile(build("titled.c"), "exit", title)
    assert titles(box) == {MASTER, shown}


def test_a_title_without_an_end_is_read_no_further(box, program):
    for dump in box.dumps():
        data = dump.read_bytes()
        at = data.index(b"titled: ")
        dump.write_bytes(data[:at] + b"y" * 200 + data[at + 200:])
    assert titles(box) == {"y" * 128}


def test_a_name_that_is_only_cut_short_is_no_title(box, build):
    box.profile(build("titled.c"), "dirname", "")
    assert titles(box) == {None}
