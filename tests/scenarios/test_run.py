"""cygprof run: the program as it would be on its own, then the report on stderr."""
import os
import re
import signal

import pytest

from harness import CYGPROF, KIB, ROOT, read_line, wait
from merging import choices

LEAF_ROW = r"leaf( [*†])? +twice +20 .*simple\.c:\d+"


@pytest.mark.parametrize("status", [0, 1, 2, 77])
def test_output_and_status_are_the_programs(box, build, status):
    outcome = box.cygprof("run", "--", build("simple.c"), 10, status)
    assert (outcome.status, outcome.out) == (status, "done\n")
    assert re.search(LEAF_ROW, outcome.err)
    assert box.report().calls("twice", "leaf") == 20


@pytest.mark.parametrize("how, number", [("segv", signal.SIGSEGV), ("kill", signal.SIGKILL)])
def test_it_ends_by_the_programs_signal_and_still_reports(box, build, how, number):
    outcome = box.cygprof("run", build("endings.c"), how)
    assert outcome.status == -number
    assert f"ended by signal {number:d}" in outcome.err and "← run ← main" in outcome.err


def test_the_program_inherits_nothing_from_it(box, build):
    program = build("observe.c", "-lm")
    assert box.cygprof("run", program).out == box.run(program, preload=False).out != ""


@pytest.mark.parametrize("send, number", [(os.kill, signal.SIGTERM), (os.killpg, signal.SIGINT)],
                         ids=["kill", "ctrl-c"])
def test_a_signal_reaches_the_program_and_still_gives_a_report(box, build, send, number):
    # A test runner in the background of a script has SIGINT ignored.
    run = box.start("env", "--default-signal", CYGPROF, "run", build("server.c"), "idle", preload=False)
    read_line(run)
    send(run.pid, number)
    assert wait(run) == -number
    assert re.search(r"serve \(.*\) ← main", run.stderr.read().decode())


def test_an_exit_that_goes_straight_to_the_kernel_is_no_crash(box):
    (box.folder / "app.c").write_text("#include <sys/syscall.h>\n#include <unistd.h>\n"
                                      "int main(void) { syscall(SYS_exit_group, 3); }\n")
    box.build("$CC $CFLAGS app.c -o app")
    assert box.cygprof("run", "./app").status == 3
    assert box.report().states == ["exited"]


def test_options_set_the_variables(box, build):
    outcome = box.cygprof("run", "-o", "%e.dump", "--max-size", "64k", "--children", "off", "--clock",
                          "sundial", "--", build("jobs.c"), 2)
    assert outcome.status == 0 and "CYGPROF_CLOCK=sundial" in outcome.err
    assert os.listdir(box.folder) == ["jobs.dump"]
    assert 56 * KIB <= box.dump_bytes() <= 64 * KIB


def test_no_output_is_no_fault(box, build):
    outcome = box.cygprof("run", "-o", "/dev/null", build("simple.c"), 10, 3)
    assert (outcome.status, outcome.err) == (3, "cygprof run: nothing was recorded, as the output is /dev/null.\n")
    assert os.listdir(box.folder) == []


@pytest.mark.parametrize("output", ["dumps\r", "  dumps/ ", " dumps/%p.dump\r"])
def test_space_around_the_output_does_not_hide_the_dump(box, build, output):
    (box.folder / "dumps").mkdir()
    assert re.search(LEAF_ROW, box.cygprof("run", build("simple.c"), 10, env={"CYGPROF_OUTPUT": output}).err)


def test_it_reports_on_its_own_run_only(box, build):
    box.profile(build("simple.c"), 1000)
    outcome = box.cygprof("run", "sh", "-c", '"$0" 4; cd /; "$0" 6', build("simple.c"))
    assert re.search(LEAF_ROW, outcome.err)


def test_a_daemon_is_announced_with_its_dump(box, build):
    run = box.start(CYGPROF, "run", build("server.c"), "daemon", preload=False)
    pid = read_line(run)
    assert wait(run) == 0
    run.stdin.write(b"\n")
    assert read_line(run) == "ok"
    dump = box.folder / f"cygprof.server.{pid}.dump"
    report = box.report(dump)
    assert (report.states, report.calls("serve", "work")) == (["running"], 10)
    run.stdin.close()
    # On a slow machine, the daemon may not have made its dump by the time that cygprof stops waiting.
    (line,) = (line for line in run.stderr.read().decode().splitlines() if "as a daemon does" in line)
    assert str(dump) in line if f"pid {pid}" in line else f"will be in {box.folder}" in line


@pytest.mark.parametrize("program, status", [("./missing", 127), ("./plain", 126)])
def test_a_program_that_cannot_start(box, program, status):
    (box.folder / "plain").touch()
    outcome = box.cygprof("run", program)
    assert outcome.status == status and f"cannot start {program}" in outcome.err


@pytest.mark.parametrize("command", ["", "run", "report", "cc", "ctl", "merge", "list", "top", "diff"])
def test_help_has_examples(box, command):
    outcome = box.cygprof(*command.split(), "--help")
    assert outcome.status == 0 and re.search(rf"(?s)Examples?:\n.*cygprof.{command}", outcome.out)
    assert re.fullmatch(r"cygprof [\d.]+\n", box.cygprof(*command.split(), "--version").out)


@pytest.mark.parametrize("option", ["--view", "--format"])
def test_help_and_manual_have_every_choice(box, option):
    manual = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    for choice in choices(box, option):
        assert re.search(rf"(?m)^  (\w+, )*{choice}\b", box.cygprof("report", "--help").out)
        assert re.search(rf"`(--format )?{choice}`|--format (\S*\|)?{choice}", manual)


@pytest.mark.parametrize("arguments, phrase", [
    (["run"], "which program"), (["run", "--fast", "true"], "--help"), (["profile"], "profile"),
    (["report", "--view", "flame"], "edges"), (["report", "--format", "xml"], "json"),
    (["report", "--sort", "speed"], "p99"), (["report", "--limit", "-3"], "--limit")], ids=str)
def test_wrong_usage(box, arguments, phrase):
    outcome = box.cygprof(*arguments)
    assert (outcome.status, outcome.out) == (2, "") and phrase in outcome.err
