"""Whatever limits a program puts on itself, and whatever befalls its dump, it runs as it does without the library."""
import os
import resource
import shutil
import signal

import pytest

from harness import LIBRARY, MIB, need_namespaces, needs_root
from zoning import INCLUDE

BATCH = 64
SYS_CLOCK_GETTIME, SYS_PRLIMIT = 228, 302
OWN = {"CYGPROF_OUTPUT": "own.dump"}
FEATURES = {"CYGPROF_SAMPLE": "1k", "CYGPROF_OVERHEAD": "1%", "CYGPROF_EVENTS": "page-faults"}
TRUNCATE = "!truncate -c -s 0 own.dump"


def leaves_in(report):
    return sum(calls for (parent, _), calls in report.counts().items() if parent == "work")


def assert_same(box, build, steps, env=OWN, variant="gcc-O2"):
    """Returns what the library said."""
    program = build("confined.c", variant=variant)
    plain = box.run(program, *steps, env=env, preload=False)
    profiled = box.run(program, *steps, env=env)
    assert (profiled.status, profiled.out) == (plain.status, plain.out) and plain.err == ""
    return profiled


def test_a_limit_on_addresses_is_all_the_programs(box, build):
    assert assert_same(box, build, ["work", "limit-addresses", "allocate", "work", "work"]).out == "done\n"
    report = box.report()
    assert (leaves_in(report), report.warnings) == (3 * BATCH, [])


@needs_root
def test_what_is_recorded_takes_no_locked_memory(box, build):
    before, after, _ = box.profile(build("confined.c"), "lock", "locked", *["work"] * 8, "locked").out.split()
    assert int(after) - int(before) < 32 and box.dump_bytes() > 128 << 10
    assert leaves_in(box.report()) == 8 * BATCH


def test_the_librarys_address_space_does_not_make_mlockall_fail(box, build):
    unprivileged = ["setpriv", "--bounding-set=-ipc_lock"] * (os.geteuid() == 0)
    command, limits = [*unprivileged, build("confined.c"), "lock", "locked"], {resource.RLIMIT_MEMLOCK: 8 * MIB}
    plain = box.profile(*command, preload=False, limits=limits)
    locked = box.profile(*command, env={"CYGPROF_OVERHEAD": "3%"}, limits=limits)
    assert int(locked.out.split()[0]) >= int(plain.out.split()[0]) > 1000


@pytest.mark.parametrize("env", [{}, FEATURES], ids=["plain", "features"])
@pytest.mark.parametrize("how", ["prctl", "seccomp", "trap"])
def test_a_filter_that_kills_is_obeyed_and_recording_goes_on(box, build, how, env):
    assert assert_same(box, build, [f"filter={how}", *["work"] * 8], {**OWN, **env}).out == "done\n"
    report = box.report()
    assert (leaves_in(report), report.states) == (8 * BATCH, ["exited"])


def test_a_limit_on_files_holds_when_a_filter_hides_it(box, build):
    outcome = assert_same(box, build, ["limit-files", f"deny={SYS_PRLIMIT}", *["work"] * 8])
    assert outcome.out == "done\n" and "ulimit -f" in outcome.err


def test_a_budget_holds_when_a_filter_hides_the_cpu_time(box, build):
    assert_same(box, build, [f"deny={SYS_CLOCK_GETTIME}", "churn", "!sleep 1"], {**OWN, "CYGPROF_OVERHEAD": "0.1%"})
    assert box.report().retired()


def test_the_filter_of_a_vfork_child_is_not_its_parents(box, build):
    assert_same(box, build, ["deny-in-vfork", "!sleep 0.01", "work"])
    (call,) = box.report("--view", "slow", "--function", "main").json["slow_calls"]
    assert call["blocked_ns"] > 0


def test_a_child_in_a_sandbox_leaves_its_parents_figures_alone(box, build):
    assert assert_same(box, build, ["work", "filter=prctl", "fork", "work"]).out == "done\n"
    report = box.report()
    assert leaves_in(report) == BATCH and report.warns("unrecorded")


@pytest.mark.parametrize("steps, out", [(["strict"], "strict\n"), (["no-clock", "work"], "done\n")])
def test_a_ban_on_the_clock_ends_the_recording(box, build, steps, out):
    assert assert_same(box, build, ["work", *steps]).out == out
    report = box.report()
    assert leaves_in(report) == BATCH and report.warns("clock")


@pytest.mark.parametrize("steps", [
    [TRUNCATE, "work"],
    ["!truncate -c -s 4096 own.dump", "work"],
    ["!test ! -e own.dump || echo rotated >own.dump", "work"],
    ["!truncate -c -s 0 own.dump; truncate -c -s 1G own.dump", "work"],
    ["block", TRUNCATE, "work"],
    ["handle", TRUNCATE, "work", "fault"],
    ["ignore", TRUNCATE, "work", "send"],
    ["truncate-in-handler", "tell"],
    ["block", "churn", "churn", "churn", "!sleep 0.05", TRUNCATE, "!sleep 0.05", "work"],
    [TRUNCATE, "work", "fork", "work"],
], ids=lambda steps: "+".join(step.split()[0] for step in steps))
def test_a_dump_that_is_truncated_ends_the_recording_and_not_the_program(box, build, steps):
    outcome = assert_same(box, build, ["work", *steps])
    assert outcome.status == 0 and outcome.err.count("has been truncated or overwritten") == 1


def test_zones_that_are_off_outlive_the_dump(box):
    (box.folder / "main.c").write_text("""#include <cygprof.h>
        #include <unistd.h>
        int main(void) {
            for (int i = 0; i < 2; i++) { CYGPROF_ZONE_IN("debug.io", "z"); truncate("own.dump", 0); }
        }""")
    box.build(f"gcc -w {INCLUDE} main.c -o app")
    assert box.run("./app", env=OWN).status == 0 and (box.folder / "own.dump").exists()


@pytest.mark.parametrize("steps, status", [
    (["fault"], -signal.SIGBUS),
    (["send"], -signal.SIGBUS),
    (["ignore", "send", "tell", "fault"], -signal.SIGBUS),
    (["tell", "handle", "tell", "fault", "send", "fault"], 0),
    (["handle", "block", "tell", "tell-in-thread", "send", "tell", "work", "unblock", "tell"], 0),
    (["ignore", "block", "exec", "tell"], 0),
    (["handle", "!true", "fork", "fault", "tell"], 0),
], ids=lambda value: "+".join(value) if isinstance(value, list) else "")
def test_the_programs_own_sigbus_is_as_it_was(box, build, steps, status):
    outcome = assert_same(box, build, steps)
    assert (outcome.status, outcome.err) == (status, "")


def test_no_descriptor_is_taken_even_for_a_moment(box, build):
    assert assert_same(box, build, ["watch", *["work"] * 8, "churn", "!sleep 0.05"]).out == "done\n"


def test_a_dump_that_is_renamed_goes_on_growing(box, build):
    box.profile(build("confined.c"), "work", "!mkdir aside && mv own.dump aside/moved.dump", *["work"] * 7, env=OWN)
    report = box.report("aside")
    assert (leaves_in(report), report.warnings) == (8 * BATCH, [])


@pytest.mark.parametrize("first, then", [("true", ["work", "!head -c 1M /dev/zero >disk/filler || true"]),
                                         ("head -c 1M /dev/zero >disk/filler || true", [])], ids=["later", "at-start"])
def test_recording_goes_on_when_a_full_disk_has_room_again(box, build, first, then):
    need_namespaces()
    (box.folder / "disk").mkdir()
    script = (f'mount -t tmpfs -o size=1m none disk; {first}; '
              'CYGPROF_OUTPUT=disk LD_PRELOAD="$0" "$@"; cp disk/*.dump .')
    steps = [*then, "work", "work", "!rm disk/filler; sleep 0.3", "churn", "!sleep 0.3", "work"]
    outcome = box.run("unshare", "-rm", "sh", "-ec", script, LIBRARY, build("confined.c"), *steps, preload=False)
    assert outcome.status == 0 and outcome.err.count("no space left on the disk") == 1
    report = box.report()
    assert report.calls("work", "d77" if then else "c77") == 1 and report.warns("unrecorded")
    assert all(report.calls("churn", f"{letter}77") for letter in "abcdefgh")


def test_a_loop_that_began_on_a_full_disk_gets_its_callees_back(box, build):
    need_namespaces()
    (box.folder / "disk").mkdir()
    script = 'mount -t tmpfs -o size=1m none disk; CYGPROF_OUTPUT=disk LD_PRELOAD="$0" "$@"; cp disk/*.dump .'
    steps = "work", "!head -c 1M /dev/zero >disk/filler || true", "work", "work", "serve"
    outcome = box.run("unshare", "-rm", "sh", "-ec", script, LIBRARY, build("confined.c"), *steps, preload=False)
    assert outcome.status == 0
    report = box.report()
    assert (report.calls("*", "serve"), report.calls("serve", "work"), report.calls("work", "d77")) == (0, 1, 1)


def test_a_complaint_is_heard_from_a_process_with_threads(box, build):
    (box.folder / "own.dump").write_text("mine")
    outcome = box.run(build("confined.c"), "tell-in-thread", "fork", "work", env=OWN)
    assert outcome.err.count("own.dump is not a process's dump") == 2


@pytest.mark.slow
def test_it_records_under_valgrind(box, build):
    box.profile("valgrind", "-q", "--tool=none", build("confined.c"), "churn", *["work"] * 8, env=OWN)
    assert leaves_in(box.report()) == 8 * BATCH


def test_a_sanitizer_with_options_of_its_own_starts(box):
    (box.folder / "main.c").write_text("""#include <stdlib.h>
        __attribute__((no_instrument_function)) const char *__asan_default_options(void) { return "exitcode=7"; }
        int main(void) { char *volatile block = malloc(1); free(block); return *block; }""")
    box.build("$CC $CFLAGS -w -fsanitize=address main.c -o app")
    outcome = box.run("./app")
    assert outcome.status == 7 and "use-after-free" in outcome.err
    assert box.report().calls("", "main") == 1


def test_the_library_keeps_a_shadow_stack_on(box):
    assert "SHSTK" in box.run(shutil.which("readelf"), "-n", LIBRARY, preload=False).out


def test_hardware_events_are_unknown_on_a_processor_with_two_kinds_of_core(box, build):
    need_namespaces()
    script = ('mount -t tmpfs none /sys/bus && mkdir -p /sys/bus/event_source/devices/cpu_atom && '
              'CYGPROF_EVENTS=cycles,page-faults LD_PRELOAD="$0" "$1"')
    outcome = box.run("unshare", "-rm", "sh", "-c", script, LIBRARY, build("simple.c"), preload=False)
    assert outcome.status == 0 and "cycles: this CPU has two kinds of core" in outcome.err
    events = box.report().edge("", "main")
    assert events["cycles"] is None and events["page_faults"] is not None
