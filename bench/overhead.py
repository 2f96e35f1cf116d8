"""cygprof's cost in CPU time, as ratios to references that are measured in the same run."""
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import geometric_mean

from figures import Figure, Figures, detail
from measure import BUDGET, Contender, Environment, calls, floor, least, preloaded, report
from programs import Command, true_calls, workload
from promises import all_timed, long_kept, nothing_recorded

UFTRACE = ("uftrace", "record", "--no-libcall", "--no-event", "--max-stack=65535")
CANNOT_START = "bench: a paused program must record calls after `cygprof ctl DUMP start`"


def exact(build: Path) -> Figures:
    """Every call timed, against two bare counter reads (the floor) and against uftrace."""
    over_floor, under_uftrace = [], []
    for name, rounds in {"tiny": 15, "js": 8, "json": 10, "image": 40}.items():
        command: Command = [workload(build, name), str(rounds)]
        t = least(build, cygprof=Contender(command, preloaded(build), all_timed(true_calls(build, command))),
                  floor=Contender(command, floor(build)),
                  uftrace=Contender([*UFTRACE, *command], {}))
        over_floor.append(t["cygprof"] / t["floor"])
        under_uftrace.append(t["uftrace"] / t["cygprof"])
        detail(f"{name:6} {over_floor[-1]:.2f}x the floor, {under_uftrace[-1]:.1f}x cheaper than uftrace")
    yield Figure("cost", geometric_mean(over_floor), "x the floor", 1.5)
    yield Figure("lead", geometric_mean(under_uftrace), "x cheaper than uftrace", 4, at_least=True)


def budget(build: Path) -> Figures:
    """With CYGPROF_OVERHEAD=3%, against the plain build."""
    env = preloaded(build, CYGPROF_OVERHEAD=BUDGET)
    wrapped, hooked = [], []
    for name, rounds in {"js": "250", "json": "1000", "image": "400"}.items():
        kept = long_kept(name, rounds)
        for compiler in ("gcc", "clang"):
            contenders = {"plain": Contender([workload(build, name, (), compiler), rounds], {}),
                          "wrapped": Contender([workload(build, name, (), compiler, wrapped=True), rounds], env, kept)}
            if compiler == "gcc":
                contenders["hooked"] = Contender([workload(build, name), rounds], env, kept)
            t = least(build, **contenders)
            wrapped.append(t["wrapped"] / t["plain"])
            line = f"{name:6} {compiler:6} cygprof cc {wrapped[-1]:.2f}x"
            if "hooked" in t:
                hooked.append(t["hooked"] / t["plain"])
                line += f", -finstrument-functions {hooked[-1]:.2f}x"
            detail(line)
    yield Figure("cygprof cc", geometric_mean(wrapped), "x the plain build", 1.08)
    yield Figure("-finstrument-functions", geometric_mean(hooked), "x the plain build", 2.1)


def can_start(build: Path, program: str | Path, env: Environment) -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        dump = Path(scratch) / "paused.dump"
        process = subprocess.Popen([program, "100000"], env={**os.environ, **env, "CYGPROF_OUTPUT": str(dump)})
        try:
            time.sleep(0.5)
            subprocess.run([build / "cygprof", "ctl", dump, "start"])
            time.sleep(0.5)
        finally:
            process.kill()
            process.wait()
        return calls(report(build, dump)) > 0


def off(build: Path) -> Figures:
    """Paused, against glibc's empty hooks."""
    env = preloaded(build, CYGPROF_START="off")
    if not can_start(build, workload(build, "tiny"), env):
        sys.exit(CANNOT_START)
    ratios = []
    for name, rounds in {"tiny": "100", "js": "30"}.items():
        command: Command = [workload(build, name), rounds]
        t = least(build, paused=Contender(command, env, nothing_recorded), empty=Contender(command, {}))
        ratios.append(t["paused"] / t["empty"])
    yield Figure("cost", geometric_mean(ratios), "x the empty hooks", 1.15)


def idle(build: Path) -> Figures:
    """Through cygprof cc gcc, with no library and paused, against the plain build."""
    env = preloaded(build, CYGPROF_START="off")
    for name, rounds in {"js": "100", "json": "400"}.items():
        wrapped: Command = [workload(build, name, (), wrapped=True), rounds]
        if not can_start(build, wrapped[0], env):
            sys.exit(CANNOT_START)
        t = least(build, plain=Contender([workload(build, name, ()), rounds], {}), alone=Contender(wrapped, {}),
                  paused=Contender(wrapped, env, nothing_recorded))
        yield Figure(f"{name} with no library", t["alone"] / t["plain"], "x the plain build", 1.06)
        yield Figure(f"{name} paused", t["paused"] / t["plain"], "x the plain build", 1.06)
