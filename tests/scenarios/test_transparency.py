"""A program sees the same process, and reaches the same verdicts, with the library as without."""
import re
from pathlib import Path

import pytest

from harness import FAST_READER

GOOGLETEST = Path("/usr/src/googletest/googletest")


@pytest.mark.parametrize("env", [{}, {"CYGPROF_CLOCK": "monotonic"}, {"CYGPROF_OUTPUT": "missing/deeper/a.dump"}],
                         ids=["tsc", "monotonic", "no-dump"])
def test_descriptors_signals_errno_and_floating_point_state(box, build, env):
    program = build("observe.c", "-lm")
    plain, profiled = box.run(program, preload=False), box.run(program, env=env)
    assert plain.out.count("SigCgt") == 4
    assert (profiled.status, profiled.out) == (0, plain.out)
    assert len(box.dumps()) == (0 if "CYGPROF_OUTPUT" in env else 2)


def test_closed_standard_descriptors_stay_closed(box, build):
    command = "sh", "-c", 'exec "$0" <&- 2>&-', build("observe.c", "-lm")
    plain = box.run(*command, preload=False)
    assert "fd 1 " in plain.out and "fd 0 " not in plain.out
    assert box.run(*command, env={"CYGPROF_CLOCK": "sundial"}) == plain
    assert box.report().calls("*", "observe") == 4


@pytest.mark.slow
@pytest.mark.parametrize("style", ["fast", "threadsafe"])
def test_googletests_own_death_tests(box, build, style):
    sources = f"{GOOGLETEST}/src/gtest-all.cc {GOOGLETEST}/src/gtest_main.cc"
    program = build(f"{GOOGLETEST}/test/googletest-death-test-test.cc",
                    f"-I{GOOGLETEST} -I{GOOGLETEST}/include {sources}", "gcc-O0")
    command = program, "--gtest_print_time=0", f"--gtest_death_test_style={style}"
    plain, profiled = box.run(*command, preload=False), box.run(*command)
    assert (profiled.status, profiled.out) == (plain.status, plain.out)
    assert int(re.search(r"PASSED  \] (\d+) tests", profiled.out)[1]) > 50
    report = box.report(reader=FAST_READER)
    print(f"processes {len(report.processes)}, bytes {box.dump_bytes()}")
    assert len(report.processes) > 100 and set(report.states) == {"exited", "cut-short"}
    assert report.calls("*", "(anonymous namespace)::DieInside") > 10
    assert all("cut short" in warning for warning in report.warnings), report.warnings
