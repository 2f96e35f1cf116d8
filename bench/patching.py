"""What it costs to time a program that was not rebuilt."""
import itertools
import re
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import geometric_mean, mean

from figures import Figure, Figures, detail
from measure import BUDGET, Contender, Environment, calls, least, preloaded, recorded, report
from overhead import UFTRACE
from programs import Command, workload
from promises import all_timed, long_kept
from truth import COMPILERS, ROUNDS, bare, in_common, perf_self_times, summed

PLANNED_FUNCTIONS = 20000


def patching(build: Path) -> dict[str, str]:
    return {"CYGPROF_PATCH": "*", "XDG_CACHE_HOME": str(build.resolve() / "bench")}


def counted(build: Path, command: Command, variables: Environment) -> int:
    with recorded(build, command, **variables) as dump:
        return calls(report(build, dump))


def patched(build: Path) -> Figures:
    """What timing adds to a call of a patched plain build, against cygprof cc gcc and against uftrace -P."""
    ratios = []
    for name, rounds in {"js": "20", "json": "100", "image": "40"}.items():
        plain: Command = [workload(build, name, ()), rounds]
        wrapped: Command = [workload(build, name, (), wrapped=True), rounds]
        count = {"patched": counted(build, plain, patching(build)), "wrapped": counted(build, wrapped, {})}
        contenders = {"plain": Contender(plain, {}),
                      "patched": Contender(plain, preloaded(build, **patching(build)), all_timed(count["patched"])),
                      "wrapped": Contender(wrapped, preloaded(build), all_timed(count["wrapped"]))}
        traced: Command = [*UFTRACE, "-P", ".", *plain]
        with tempfile.TemporaryDirectory() as scratch:
            if subprocess.run(traced, cwd=scratch, capture_output=True).returncode:
                detail(f"{name:6} fails under uftrace -P")
            else:
                contenders["uftrace"], count["uftrace"] = Contender(traced, {}), count["patched"]
        t = least(build, **contenders)
        ns = {way: (t[way] - t["plain"]) * 1e9 / count[way] for way in count}
        detail(f"{name:6} " + ", ".join(f"{way} {ns[way]:.1f} ns" for way in ns))
        ratios.append(ns["patched"] / ns["wrapped"])
    yield Figure("a patched call", geometric_mean(ratios), "x one through cygprof cc gcc", 1.1)


def budget(build: Path) -> Figures:
    """Plain builds with CYGPROF_PATCH=* and CYGPROF_OVERHEAD=3%, against themselves and against perf."""
    variables = {**patching(build), "CYGPROF_OVERHEAD": BUDGET}
    costs, shares = [], []
    for (name, rounds), compiler in itertools.product(ROUNDS.items(), COMPILERS):
        command: Command = [workload(build, name, (), compiler), str(rounds)]
        with recorded(build, command, **variables) as dump:
            shares.append(in_common(perf_self_times(command), summed(report(build, dump), "self_ns", bare)))
        t = least(build, plain=Contender(command, {}),
                  patched=Contender(command, preloaded(build, **variables), long_kept(name, str(rounds))))
        costs.append(t["patched"] / t["plain"])
        detail(f"{name:6} {compiler:6} {costs[-1]:.2f}x, {shares[-1]:.0f}% in common with perf")
    yield Figure("cost", geometric_mean(costs), "x the plain build", 1.08)
    yield Figure("in common with perf", mean(shares), "%", 85, at_least=True)
    yield Figure("at worst", min(shares), "%", 75, at_least=True)


def planning(build: Path) -> Figures:
    """The time to plan every function of the largest library that clang needs."""
    needed = re.findall(r"=> (/\S+)", subprocess.check_output("ldd $(command -v clang)", shell=True, text=True))
    library = max(map(Path, needed), key=lambda path: path.stat().st_size)
    start = time.monotonic()
    listing = subprocess.check_output([build / "cygprof", "list", "--patch", "*", library], text=True)
    seconds, functions = time.monotonic() - start, listing.count("\n  ")
    detail(f"{listing.splitlines()[0]}, in {seconds:.1f} s")
    yield Figure(f"{PLANNED_FUNCTIONS:,} functions", seconds * PLANNED_FUNCTIONS / functions, " s", 2)
