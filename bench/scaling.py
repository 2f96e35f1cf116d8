"""How cygprof holds up under more threads, more calls and more call paths."""
import itertools
import time
from collections import Counter
from pathlib import Path
from typing import Any

from figures import MB, Figure, Figures, detail
from measure import REPEATS, Contender, calls, floor, least, measure, preloaded, recorded, report
from programs import Command, true_calls, workload
from promises import all_timed

DISTRIBUTION = ("min_ns", "p50_ns", "p90_ns", "p99_ns", "p999_ns", "max_ns")


def threads(build: Path) -> Figures:
    """The cost of a call with two busy threads, against one."""
    one: Command = [workload(build, "threads"), "1", "40"]
    two: Command = [workload(build, "threads"), "2", "40"]
    count = true_calls(build, one)
    t = least(build, one=Contender(one, preloaded(build), all_timed(count)), floor_one=Contender(one, floor(build)),
              two=Contender(two, preloaded(build), all_timed(2 * count)), floor_two=Contender(two, floor(build)))
    ns = {name: seconds * 1e9 / count for name, seconds in t.items()}
    detail(f"one thread: {ns['one']:.1f} ns a call, the floor {ns['floor_one']:.1f}")
    detail(f"two threads: {ns['two'] / 2:.1f} ns a call, the floor {ns['floor_two'] / 2:.1f}")
    # Two threads on one physical core slow the floor too. The target is 1, plus the noise of four measurements.
    yield Figure("two threads", (t["two"] / t["floor_two"]) / (t["one"] / t["floor_one"]), "x one", 1.05)


def report_seconds(build: Path, dump: Path) -> float:
    """Wall time of the default text report."""
    start = time.perf_counter()
    measure(build, Contender([build / "cygprof-report", dump], {}))
    return time.perf_counter() - start


def duktape(build: Path) -> Figures:
    """The dump's size and the report's time for 25 million calls, and for ten times as many."""
    program = workload(build, "js")
    calls_per_round = true_calls(build, [program, "10"]) / 10
    sizes = []
    for wanted in (25e6, 250e6):
        with recorded(build, [program, str(round(wanted / calls_per_round))]) as dump:
            run = f"{calls(report(build, dump)) / 1e6:.0f} million calls"
            sizes.append(dump.stat().st_size)
            yield Figure(f"{run}, dump", sizes[-1] / MB, " MB", 16)
            yield Figure(f"{run}, report", min(report_seconds(build, dump) for _ in range(REPEATS)), " s", 0.3)
    # A longer run reaches more paths.
    yield Figure("ten times the calls", sizes[1] / sizes[0], "x the dump", 1.5)


def true_edges(rounds: int) -> Counter[tuple[str, str]]:
    """The calls along each edge of workloads/paths.c, from its own random numbers."""
    layers = "abcdef"
    routes: Counter[int] = Counter()
    state = 1
    for _ in range(rounds * 100000):
        state = (state * 6364136223846793005 + 1442695040888963407) % 2**64
        routes[(state >> 40) % 8**len(layers)] += 1
    edges: Counter[tuple[str, str]] = Counter()
    for route, count in routes.items():
        names = [f"{layer}{route // 8**depth % 8}" for depth, layer in enumerate(layers)]
        for edge in itertools.pairwise(["main", *names]):
            edges[edge] += count
    return edges


def has_percentiles(edge: dict[str, Any]) -> bool:
    values = [edge[field] for field in DISTRIBUTION]
    return None not in values and values == sorted(values) and edge["p50_ns"] > 0


def paths(build: Path) -> Figures:
    """300,000 call paths, far past the tree's cap."""
    rounds = 12
    command: Command = [workload(build, "paths"), str(rounds)]
    t = least(build, cygprof=Contender(command, preloaded(build), all_timed(true_calls(build, command))),
              floor=Contender(command, floor(build)))
    yield Figure("cost", t["cygprof"] / t["floor"], "x the floor", 3)
    with recorded(build, command) as dump:
        yield Figure("dump", dump.stat().st_size / MB, " MB", 32)
        found = {(edge["parent"], edge["function"]): edge for edge in report(build, dump, "edges")}
    expected = true_edges(rounds)
    exact = sum(edge in found and found[edge]["calls"] == count for edge, count in expected.items())
    timed = sum(edge in found and has_percentiles(found[edge]) for edge in expected)
    yield Figure("exact counts", exact, " edges", len(expected), at_least=True)
    yield Figure("percentiles", timed, " edges", len(expected), at_least=True)
