"""What a long trace costs the report."""
from pathlib import Path

from figures import MB, Figure, Figures, detail
from measure import Contender, calls, measure, recorded, report
from memory import peak_mb
from programs import Command, workload


def trace(build: Path) -> Figures:
    """A trace of ten million calls: its export, and the default report, which must not read it."""
    with recorded(build, [workload(build, "paths"), "17"], CYGPROF_TRACE="all") as dump:
        count = calls(report(build, dump))
        detail(f"{count / 1e6:.1f} million calls in {dump.stat().st_size / MB:.0f} MB")
        summary: Command = [build / "cygprof-report", dump]
        export: Command = [*summary, "--format", "chrome", "-o", "/dev/null"]
        yield Figure("the default report", peak_mb(build, summary), " MB", 128)
        yield Figure("the export", peak_mb(build, export), " MB", 128)
        yield Figure("the export", measure(build, Contender(export, {}))[0] * 1e9 / count, " ns a call", 1000)
