"""What a budget costs a server's requests, however they are spread, as the server itself measures them.

The figure is a request's mean CPU time after 3 s of warm-up. Each side is the least of ROUNDS interleaved runs.
"""
import json
import tempfile
from pathlib import Path

from figures import Figure, Figures, detail
from measure import BUDGET, Contender, calls, measure, preloaded, report
from programs import compiled
from stalls import SERVER

ROUNDS = 2
# A request makes 4,000 tiny calls, along 8 of 5,000 paths. The rest are options of workloads/server/main.c.
FLAGS = ("-pthread", "-DLEAF_CALLS=500")
COMMON = "-p 5000 -w 3000 -m 2000"
SPREADS = {"32 busy threads": "-t 32 -i 500", "32 processes": "-P 32 -t 1 -i 3000",
           "one thread, mostly idle": "-t 1 -i 2000"}


def serve(build: Path, options: str, wrapped: bool) -> tuple[float, bool]:
    """The mean CPU time of a request after the warm-up, and whether the report has all of those, timed."""
    sources = [SERVER / name for name in ("main.c", "requests.c", "stopwatch.c")]
    program = compiled(build, "gcc", sources, FLAGS, wrapped)
    with tempfile.TemporaryDirectory() as dumps:
        env = preloaded(build, CYGPROF_OVERHEAD=BUDGET, CYGPROF_OUTPUT=f"{dumps}/") if wrapped else {}
        _, output = measure(build, Contender([program, *COMMON.split(), *options.split()], env))
        found = [function for function in report(build, Path(dumps)) if function["name"] == "request"] if env else []
    processes = [json.loads(line) for line in output.splitlines() if line.startswith(b"{")]
    requests = sum(process["requests"] for process in processes)
    is_timed = calls(found) >= requests and not any(function["retired"] for function in found)
    return sum(process["mean_us"] * process["requests"] for process in processes) / requests, is_timed


def servers(build: Path) -> Figures:
    """A request's CPU time with CYGPROF_OVERHEAD=3% through cygprof cc, against the plain build."""
    untimed = 0
    for name, options in SPREADS.items():
        plain, ours = zip(*([serve(build, options, wrapped) for wrapped in (False, True)] for _ in range(ROUNDS)))
        plain_us, our_us = (min(mean_us for mean_us, _ in runs) for runs in (plain, ours))
        untimed += sum(not is_timed for _, is_timed in ours)
        detail(f"{name}: plain {plain_us:.1f} us, cygprof {our_us:.1f} us")
        yield Figure(name, our_us / plain_us, "x the plain build", 1.08)
    yield Figure("runs in which requests went untimed", untimed, "", 0)
