"""Builds programs that use cygprof.h, which need no hooks, and reads their zones."""
import collections
import functools

import pytest

from harness import ROOT, WRAPPER, shell

INCLUDE = f'-I"{ROOT / "include"}"'
STRICT = "-Wall -Wextra -Wpedantic -Wshadow -Werror"

HOOKS = {"plain": "{}", "hooks": "{} -finstrument-functions", "cc": f"{WRAPPER} {{}}"}
EXTRAS = {"lto": "-flto", "gc": "-ffunction-sections -fdata-sections -Wl,--gc-sections", "g": "-g"}


def compiler(way, language="c"):
    """A way is such as "gcc-plain-O2", or "clang-hooks-O2-lto"."""
    family, hooks, level, *extras = way.split("-")
    name = family if language == "c" else {"gcc": "g++", "clang": "clang++"}[family]
    return " ".join([HOOKS[hooks].format(name), f"-{level}", INCLUDE, *(EXTRAS[extra] for extra in extras)])


def ways(*quick):
    """Those that are not named are slow."""
    every = [f"{family}-{rest}" for family in ("gcc", "clang")
             for rest in ("plain-O0", "plain-O2", "hooks-O0-g", "hooks-O2-g", "cc-O2-g", "plain-O2-lto",
                          "hooks-O2-g-gc")]
    return pytest.mark.parametrize("way", [way if way in quick else pytest.param(way, marks=pytest.mark.slow)
                                           for way in every])


STEPS = {
    "zones": ['{c} -std=c99 {strict} -shared -fPIC "$PROGRAMS/zones_library.c" -o libzones.so',
              '{c} -std=c99 {strict} "$PROGRAMS/zones.c" -L. -lzones -Wl,-rpath,\'$ORIGIN\' -o zones'],
    "zones++": ['{cxx} -std=c++11 {strict} -Wno-unused-command-line-argument -DOTHER -c "$PROGRAMS/zones.cpp"',
                '{cxx} -std=c++11 {strict} "$PROGRAMS/zones.cpp" zones.o -o zones++'],
    "handover": ['{c} "$PROGRAMS/handover.c" -pthread -o handover'],
    "tagged": ['{c} -std=gnu99 {strict} "$PROGRAMS/tagged.c" -pthread -o tagged'],
    "tagged++": ['{cxx} -std=c++11 {strict} -x c++ "$PROGRAMS/tagged.c" -pthread -o tagged++'],
    "tasks": ['{c} "$PROGRAMS/tasks.c" -fopenmp -o tasks'],
    "steered": ['{c} "$PROGRAMS/steered.c" -pthread -lm -o steered'],
}


@pytest.fixture(scope="session")
def made(tmp_path_factory):
    """made("zones", "gcc-plain-O2") is the path of that program, which tests must not change."""
    @functools.cache
    def make(name, way="gcc-plain-O2", flags=""):
        folder = tmp_path_factory.mktemp("zones")
        for step in STEPS[name]:
            c, cxx = (f"{compiler(way, language)} {flags}" for language in ("c", "c++"))
            shell(step.format(c=c, cxx=cxx, strict=STRICT), folder)
        return folder / name
    return make


def zone_counts(box, *arguments):
    """Calls by (the nearest zone above, zone), with the functions between them hidden."""
    functions = box.report(*arguments).json["functions"]
    hidden = [f"--hide={function['name']}" for function in functions if not function["category"]]
    return box.report(*hidden, *arguments).counts()


def by_path(report):
    """The rows of the tree view, by paths such as "run/give"."""
    paths, rows = collections.defaultdict(str), {}
    for row in report.json["tree"]:
        if not row["unsplit"]:
            paths[row["node"]] = f"{paths[row['parent_node']]}/{row['function']}"
            rows[paths[row["node"]][1:]] = row
    return rows
