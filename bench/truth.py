"""Whether what cygprof reports under a budget is true of the program without it."""
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from figures import Figure, Figures, detail
from measure import REPEATS, Contender, Rows, measure, recorded, report
from programs import Command, workload

BUDGET = "3%"
HOTTEST = 10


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


def bare(name: str) -> str:
    """Without what perf and cygprof spell differently: template arguments, parameters and gcc's suffixes."""
    while (shorter := re.sub(r"<[^<>]*>|\([^()]*\)|\[abi:\w+\]", "", name)) != name:
        name = shorter
    return name.split(".")[0].strip()


def perf_samples(command: Command) -> Counter[str]:
    """In the program's own code, since cygprof gives a library's time to its caller."""
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run(["perf", "record", "--quiet", "--no-buildid-cache", "-e", "cpu-clock:u", *command],
                       cwd=scratch, stdout=subprocess.DEVNULL, check=True)
        script = subprocess.run(["perf", "script", "-F", "ip,sym,dso"], cwd=scratch, stdout=subprocess.PIPE,
                                text=True, check=True).stdout
    return Counter(map(bare, re.findall(rf"^ *\w+ (.*) \({re.escape(str(command[0]))}\)$", script, re.M)))


def hottest(weights: Counter[str]) -> set[str]:
    return {name for name, _ in weights.most_common(HOTTEST)}


def self_times(build: Path, command: Command, budget: str) -> Counter[str]:
    self_ns: Counter[str] = Counter()
    for edge in edges(build, command, budget):
        self_ns[bare(edge["function"])] += edge["self_ns"]
    return self_ns


def show_overlap(build: Path, compiler: str, name: str, rounds: str) -> None:
    """A retired function's time is its caller's, so the figure without a budget is shown too."""
    truly = hottest(perf_samples([workload(build, name, (), compiler), rounds]))
    command: Command = [workload(build, name, (), compiler, wrapped=True), rounds]
    shared = [len(truly & hottest(self_times(build, command, budget))) for budget in (BUDGET, "off")]
    detail(f"{name:6} {compiler:6} {shared[0]} of the {HOTTEST} hottest are perf's; {shared[1]} with every call timed")


def truth(build: Path) -> Figures:
    """With CYGPROF_OVERHEAD=3% through cygprof cc, against the plain build's own stopwatch and against perf."""
    for function, rounds in {"use_map": 4000, "use_regex": 2000}.items():
        for compiler in ("gcc", "clang"):
            error = median_error(build, compiler, function, rounds)
            yield Figure(f"{function} by {compiler}, the median's error", error, "%", 10)
    for name, load in {"js": "250", "json": "1000", "image": "400"}.items():
        for compiler in ("gcc", "clang"):
            show_overlap(build, compiler, name, load)
