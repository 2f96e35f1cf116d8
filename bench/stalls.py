"""Whether the library adds a tail of its own to a server's requests, as the server itself measures them.

Each of the SITUATIONS is a benchmark, which can be run alone. Each figure is the better of ROUNDS runs, and the
worst request is printed too. A request never blocks by itself, so one that sleeps has waited for the library. The
thread that unloads the plug-in, or writes the snapshots, serves no requests. The build's folder must be on a disk
for `stalls-writeback` to show anything.
"""
import itertools
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from figures import MB, Figure, Figures, detail
from measure import Environment, preloaded, report
from programs import HERE, HOOKS, Command, compiled

SERVER = HERE / "workloads" / "server"
ROUNDS = 2
MEASURED_MS = 1500
REST_SECONDS = 0.25
TIMEOUT_SECONDS = 120
DUMP = "run.dump"
SNAPSHOT = "snapshot.dump"

Measured = dict[str, float]


class Situation(NamedTuple):
    about: str
    options: str  # of workloads/server/main.c
    env: Environment = {}
    functions: int = 0  # more of them, which no request calls
    # Given the build and the turn's number: a command to run on the dump four times a second.
    disturbance: Callable[[Path, int], Command] | None = None


def set_skip(build: Path, turn: int) -> Command:
    return [build / "cygprof", "ctl", DUMP, "set", f"CYGPROF_SKIP=std::*,*_log_*,generated_*{turn}777"]


def write_back(_build: Path, _turn: int) -> Command:
    return ["sync", DUMP]


# Where the trouble comes only a few times a second, requests are so few that those which meet it are over 0.1%.
SITUATIONS = {
    "new": Situation("200 new threads, 2,000 paths", "-t 200 -p 2000 -i 10000"),
    "paths": Situation("One warm thread, 20,000 paths", "-t 1 -p 20000 -i 50 -w 1000"),
    "budget": Situation("32 threads under a 3% budget", "-t 32 -p 5000 -i 2000 -w 1000", {"CYGPROF_OVERHEAD": "3%"}),
    "fibers": Situation("4 threads that switch fibers", "-t 4 -p 200 -i 50 -w 500 -f"),
    "unload": Situation("A plug-in unloaded four times a second", "-t 8 -p 2000 -i 1000 -w 500 -u {plugin}"),
    "snapshot": Situation("Snapshots of a dump of about 100 MB",
                          f"-t 4 -p 200 -i 2000 -w 500 -b 19 -s {SNAPSHOT}"),
    "skip": Situation("`ctl set CYGPROF_SKIP` with 200,000 functions", "-t 2 -p 200 -i 2000 -w 500 -b 1",
                      functions=200000, disturbance=set_skip),
    "writeback": Situation("The dump is written back by sync", "-t 2 -p 2000 -i 1000 -w 500", disturbance=write_back),
}


def server(build: Path, situation: Situation, hooked: bool) -> Command:
    sources = [SERVER / name for name in ("main.c", "requests.c", "stopwatch.c")]
    hooks = (*HOOKS, "-DHOOKED") if hooked else ()
    flags = ["-pthread", *hooks]
    if situation.functions:
        sources.append(SERVER / "functions.S")
        flags.append(f"-DFUNCTIONS={situation.functions}")
    plugin = compiled(build, "gcc", [SERVER / "plugin.c"], ("-shared", "-fPIC", *hooks))
    options = [word.format(plugin=plugin) for word in situation.options.split()]
    return [compiled(build, "gcc", sources, flags), "-m", str(MEASURED_MS), *options]


def disturb(build: Path, disturbance: Callable[[Path, int], Command], folder: Path) -> None:
    """The last turn leaves the server time to meet it."""
    end = time.monotonic() + MEASURED_MS / 1000 - REST_SECONDS
    for turn in itertools.takewhile(lambda _: time.monotonic() < end, itertools.count()):
        subprocess.run(disturbance(build, turn), cwd=folder, stdout=subprocess.DEVNULL, check=True,
                       timeout=TIMEOUT_SECONDS)
        time.sleep(REST_SECONDS)


def check_recording(build: Path, situation: Situation, folder: Path, requests: float) -> None:
    """A library that did not do its job would stall nobody."""
    found = report(build, folder / DUMP)
    # A budget may retire any function.
    least_calls = 1 if "CYGPROF_OVERHEAD" in situation.env else requests
    if not any(function["name"] == "request" and function["calls"] >= least_calls for function in found):
        sys.exit("bench: the server does not count: its requests must be recorded")
    if len(found) < situation.functions or situation.functions and not any(row["retired"] for row in found):
        sys.exit("bench: the server does not count: all its functions must be recorded, and some retired")
    if SNAPSHOT in situation.options and not (folder / SNAPSHOT).exists():
        sys.exit("bench: the server does not count: it must have written a snapshot")


def serve(build: Path, situation: Situation, hooked: bool) -> Measured:
    """One run. Its folder is in the build's, because /tmp may be a tmpfs, which is never written back."""
    command = server(build, situation, hooked)
    env = preloaded(build, CYGPROF_OUTPUT=DUMP, **situation.env) if hooked else {}
    with tempfile.TemporaryDirectory(dir=build / "bench") as scratch:
        folder = Path(scratch)
        with subprocess.Popen(command, cwd=folder, env={**os.environ, **env}, stdout=subprocess.PIPE) as process:
            watchdog = threading.Timer(TIMEOUT_SECONDS, process.kill)
            watchdog.start()
            try:
                assert process.stdout
                if process.stdout.readline() and hooked and situation.disturbance:
                    disturb(build, situation.disturbance, folder)
                output = process.stdout.read()
                if process.wait():
                    sys.exit(f"bench: the server ended with status {process.returncode}")
            finally:
                watchdog.cancel()
                process.kill()
        measured: Measured = json.loads(output)
        if hooked:
            check_recording(build, situation, folder, measured["requests"])
            measured["dump_mb"] = (folder / DUMP).stat().st_size / MB
    return {**measured, "tail_us": measured["p999_us"] - measured["p50_us"]}


def describe(side: str, measured: Measured) -> None:
    detail(f"{side}: {measured['requests']:,.0f} requests, {measured['slept_percent']:.2f}% slept; CPU p50 "
           f"{measured['p50_us']:.0f} us, p99.9 {measured['p999_us']:,.0f}, worst {measured['worst_cpu_us']:,.0f}; "
           f"the worst took {measured['worst_wall_us']:,.0f} us"
           + (f"; a dump of {measured['dump_mb']:.0f} MB" if "dump_mb" in measured else ""))


def benchmark(situation: Situation) -> Callable[[Path], Figures]:
    def figures(build: Path) -> Figures:
        rounds = [[serve(build, situation, hooked) for hooked in (False, True)] for _ in range(ROUNDS)]
        plain, ours = ({key: min(run[key] for run in runs) for key in runs[0]} for runs in zip(*rounds))
        describe("plain", plain)
        describe("cygprof", ours)
        yield Figure("requests that slept", ours["slept_percent"], "%", 0.1)
        yield Figure("CPU added to the p99.9 beyond the p50", ours["tail_us"] - plain["tail_us"], " us", 100)
    figures.__doc__ = f"{situation.about}."
    return figures


BENCHMARKS = {f"stalls-{name}": benchmark(situation) for name, situation in SITUATIONS.items()}
