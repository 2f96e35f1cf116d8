"""Peak resident memory of the library and of the report."""
import tempfile
from pathlib import Path

from figures import MB, Figure, Figures
from measure import Contender, measure, preloaded, recorded
from programs import Command, workload

# Twice what each dump may take, since the library's share includes the mapped dump. The report gets twice as much.
TARGETS_MB = {"js": 32, "paths": 64}


def peak_mb(build: Path, command: Command) -> float:
    """Through GNU time, because a direct child's peak starts at this interpreter's own."""
    with tempfile.NamedTemporaryFile() as result:
        measure(build, Contender(["/usr/bin/time", "-f", "%M", "-o", result.name, *command], {}))
        return int(result.read()) * 1024 / MB


def memory(build: Path) -> Figures:
    """What the library adds to a program's peak memory, and the default report's peak."""
    preload = ["env", *(f"{name}={value}" for name, value in preloaded(build).items())]
    for name, target in TARGETS_MB.items():
        command: Command = [workload(build, name), "20"]
        added = peak_mb(build, [*preload, *command]) - peak_mb(build, command)
        yield Figure(f"{name}, added by the library", added, " MB", target)
        with recorded(build, command) as dump:
            yield Figure(f"{name}, the report", peak_mb(build, [build / "cygprof-report", dump]), " MB", 2 * target)
