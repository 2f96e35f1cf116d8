"""Runs programs, times them, and reads what they recorded.

A cost is a ratio of CPU times, each the least of REPEATS interleaved runs unless its benchmark says otherwise. The
floor is a pair of hooks that only read the counter. A run counts only if the program's output is right, and its
report holds what the mode promises: see promises.py.
"""
import contextlib
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from programs import Command, hooks

REPEATS = 7
BUDGET = "3%"

Environment = Mapping[str, str]
Rows = list[dict[str, Any]]
# Given a report's functions and the run's CPU seconds: whether the run did its job. Its docstring says what that is.
Promise = Callable[[Rows, float], bool]


class Contender(NamedTuple):
    command: Command
    env: Environment
    promise: Promise | None = None


def preloaded(build: Path, **variables: str) -> Environment:
    return {"LD_PRELOAD": str(build / "libcygprof.so"), **variables}


def floor(build: Path) -> Environment:
    return {"LD_PRELOAD": str(hooks(build, "floor"))}


def whole_report(build: Path, dumps: Path, *options: str) -> dict[str, Any]:
    done = subprocess.run([build / "cygprof-report", "--format", "json", *options, dumps], stdout=subprocess.PIPE)
    if done.returncode:
        sys.exit(f"bench: cygprof-report ended with status {done.returncode}")
    whole: dict[str, Any] = json.loads(done.stdout)
    return whole


def report(build: Path, dumps: Path, rows: str = "functions", *options: str) -> Rows:
    found: Rows = whole_report(build, dumps, *options)[rows]
    return found


def calls(found: Rows) -> int:
    return sum(function["calls"] for function in found)


def measure(build: Path, contender: Contender) -> tuple[float, bytes]:
    """CPU seconds (user + system, children included) and stdout of one run. What it writes is deleted."""
    command, env, promise = contender
    with tempfile.TemporaryDirectory() as scratch:
        process = subprocess.Popen(command, cwd=scratch, env={**os.environ, **env}, stdout=subprocess.PIPE)
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = usage.ru_utime + usage.ru_stime
        if status:
            sys.exit(f"bench: {command[0]} ended with status {status}")
        if promise and not promise(report(build, Path(scratch)), seconds):
            sys.exit(f"bench: {Path(command[0]).name} does not count: {promise.__doc__}")
    return seconds, output


def least(build: Path, **contenders: Contender) -> dict[str, float]:
    """Each contender's least CPU time over interleaved runs, which must all print the same."""
    rounds = [{name: measure(build, how) for name, how in contenders.items()} for _ in range(REPEATS)]
    if len({output for runs in rounds for _, output in runs.values()}) > 1:
        sys.exit(f"bench: the program's output differs among {', '.join(contenders)}")
    return {name: min(runs[name][0] for runs in rounds) for name in contenders}


@contextlib.contextmanager
def recorded(build: Path, command: Command, **variables: str) -> Iterator[Path]:
    """The dump of one run, for as long as the context lasts."""
    with tempfile.TemporaryDirectory() as scratch:
        dump = Path(scratch) / "run.dump"
        measure(build, Contender(command, preloaded(build, CYGPROF_OUTPUT=str(dump), **variables)))
        yield dump
