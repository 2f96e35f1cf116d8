"""Whether what cygprof reports under a budget is true of the program without it."""
import itertools
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from figures import Figure, Figures, detail
from measure import BUDGET, REPEATS, Contender, Rows, measure, preloaded, recorded, report, whole_report
from programs import Command, workload

COMPILERS = ("gcc", "clang")
# Some seconds each, so that chance hides little of what two profiles have in common.
ROUNDS = {"js": 1500, "json": 6000, "image": 1500}
SAMPLE_NS = 1000000
MOST_CALLED = 10


class Place(NamedTuple):
    function: str
    file: str


def edges(build: Path, command: Command, budget: str) -> Rows:
    with recorded(build, command, CYGPROF_OVERHEAD=budget) as dump:
        return report(build, dump, "edges")


def median_error(build: Path, compiler: str, function: str, rounds: int) -> float:
    """In percent. Each side is the least of its interleaved runs."""
    plain, wrapped = (workload(build, "stopwatch", (), compiler, is_wrapped) for is_wrapped in (False, True))
    own, reported = [], []
    for _ in range(REPEATS):
        own.append(int(measure(build, Contender([plain, function, str(rounds)], {}))[1]))
        (edge,) = (edge for edge in edges(build, [wrapped, function, str(rounds)], BUDGET)
                   if (edge["parent"], edge["function"]) == ("main", function))
        if edge["calls"] != rounds:
            sys.exit(f"bench: {function} does not count: every call of it must be timed")
        reported.append(int(edge["p50_ns"]))
    detail(f"{function:9} {compiler:6} reported {min(reported) / 1e3:.1f} us, plain {min(own) / 1e3:.1f} us")
    return abs(min(reported) / min(own) - 1) * 100


def medians(build: Path) -> Figures:
    """With CYGPROF_OVERHEAD=3% through cygprof cc, against the plain build's own stopwatch."""
    for function, rounds in {"use_map": 4000, "use_regex": 2000}.items():
        for compiler in COMPILERS:
            error = median_error(build, compiler, function, rounds)
            yield Figure(f"{function} by {compiler}, the median's error", error, "%", 10)


def bare(name: str) -> str:
    """Without what perf and cygprof spell differently: template arguments, parameters, types and gcc's suffixes."""
    while (shorter := re.sub(r"<[^<>]*>|\([^()]*\)|\[abi:\w+\]", "", name)) != name:
        name = shorter
    return name.split(".")[0].strip().removesuffix(" const").rpartition(" ")[2]


def perf_samples(command: Command, *options: str) -> list[list[Place]]:
    """Each sample's stack, from the innermost function out."""
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run(["perf", "record", "--quiet", "--no-buildid-cache", "-e", "cpu-clock:u", "-c", str(SAMPLE_NS),
                        *options, "--", *command], cwd=scratch, stdout=subprocess.DEVNULL, check=True)
        script = subprocess.run(["perf", "script", "-i", "perf.data", "--no-inline", "-F", "ip,sym,dso"], cwd=scratch,
                                stdout=subprocess.PIPE, text=True, check=True).stdout
    return [[Place(*found) for found in re.findall(r"^\s*\w+ (.*) \((.*)\)$", sample, re.M)]
            for sample in script.split("\n\n" if options else "\n") if sample.strip()]


def perf_self_times(command: Command) -> Counter[str]:
    """cygprof gives a library's time to its caller, so this does too."""
    weights: Counter[str] = Counter()
    for stack in perf_samples(command, "--call-graph", "dwarf,2048"):
        own = [place.function for place in stack if place.file == str(command[0]) and "@plt" not in place.function]
        weights.update(map(bare, own[:1]))
    return weights


def functions(build: Path, command: Command, budget: str) -> Rows:
    with recorded(build, command, CYGPROF_OVERHEAD=budget) as dump:
        return report(build, dump)


def summed(found: Rows, field: str, name_of: Callable[[str], str] = str) -> Counter[str]:
    """A figure that the report lacks counts as 0."""
    sums: Counter[str] = Counter()
    for function in found:
        sums[name_of(function["name"])] += function.get(field) or 0
    return sums


def in_common(a: Counter[str], b: Counter[str]) -> float:
    """In percent: for each function the lesser of its two shares, added up."""
    return 100 * sum(min(a[name] / a.total(), b[name] / b.total()) for name in +a & +b)


def truth(build: Path) -> Figures:
    """Self times with CYGPROF_OVERHEAD=3% through cygprof cc, against perf's of the plain build."""
    shares = []
    for (name, rounds), compiler in itertools.product(ROUNDS.items(), COMPILERS):
        truly = perf_self_times([workload(build, name, (), compiler), str(rounds)])
        found = functions(build, [workload(build, name, (), compiler, wrapped=True), str(rounds)], BUDGET)
        shares.append(in_common(truly, summed(found, "self_ns", bare)))
        detail(f"{name:6} {compiler:6} {shares[-1]:.0f}% in common")
    yield Figure("in common with perf", mean(shares), "%", 85, at_least=True)
    yield Figure("at worst", min(shares), "%", 75, at_least=True)


def count_every_call(build: Path, command: Command) -> tuple[Counter[str], float, float]:
    """Each function's calls; and the hooks' share of that run in percent, by the report and by perf."""
    with tempfile.TemporaryDirectory() as dumps:
        variables = [f"{name}={value}" for name, value in preloaded(build, CYGPROF_OUTPUT=f"{dumps}/").items()]
        samples = perf_samples(["env", *variables, *command])
        found = whole_report(build, Path(dumps))
    in_library = sum(place.file.endswith("/libcygprof.so") for stack in samples for place in stack)
    reported = (found["run"]["overhead_ns"] or 0) / SAMPLE_NS
    return summed(found["functions"], "calls"), 100 * reported / len(samples), 100 * in_library / len(samples)


def estimates(build: Path) -> Figures:
    """Estimated counts under CYGPROF_OVERHEAD=3% against true ones, and the hooks' reported share against perf."""
    count_errors, share_errors = [], []
    for (name, rounds), compiler in itertools.product(ROUNDS.items(), COMPILERS):
        # Timing every call makes a run many times longer.
        command: Command = [workload(build, name, (), compiler, wrapped=True), str(rounds // 3)]
        truly, reported, seen = count_every_call(build, command)
        estimated = summed(functions(build, command, BUDGET), "estimated_calls")
        error, worst = max((100 * abs(estimated[function] / count - 1), function)
                           for function, count in truly.most_common(MOST_CALLED))
        count_errors.append(error)
        share_errors.append(abs(reported - seen))
        detail(f"{name:6} {compiler:6} counts within {error:.0f}% ({bare(worst)}); with every call timed the hooks "
               f"took {seen:.0f}%, and the report says {reported:.0f}%")
    yield Figure(f"worst error in the counts of the {MOST_CALLED} most called", max(count_errors), "%", 25)
    yield Figure("worst error in the hooks' share", max(share_errors), " points", 10)
