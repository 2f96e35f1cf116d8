"""Under cygprof run, signals and job control reach the program as if it had been started alone."""
import contextlib
import ctypes
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness import CYGPROF, ENVIRONMENT, TIME_LIMIT_S, is_ready, read_line, wait

# The kernel hands out the lowest pending signal first, so what is heard before this one is all that there was.
LAST = signal.SIGRTMAX
SIGNALS = [signal.SIGHUP, signal.SIGINT, signal.SIGTERM, signal.SIGUSR2, signal.SIGPIPE, signal.SIGSEGV,
           signal.SIGWINCH, signal.SIGTSTP, signal.SIGCONT, signal.SIGPWR, signal.SIGRTMIN, signal.SIGRTMIN + 7]


@pytest.fixture
def start(box, build):
    """Starts the listener as a shell starts a job: in a group of its own, and in the shell's session."""
    def start(*arguments):
        job = subprocess.Popen([CYGPROF, "run", build("listener.c"), *arguments], cwd=box.folder, env=ENVIRONMENT,
                               stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, bufsize=0,
                               preexec_fn=os.setpgrp)
        box.started.append(job)
        job.program = int(read_line(job))
        return job
    return start


def heard(job):
    os.kill(job.pid, LAST)
    return [int(line.split()[0]) for line in iter(lambda: read_line(job), f"{LAST:d} 0")]


def until(condition):
    deadline = time.monotonic() + TIME_LIMIT_S
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def is_stopped(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] == "T"


def stop_signal(job):
    until(lambda: is_stopped(job.pid))
    return os.WSTOPSIG(os.waitpid(job.pid, os.WUNTRACED)[1])


def children(job):
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            if int(stat.read_text().rpartition(") ")[2].split()[1]) == job.pid:
                found.append(int(stat.parent.name))
    return found


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_each_signal_arrives_once(start, send):
    job = start("hear SIGTSTP")
    for number in SIGNALS * 2:
        send(job.pid, number)
        # A second copy would merge with the first while that is pending.
        assert read_line(job) == f"{number:d} 0"
        assert heard(job) == []
    job.stdin.write(b"q")
    assert wait(job) == 0


def test_a_burst_of_real_time_signals_is_counted_exactly(start):
    job = start()
    for i in range(300):
        (os.killpg if i % 3 else os.kill)(job.pid, signal.SIGRTMIN)
    assert heard(job) == [signal.SIGRTMIN] * 300


def test_a_queued_signal_keeps_its_value(start):
    job = start()
    assert ctypes.CDLL(None).sigqueue(job.pid, signal.SIGRTMIN, ctypes.c_void_p(42)) == 0
    assert read_line(job) == f"{signal.SIGRTMIN:d} 42"


def test_a_signal_to_each_process_in_turn_arrives_once(start):
    job = start()
    for pid in *children(job), job.pid:
        os.kill(pid, signal.SIGRTMIN)
    assert heard(job) == [signal.SIGRTMIN]


def test_only_one_process_goes_by_the_name_cygprof(start):
    job = start()
    os.kill(job.pid, signal.SIGUSR1)
    read_line(job)
    for pid in children(job):
        assert "cygprof" not in Path(f"/proc/{pid}/comm").read_text()
        assert str(CYGPROF) not in Path(f"/proc/{pid}/cmdline").read_text()


def test_a_program_that_asks_for_its_own_group_still_hears_the_jobs(start):
    job = start()
    job.stdin.write(b"g")
    assert read_line(job) == "0"
    os.killpg(job.pid, signal.SIGINT)
    assert heard(job) == [signal.SIGINT]


@pytest.mark.parametrize("stop", [os.kill, os.killpg])
@pytest.mark.parametrize("resume", [os.kill, os.killpg])
@pytest.mark.parametrize("number", [signal.SIGTSTP, signal.SIGSTOP])
def test_the_job_stops_and_continues(start, stop, resume, number):
    job = start()
    stop(job.pid, number)
    assert stop_signal(job) == number
    until(lambda: is_stopped(job.program))
    resume(job.pid, signal.SIGCONT)
    assert heard(job) == [signal.SIGCONT]


def test_the_job_follows_a_program_that_is_stopped_by_its_own_pid(start):
    job = start()
    os.kill(job.program, signal.SIGSTOP)
    assert stop_signal(job) == signal.SIGSTOP
    os.kill(job.program, signal.SIGCONT)
    assert heard(job) == [signal.SIGCONT]


def test_the_terminals_keys_and_its_hang_up(box, build):
    keyboard, terminal = os.openpty()
    # It leads the session, as under ssh, so the hang-up goes to it alone.
    job = box.start("sh", "-c", f'exec "$@" 3<>{os.ttyname(terminal)}', "sh", CYGPROF, "run", build("listener.c"),
                    preload=False)
    read_line(job)
    for key, number in (b"\x03", signal.SIGINT), (b"\x1c", signal.SIGQUIT):
        os.write(keyboard, key)
        assert read_line(job) == f"{number:d} 0" and heard(job) == []
    os.close(terminal)
    os.close(keyboard)
    assert heard(job) == [signal.SIGHUP, signal.SIGCONT]


def test_killing_it_kills_the_program(start):
    job = start()
    with open(os.pidfd_open(job.program), "rb") as ending:
        job.kill()
        assert is_ready(ending)


def test_a_signal_to_the_parent_reaches_whoever_started_the_job(box, build):
    script = 'trap "echo told" USR1; exec 3<&0; "$@" <&3 & wait'
    shell = box.start("sh", "-c", script, "sh", CYGPROF, "run", build("listener.c"), preload=False)
    read_line(shell)
    shell.stdin.write(b"p")
    assert read_line(shell) == "told"


def test_orphans_are_not_adopted(start):
    job = start()
    job.stdin.write(b"o")
    assert int(read_line(job)) != job.pid


def test_a_reader_sees_the_program_close_its_output(start):
    job = start()
    job.stdin.write(b"c")
    assert read_line(job) == "" and job.poll() is None


def test_ignored_and_blocked_signals_and_closed_descriptors_are_inherited(box):
    start = ["sh", "-c", 'exec env --ignore-signal=CHLD,HUP --block-signal=USR2 "$@" <&- 2>&- 7</dev/null', "sh"]
    look = ["sh", "-c", "exec ls /proc/self/fd"], ["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"]
    for command in look:
        plain = box.run(*start, *command, preload=False)
        assert box.run(*start, CYGPROF, "run", *command, preload=False) == plain and plain.out
