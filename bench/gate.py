"""Whether cygprof diff tells a real slowdown from this machine's noise."""
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from figures import Figure, Figures, detail
from measure import Contender, measure, preloaded
from programs import DUKTAPE, HERE, compiled

RUNS = 5
TRIALS = 5
SHAPES = {"a few functions": ("native", "off"), "in Duktape": ("script", "off"),
          "in Duktape, under a 3% budget": ("script", "3%")}


def blamed(build: Path, old: Path, new: Path, shape: str, by_turns: bool) -> str | None:
    """The first function named, if the gate fails."""
    argument, budget = SHAPES[shape]
    sides = [("old", old), ("new", new)]
    with tempfile.TemporaryDirectory() as scratch:
        for side, program in sides * RUNS if by_turns else sorted(sides * RUNS):
            Path(scratch, side).mkdir(exist_ok=True)
            env = preloaded(build, CYGPROF_OUTPUT=f"{scratch}/{side}/%p.dump", CYGPROF_OVERHEAD=budget,
                            CYGPROF_KEEP="checksum")
            measure(build, Contender([program, argument], env))
        done = subprocess.run([build / "cygprof", "diff", "--fail-over", "10%", "--format", "json", "old", "new"],
                              cwd=scratch, stdout=subprocess.PIPE)
    if done.returncode not in (0, 1):
        sys.exit(f"bench: cygprof diff ended with status {done.returncode}")
    return str(json.loads(done.stdout)["functions"][0]["name"]) if done.returncode else None


def gate(build: Path) -> Figures:
    """cygprof diff --fail-over 10% with five runs a side, on a function made 25% slower and on unchanged code."""
    sources = [HERE / "workloads" / "gate.c", DUKTAPE / "duktape.c"]
    usual, slower = (compiled(build, "gcc", sources, [f"-DEFFORT={effort}"], wrapped=True) for effort in (100, 125))

    def right(shape: str, by_turns: bool) -> list[int]:
        return [sum(blamed(build, usual, new, shape, by_turns) == cause for _ in range(TRIALS))
                for new, cause in ((slower, "checksum"), (usual, None))]

    for shape in SHAPES:
        named, passed = right(shape, by_turns=True)
        yield Figure(f"{shape}, the slower function fails and is named", named, f" of {TRIALS}", TRIALS, True)
        yield Figure(f"{shape}, unchanged code passes", passed, f" of {TRIALS}", TRIALS, True)
        named, passed = right(shape, by_turns=False)
        detail(f"one side after the other, not by turns: {named} named, {passed} passed")
