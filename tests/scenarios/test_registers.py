"""gcc's hooks after inlining run while arguments and results are in registers, and must change none."""
from pathlib import Path

import pytest

CALLS = 100_000
VECTORS = {"xmm": ("sse2", "movdqu", 16), "ymm": ("avx", "vmovdqu", 32), "zmm": ("avx512f", "vmovdqu64", 64)}
PATHS = {"timed": {}, "monotonic": {"CYGPROF_CLOCK": "monotonic"}, "other-skipped": {"CYGPROF_SKIP": "space::other"},
         "skipped": {"CYGPROF_SKIP": "space::probe"}, "budget": {"CYGPROF_OVERHEAD": "0.1%"},
         "paused": {"CYGPROF_START": "off"}}


@pytest.fixture(params=VECTORS)
def command(request, build):
    feature, move, size = VECTORS[request.param]
    if feature not in Path("/proc/cpuinfo").read_text().split():
        pytest.skip(f"this CPU has no {feature}")
    return build("registers.c", f'"$PROGRAMS/probe.S" -DVECTOR={request.param} -DMOVE={move}', "cc-gcc-O2"), size, CALLS


@pytest.mark.parametrize("path", PATHS)
def test_every_register_is_kept(box, command, path):
    box.profile(*command, env=PATHS[path])
    calls = sum(box.report().counts().values())
    if path == "budget":
        assert 0 < calls <= 3 * CALLS
    else:
        assert calls == (0 if path in ("skipped", "paused") else 3 * CALLS)


def test_every_register_is_kept_without_the_library(box, command):
    box.profile(*command, preload=False)
    assert box.dumps() == []


def test_every_register_is_kept_when_the_library_complains(box, command):
    outcome = box.run(*command, env={"CYGPROF_OUTPUT": "missing/deeper/%p.dump", "CYGPROF_CLOCK": "sundial"})
    assert outcome.status == 0 and "missing/" in outcome.err


@pytest.mark.parametrize("flags", ["", "-O0", "-fPIC -fcf-protection"])
@pytest.mark.parametrize("variant", ["cc-gcc-O2", "cc-clang-O2"])
def test_each_calling_convention_works_and_is_counted(box, build, variant, flags):
    program = build("conventions.c", flags, variant)
    box.profile(program, env={"CYGPROF_SKIP": "*", "CYGPROF_OUTPUT": "skipped"})
    box.profile(program)
    report = box.report(".")
    parents = {"chained": "enclosing",
               **dict.fromkeys(["integers", "variadic", "extended", "in_memory", "realigned"], "main")}
    assert report.counts() == {("", "main"): 1, ("main", "enclosing"): 10, **{(name, "leaf"): 10 for name in parents},
                               **{(parent, name): 10 for name, parent in parents.items()}}
    assert report.warnings == []
