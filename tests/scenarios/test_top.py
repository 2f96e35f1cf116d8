"""cygprof top, in tmux."""
import os
import re
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from harness import CHECKED_READER, ENVIRONMENT, ROOT, TIME_LIMIT_S, read_line, wait

EPOCH = slice(64, 68)


class Terminal:
    def __init__(self, box, socket):
        self.box, self.socket = box, socket
        # The checked build goes by its name.
        (box.folder / "cygprof").symlink_to(CHECKED_READER)

    def tmux(self, *words, check=True):
        return subprocess.run(["tmux", "-S", self.socket, "-f", "/dev/null", "-u", *map(str, words)], text=True,
                              cwd=self.box.folder, env={**ENVIRONMENT, "SHELL": "/bin/sh"}, check=check,
                              capture_output=True, timeout=TIME_LIMIT_S).stdout

    def open(self, target="", env=""):
        """Afterwards the shell tells the status, and whether the terminal's modes are back."""
        self.tmux("new-session", "-d", "-x", 80, "-y", 24,
                  f'trap : INT; modes=$(stty -g); {env} ./cygprof top {target}; echo "status $?"; '
                  '[ "$modes" = "$(stty -g)" ] && echo restored; cat')

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def shows(self, pattern, meanwhile=lambda: None):
        deadline = time.monotonic() + TIME_LIMIT_S
        while not re.search(pattern, screen := self.tmux("capture-pane", "-p"), re.M | re.S):
            assert time.monotonic() < deadline, f"no {pattern} in\n{screen}"
            meanwhile()
            time.sleep(0.02)
        return screen

    def hurry(self):
        self.shows("q quit")
        self.press("-", "-")
        self.shows("every 0.25s")


@pytest.fixture
def terminal(box):
    # A socket's path must be short.
    with tempfile.TemporaryDirectory() as folder:
        opened = Terminal(box, f"{folder}/tmux")
        yield opened
        # A hang-up during the sanitizer's search for leaks would leave it spinning for ever.
        for pid in opened.tmux("list-panes", "-a", "-F", "#{pane_pid}", check=False).split():
            os.killpg(int(pid), signal.SIGKILL)
        opened.tmux("kill-server", check=False)


def rows(screen):
    lines = screen.splitlines()
    titles = next(number for number, line in enumerate(lines) if "▾" in line)
    return [line.rstrip(" *") for line in lines[titles + 1:-1] if line]


def functions(screen):
    return [line.split()[-1] for line in rows(screen)]


def test_estimates_are_marked(box, build, terminal):
    box.profile(build("grinder.c"), env={"CYGPROF_OVERHEAD": "3%", "CYGPROF_KEEP": "batch"})
    terminal.open()
    terminal.shows(r"^( +≈[\d.,]+\w*){3}[^\n]* grind")


def test_a_broken_budget_comes_first(box, build, terminal):
    box.profile(build("simple.c"), "5000000", env={"CYGPROF_OVERHEAD": "1%", "CYGPROF_KEEP": "twice"})
    terminal.open()
    terminal.shows(r"\A[^\n]*\nThe budget of 1% was not held: cygprof added .*leaf †")


def test_sorting_search_steps_and_sizes(box, start_puppet, terminal):
    puppet = start_puppet()
    puppet.tell("serve 5", "work 7")
    puppet.end()
    terminal.open()
    terminal.shows(rf"puppet \(pid {puppet.pid}\): exited, .* over all.*q quit")
    terminal.press("s", "s")
    assert functions(terminal.shows("▾calls/s")) == ["tiny", "query", "work", "handle_request", "main"]
    terminal.press("/", "Q", "u", "é")
    terminal.shows(r"Search: Qué_  \(0 found\).*No calls to show")
    terminal.press("BSpace", "Enter")
    assert functions(terminal.shows(r"Search: Qu  \(2 found\)")) == ["query", "handle_request"]
    terminal.press("Down", "Enter")
    assert functions(terminal.shows("← main.*→ query")) == ["main", "handle_request", "tiny", "query"]
    terminal.press("End", "Enter")
    assert functions(terminal.shows("← handle_request")) == ["handle_request", "query"]
    terminal.press("Left", "Left")
    terminal.shows("Search: Qu")
    for width, height, pattern in [(130, 10, r"query +puppet\.c:\d+"), (40, 6, r"^▾calls/s +p99  function\n.*query"),
                                   (5, 2, r"\Apupp…\nSear…"), (80, 24, "p50 +p99 +max.*Space freeze")]:
        terminal.tmux("resize-window", "-x", width, "-y", height)
        terminal.shows(pattern)
    terminal.press("q")
    terminal.shows("status 0\nrestored")


@pytest.mark.parametrize("filters, listed, callers", [
    ("--function 'q*,work'", {"query", "work"}, "← handle_request"),
    ("--under handle_request --hide tiny", {"handle_request", "query"}, "← handle_request"),
    ("--hide handle_request --thread puppet", {"main", "query", "tiny", "work"}, "← main"),
    ("--parent handle_request", {"query ← handle_request", "tiny ← handle_request"}, "← handle_request"),
])
def test_the_reports_filters_choose_the_rows(start_puppet, terminal, filters, listed, callers):
    puppet = start_puppet()
    puppet.tell("serve 5", "work 7")
    puppet.end()
    terminal.open(filters)
    screen = terminal.shows("q quit")
    assert {row[50:].replace(" *", "") for row in rows(screen)} == listed
    assert sorted(screen.splitlines()[1].split()) == sorted(filters.replace("'", "").split())
    terminal.press("/", "query", "Enter", "Enter")
    terminal.shows(rf"  {callers}[ *]*\n[^\n]*  query.*Esc back")


@pytest.mark.parametrize("option", ["process", "thread", "function", "parent", "under", "hide", "idle"])
def test_a_pattern_that_matches_nothing_is_said(box, build, terminal, option):
    box.profile(build("simple.c"), env={"CYGPROF_SKIP": "nothing"})
    terminal.open(f"--{option} missing")
    terminal.shows(rf"^--{option} missing\nNo [^\n]* matches (--{option} missing|missing in --idle)")


def test_a_search_sees_template_arguments_only_if_it_has_some(box, build, terminal):
    program = box.start(build("resting.cpp"))
    read_line(program)
    terminal.open("--function 'take_job,do_job'")
    terminal.shows("q quit")
    for sought, count in [("pool::take", 2), ("unused", 0), ("Pool<Unused>::", 1), ("DO_job", 1),
                          ("Pool<…>::take_job †", 2), ("…take_job *", 2)]:
        terminal.press("/", sought, "Enter")
        terminal.shows(rf"Search: {re.escape(sought)}  \({count} found\)")


@pytest.mark.parametrize("keys, span", [([], "the last"), (["a"], "all")], ids=["interval", "whole"])
def test_threads_that_are_stuck_lead_and_those_that_rest_do_not(box, build, terminal, keys, span):
    program = box.start(build("resting.cpp"))
    read_line(program)
    # Only the kernel knows that a thread is in a read.
    statistics = Path(f"/proc/{program.pid}/schedstat")
    is_told = statistics.exists() and statistics.read_text().split() != ["0"] * 3
    terminal.open("" if is_told else "--idle feed,read_commands")
    terminal.hurry()
    terminal.press("Home", *keys)
    terminal.shows(rf"over {span}.*function\n( +([5-9]|1\d)\d\.\d [^\n]* stuck_\w+\n){{2}} +[1-4]?\d\.\d ")


def test_processes_go_by_their_titles(box, build, terminal):
    server = box.start(build("titled.c"), "poll", "t: one")
    while len(box.dumps()) < 2:
        assert server.poll() is None
        time.sleep(0.02)
    terminal.open("--process 't: *,titled: nobody'")
    terminal.hurry()
    terminal.shows(r"\At: one \(pid \d+\): running.* over the last")
    server.stdin.write(b"t: two\n")
    # The calls that it made under its old title are not new.
    terminal.shows(r"\At: two \(pid \d+\): running, 0 calls/s over the last")
    terminal.press("p")
    assert len(rows(terminal.shows(r"▾busy% +pid  process\n +\d\.\d +\d+  t: two"))) == 1
    terminal.press("Escape")
    terminal.shows("▾self%")


def test_the_figures_are_those_of_the_interval(box, build, terminal):
    program = box.start(build("watched.c"))
    read_line(program)
    terminal.open(program.pid)
    terminal.hurry()
    terminal.shows(r"over the last.* 0 +step")

    def short_calls():
        program.stdin.write(b"\n")
        read_line(program)

    # The first calls took 2 ms each, and these take 10 µs.
    row = re.search(r"(\S+) +(\S+)µs +\S+ +\S+  step", terminal.shows(r"µs +\S+s +\S+s  step", short_calls))
    assert 9.5 < float(row[2]) < 20 and row[1] != "0"
    terminal.shows(r" 0 +step")
    terminal.press("a")
    terminal.shows(r"over all.*ms  step")
    terminal.press("C-c")
    terminal.shows("status 0\nrestored")


def test_only_what_was_called_is_listed(box, build, terminal):
    box.profile(build("marked.c", f"-I{ROOT}/include"))
    terminal.open()
    assert sorted(functions(terminal.shows("q quit"))) == ["main", "task", "zone"]


def test_a_program_that_is_still_starting_is_waited_for(box, build, terminal):
    program = box.start("sh", "-c", f"sleep 1; exec {build('watched.c')}")
    terminal.open(program.pid)
    terminal.shows(rf"watched \(pid {program.pid}\): running")


def test_a_retired_function_has_no_rate_and_a_mix_of_programs_says_so(box, build, start_puppet, terminal):
    start_puppet(SKIP="tiny").tell("serve 1")
    read_line(box.start(build("watched.c")))
    terminal.open()
    terminal.hurry()
    terminal.shows(r"and others \(2 processes\).*over the last.* 0 +handle_request.*^ +tiny †")


def test_a_busy_program_is_never_held(start_puppet, terminal):
    puppet = start_puppet()
    puppet.tell("threads 1", "rounds 1")
    epoch = puppet.dump.read_bytes()[EPOCH]
    terminal.open(puppet.dump)
    terminal.hurry()
    terminal.shows(r"running, [1-9].* over the last.*inner")
    assert puppet.dump.read_bytes()[EPOCH] == epoch


@pytest.mark.slow
def test_a_process_is_paused_cleared_killed_and_restarted(box, build, start_puppet, terminal):
    puppet = start_puppet(OUTPUT="one.dump")
    puppet.tell("serve 1")
    terminal.open("one.dump")
    terminal.shows("running")
    puppet.ctl("stop")
    terminal.shows("paused.*\nRecording is off")
    puppet.ctl("start")
    terminal.shows("has been cleared", lambda: puppet.ctl("clear"))
    puppet.tell("work 3")
    puppet.process.send_signal(signal.SIGKILL)
    wait(puppet.process)
    terminal.shows(r"cut-short, .* over all.*[1-9]\S* +\S+s +\S+s  work")
    again = box.start(build("puppet.c"), env={"CYGPROF_OUTPUT": "one.dump"})
    terminal.shows(rf"pid {again.pid}\): running")


@pytest.mark.slow
@pytest.mark.parametrize("target", ["pid", "dump", "folder"])
def test_an_exec_is_followed(box, build, terminal, target):
    program = box.start(build("watched.c"), build("puppet.c"))
    read_line(program)
    terminal.open({"pid": program.pid, "dump": box.dumps()[0], "folder": "."}[target])
    terminal.hurry()
    program.stdin.write(b"exec\n")
    terminal.shows(rf"puppet \(pid {program.pid}\): running")
    program.stdin.close()
    terminal.shows(rf"puppet \(pid {program.pid}\): exited")
    time.sleep(1)
    terminal.shows(r"\Apuppet")


@pytest.mark.slow
def test_a_folder_adds_up_its_processes_and_outlasts_their_dumps(box, start_puppet, terminal):
    puppet = start_puppet()
    terminal.open()
    terminal.hurry()
    puppet.tell("fork", "work 1")
    terminal.shows(r"\(2 processes\): running")
    for dump in box.dumps():
        dump.unlink()
    puppet.tell("return", "serve 1")
    terminal.shows(rf"pid {puppet.pid}\): running.*handle_request")


def test_what_it_cannot_do_is_said(box, build, terminal):
    for arguments, phrase in [([], "no dump"), (["none"], "No such file"), (["a", "b"], "one dump or pid"),
                              (["2147483647"], "no process"), ([build("simple.c")], "is a program")]:
        outcome = box.cygprof("top", *arguments)
        assert outcome.status == 2 and phrase in outcome.err
    box.profile(build("simple.c"))
    outcome = box.cygprof("top")
    assert (outcome.status, outcome.out) == (2, "") and "needs a terminal" in outcome.err
    terminal.open(env="TERM=dumb")
    terminal.shows("type 'dumb'.*status 2\nrestored")
