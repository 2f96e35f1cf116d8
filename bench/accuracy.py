"""What the report says of a real kernel and a real clock. Only an idle machine can show that it is right."""
import subprocess
import tempfile
from pathlib import Path

from figures import Figure, Figures, detail
from measure import REPEATS, preloaded, recorded, report
from programs import HERE, HOOKS, compiled, workload

CAUSES = ("blocked", "page-faults", "cpu", "preempted")
MESA = {"LIBGL_ALWAYS_SOFTWARE": "1", "GALLIUM_DRIVER": "llvmpipe", "MESA_SHADER_CACHE_DISABLE": "true"}


def function(build: Path, dump: Path, name: str, field: str) -> float:
    return float(next(row[field] for row in report(build, dump) if row["name"] == name))


def names_cause(build: Path, cause: str) -> bool:
    with recorded(build, [workload(build, "stall"), cause]) as dump:
        call = report(build, dump, "slow_calls", "--view", "slow")[0]
    detail(call["summary"])
    return (call["function"], call["culprit"], call["cause"]) == ("handle", "culprit", cause)


def error_after_early_kill(build: Path) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        done = subprocess.run([workload(build, "stall"), "killed"], cwd=scratch, env=preloaded(build),
                              stdout=subprocess.PIPE)
        reported_ns = function(build, Path(scratch), "timed", "total_ns")
    inside_ns, around_ns = map(int, done.stdout.split())
    return max(inside_ns / reported_ns - 1, reported_ns / around_ns - 1, 0)


def names_bound(build: Path, scene: str) -> bool:
    example = compiled(build, "gcc", [HERE.parent / "examples" / "render.c"],
                       (*HOOKS, "-Wl,--no-as-needed", "-lEGL", "-lOpenGL"))
    with recorded(build, [example, scene], **MESA) as dump:
        (row,) = report(build, dump, "frames", "--view", "frames")
    return bool(row["bound"] == scene and (scene == "cpu" or row["gpu_zone"] == "lighting"))


def accuracy(build: Path) -> Figures:
    """Causes, samples and calibration, on the real kernel and clock."""
    yield Figure("causes named", sum(names_cause(build, cause) for cause in CAUSES), "", len(CAUSES), at_least=True)
    with recorded(build, [workload(build, "stall"), "crowded"]) as dump:
        yield Figure("p90 of an empty call amid preemption", function(build, dump, "tick", "p90_ns") / 1e3, " us", 500)
    with recorded(build, [workload(build, "stall"), "cpu"], CYGPROF_SAMPLE="250") as dump:
        sampled_ns = sum(row["cpu_ns"] for row in report(build, dump, "samples", "--view", "samples")
                         if row["function"] == "culprit")
        error = abs(sampled_ns / function(build, dump, "culprit", "total_ns") - 1)
    yield Figure("error of the sampled CPU time", 100 * error, "%", 10)
    errors = sorted(error_after_early_kill(build) for _ in range(REPEATS))
    yield Figure("median error of 100 us after an early kill", 100 * errors[REPEATS // 2], "%", 0.5)
    yield Figure("bounds of the example's scenes named", sum(names_bound(build, scene) for scene in ("cpu", "gpu")),
                 "", 2, at_least=True)
