"""How cygprof merge holds up under many dumps.

The dumps take 2 GB of disk while it runs.
"""
import shutil
import tempfile
import time
from pathlib import Path

from figures import MB, Figure, Figures, detail
from measure import Contender, calls, measure, preloaded, report
from memory import peak_mb
from programs import Command, true_calls, workload

DUMPS, RUNS = 1000, 20


def merge(build: Path) -> Figures:
    """Merging 1,000 dumps of a C++ program with 2,600 call paths, and reading the result without the program."""
    with tempfile.TemporaryDirectory() as scratch:
        folder, merged = Path(scratch) / "dumps", Path(scratch) / "merged.dump"
        folder.mkdir()
        program = Path(shutil.copy(workload(build, "json"), scratch))
        command: Command = [program, "1"]
        expected = DUMPS * true_calls(build, command)
        dumps = [folder / f"{number}.dump" for number in range(DUMPS)]
        for dump in dumps[:RUNS]:
            measure(build, Contender(command, preloaded(build, CYGPROF_OUTPUT=str(dump))))
        # The functions of a library with no debugging information have no line to lose.
        expected_placed = DUMPS * calls([function for function in report(build, dumps[0]) if function["line"]])
        for number in range(RUNS, DUMPS):
            shutil.copy(dumps[number % RUNS], dumps[number])
        merging: Command = [build / "cygprof", "merge", "-o", merged]
        fewer_mb = peak_mb(build, [*merging, *dumps[:DUMPS // 3]])
        start = time.perf_counter()
        all_mb = peak_mb(build, [*merging, folder])
        yield Figure(f"{DUMPS} dumps", time.perf_counter() - start, " s", 10)
        yield Figure(f"{all_mb:.0f} MB of memory", all_mb / fewer_mb, "x that for a third of them", 1.2)
        detail(f"{sum(dump.stat().st_size for dump in dumps) / MB:.0f} MB became {merged.stat().st_size / MB:.2f} MB")
        program.unlink()
        shutil.rmtree(folder)
        found = report(build, merged)
        placed = [function for function in found if function["line"]]
        yield Figure("calls that are lost", abs(expected - calls(found)), "", 0)
        yield Figure("calls that lose their source line", abs(expected_placed - calls(placed)), "", 0)
