"""CYGPROF_PATCH and --patch: programs that were not rebuilt. test_cases.py patches the conformance cases too."""
import json
import os
import random
import re
import shutil
import signal
import sys

import pytest

from harness import CHECKED_READER, LIBRARY, PROGRAMS, UNHOOKED, VARIANTS
from merging import merge
from zoning import INCLUDE

PLAIN = "plain-gcc-O2"
ALL = {"CYGPROF_PATCH": "*"}
COUNTED = """
#define KEPT __attribute__((noinline))
static volatile int sink;
KEPT void leaf(int i) { sink += i * sink; }
KEPT int middle(int i) { leaf(i); leaf(sink); return sink * i + sink / (i + 1); }
"""
MAIN = "int middle(int); int main(void) { for (int i = 0; i < 50; i++) middle(i); return 0; }"
COUNTS = {("", "main"): 1, ("main", "middle"): 50, ("middle", "leaf"): 100}


def write(box, **sources):
    for name, text in sources.items():
        (box.folder / f"{name}.c").write_text(text)


def build_counted(box, flags="", variant=PLAIN):
    write(box, counted=COUNTED, main=MAIN)
    box.build(f"$CC $CFLAGS {flags} counted.c main.c -o prog", variant=variant)


def listed(box, globs, program):
    outcome = box.cygprof("list", "--patch", globs, "--format", "json", program)
    assert (outcome.status, outcome.err) == (0, "")
    return {function["name"]: function["refusal"] for function in json.loads(outcome.out)["functions"]}


def plans(box):
    return sorted((box.folder / ".cache" / "cygprof").glob("*.plan"))


@pytest.mark.parametrize("variant", UNHOOKED)
@pytest.mark.parametrize("flags", ["", "-fno-pie -no-pie", "-fcf-protection"])
def test_a_plain_build_is_counted_and_its_file_stays_as_it_was(box, variant, flags):
    build_counted(box, flags, variant)
    before = (box.folder / "prog").read_bytes()
    outcome = box.cygprof("run", "--patch", "*", "--", "./prog")
    assert outcome.status == 0 and re.search(r"leaf .*middle +100 .*counted\.c:4", outcome.err)
    assert (box.report().counts(), box.report().warnings) == (COUNTS, [])
    assert (box.folder / "prog").read_bytes() == before


def test_globs_choose_functions_and_libraries_and_a_note_names_one_that_matches_nothing(box):
    write(box, counted=COUNTED, main=MAIN)
    box.build("$CC $CFLAGS -shared -fPIC counted.c -o libcounted.so",
              "$CC $CFLAGS main.c -L. -lcounted -Wl,-rpath,'$ORIGIN' -o prog", variant=PLAIN)
    globs = " main, le* @ libcount*, middle, exit@libc.so*,\n"
    box.profile("./prog", env={"CYGPROF_PATCH": globs})
    report = box.report()
    assert report.counts() == {("", "main"): 1, ("main", "leaf"): 100, ("", "exit"): 1}
    assert report.warns("No function that ran matches middle in CYGPROF_PATCH")
    assert set(listed(box, globs, "prog")) == {"main", "leaf", "exit"}


def test_a_stripped_program_has_its_functions_by_address_and_by_its_debug_file(box):
    build_counted(box)
    box.build("objcopy --only-keep-debug prog kept", "strip prog")
    box.profile("./prog", env=ALL)
    assert sorted(box.report().counts().values()) == [1, 50, 100]
    assert all(re.fullmatch(r"prog\+0x[0-9a-f]+", name) for name in listed(box, "*", "prog"))
    box.build("objcopy --add-gnu-debuglink=kept prog")
    box.profile("./prog", env={"CYGPROF_PATCH": "leaf"})
    assert box.report().counts() == {("", "leaf"): 100}


@pytest.mark.parametrize("variant", ["gcc-O2", "cc-gcc-O2", "cc-clang-O2"])
def test_functions_with_hooks_and_zones_are_counted_once(box, variant):
    write(box, counted=COUNTED, main="#include <cygprof.h>\n" + MAIN.replace("{", '{ CYGPROF_ZONE("all");', 1))
    box.build("$CC $CFLAGS -c counted.c", variant=variant)
    box.build(f"gcc -O2 -g {INCLUDE} -c main.c", f"{VARIANTS[variant].cc} main.o counted.o -o prog")
    box.profile("./prog", env=ALL)
    counts = {pair: calls for pair, calls in box.report().counts().items() if "cygprof" not in pair[1]}
    assert counts == {("", "main"): 1, ("main", "all"): 1, ("all", "middle"): 50, ("middle", "leaf"): 100}


def test_awkward_functions_are_patched_right_or_refused_with_the_reason(box):
    box.build(f'$CC $CFLAGS "{PROGRAMS}/awkward.c" "{PROGRAMS}/awkward.S" -o prog', variant=PLAIN)
    refusals = {name: refusal for name, refusal in listed(box, "*", "prog").items() if refusal}
    assert refusals == {
        "jumps_through_the_red_zone": "has a jump that cannot be followed",
        "returns_the_carry": "passes values in the flags", "takes_the_carry": "passes values in the flags",
        "enters_another": "shares code with another function", "is_entered": "shares code with another function",
        "hides_its_frame": "has no usual unwind table"}
    box.profile("./prog", env=ALL)
    merge(box, "merged", *box.dumps())
    for dump in *box.dumps(), "merged":
        report = box.report(dump)
        assert report.counts() == {
            ("", "main"): 1, ("main", "loops_to_its_start"): 100, ("main", "jumps_on_a_condition"): 100,
            ("jumps_on_a_condition", "doubles"): 50, ("main", "switches_in_the_red_zone"): 100,
            ("main", "doubles"): 200, ("main", "uses_the_carry"): 100}
        assert all(report.warns("6 of the 12 chosen in prog", name, refusal) for name, refusal in refusals.items())


@pytest.mark.parametrize("variant, flags", [
    *((variant, flags) for variant in UNHOOKED for flags in ("-s", "-s -fno-pie -no-pie")),
    ("plain-clang-O2", "-s -fbasic-block-sections=all")])
def test_computed_gotos_keep_their_variables_and_a_callback_is_found(box, build, variant, flags):
    program = build("gotos.c", flags, variant)
    assert box.profile(program, env=ALL) == box.run(program, preload=False)
    assert 20 in box.report().counts().values()


@pytest.mark.parametrize("variant", UNHOOKED)
def test_a_backtrace_is_whole_at_every_step(box, build, variant):
    program = build("stepped.c", "-lz -Wl,-z,now", variant)
    in_trampolines, cut_short = map(int, box.profile(program, env={"CYGPROF_PATCH": "step_*, *@libz.so*"}).out.split())
    assert in_trampolines > 500 and cut_short == 0


def test_a_plan_is_cached_until_its_file_or_its_globs_change(box):
    build_counted(box)
    box.profile("./prog", env=ALL)
    (plan,) = plans(box)
    made = plan.stat().st_ino
    box.profile("./prog", env=ALL)
    assert (plans(box), plan.stat().st_ino) == ([plan], made)
    box.profile("./prog", env={"CYGPROF_PATCH": "leaf"})
    build_counted(box, "-O1")
    box.profile("./prog", env=ALL)
    assert len(plans(box)) == 3 and box.report().counts() == COUNTS


@pytest.mark.parametrize("spoil", [lambda plan: plan.chmod(0o666), lambda plan: os.truncate(plan, 400)],
                         ids=["writable", "truncated"])
def test_a_plan_that_is_not_sound_is_made_anew(box, spoil):
    build_counted(box)
    box.profile("./prog", env=ALL)
    (plan,) = plans(box)
    spoil(plan)
    spoilt = plan.stat().st_ino
    box.profile("./prog", env=ALL)
    assert box.report().counts() == COUNTS and plan.stat().st_ino != spoilt


def test_it_needs_no_cache(box):
    build_counted(box)
    box.profile("./prog", env={**ALL, "XDG_CACHE_HOME": "/dev/null"})
    assert box.report().counts() == COUNTS


def test_planning_for_a_plugin_shows_the_program_no_child_and_no_descriptor(box):
    write(box, counted=COUNTED, main="""
        #include <dlfcn.h>
        #include <errno.h>
        #include <pthread.h>
        #include <signal.h>
        #include <sys/wait.h>
        #include <unistd.h>
        static void *rest(void *unused) { pause(); return unused; }
        int main(void) {
            sigset_t signals;
            pthread_t thread;
            sigfillset(&signals);
            sigprocmask(SIG_BLOCK, &signals, 0);
            pthread_create(&thread, 0, rest, 0);
            for (int i = 0; i < 20; i++) {
                void *plugin = dlopen("./plugin.so", RTLD_NOW);
                ((int (*)(int))dlsym(plugin, "middle"))(i);
                dlclose(plugin);
            }
            sigpending(&signals);
            return sigismember(&signals, SIGCHLD) || waitpid(-1, 0, __WALL) != -1 || errno != ECHILD || dup(0) != 3;
        }""")
    box.build("$CC $CFLAGS -shared -fPIC counted.c -o plugin.so", "$CC $CFLAGS main.c -o prog", variant=PLAIN)
    box.profile("./prog", env={"CYGPROF_PATCH": "*@plugin.so"})
    assert box.report().counts() == {("", "middle"): 20, ("middle", "leaf"): 40}


def test_programs_that_a_script_starts_are_patched_and_survive_a_kill(box):
    write(box, counted=COUNTED, main=MAIN.replace("return 0", "int raise(int); return raise(9)"))
    box.build("$CC $CFLAGS counted.c main.c -o prog", variant=PLAIN)
    outcome = box.run("sh", "-c", "./prog; exec ./prog", env={"CYGPROF_PATCH": "middle, leaf"})
    assert outcome.status == -signal.SIGKILL and len(box.dumps()) == 2
    assert box.report().counts() == {("", "middle"): 100, ("middle", "leaf"): 200}


def test_a_tail_call_is_timed_unless_it_leads_to_the_loader(box):
    hops = "".join(f"KEPT int hop{i}(int i) {{ sink += i; return hop{i - 1}(i); }}" for i in range(1, 20))
    write(box, main="""
        #define _GNU_SOURCE
        #include <dlfcn.h>
        #define KEPT __attribute__((noipa))
        static volatile int sink;
        KEPT int hop0(int i) { return sink = i; }""" + hops + """
        KEPT void *ask(const char *name) { sink++; return dlsym(RTLD_NEXT, name); }
        KEPT void *asks(const char *name) { sink++; return ask(name); }
        KEPT int hops(int i) { sink++; return hop19(i); }
        int main(void) { return hops(0) || !asks("__cygprof_frame_enter"); }""")
    box.build("$CC $CFLAGS main.c -o prog", variant=PLAIN)
    box.profile("./prog", env={"CYGPROF_PATCH": "hops, asks"})
    report = box.report()
    assert report.function("hops")["max_ns"] is not None and report.warns("1 call ended in a tail call")


def test_an_exec_in_a_patched_libc_is_no_crash(box):
    box.profile("env", "true", env={"CYGPROF_PATCH": "*@libc.so*"})
    assert box.report().states == ["exited", "exited"]


def test_code_that_is_not_as_planned_is_left_alone(box):
    write(box, counted=COUNTED, main=MAIN + """
        #include <sys/mman.h>
        void leaf(int);
        static void change(void) {
            mprotect((void *)((long)leaf & -4096), 8192, PROT_READ | PROT_WRITE | PROT_EXEC);
            *(char *)leaf = (char)0xc3;
        }
        __attribute__((section(".preinit_array"), used)) static void (*first)(void) = change;""")
    box.build("$CC $CFLAGS counted.c main.c -o prog", variant=PLAIN)
    box.profile("./prog", env=ALL)
    report = box.report()
    assert report.counts() == {("", "main"): 1, ("main", "middle"): 50}
    assert report.warns("1 of the functions of prog", "left alone")


def test_skipping_and_budgets_retire_patched_functions(box):
    write(box, counted=COUNTED, main=MAIN.replace("50", "30000000"))
    box.build("$CC $CFLAGS counted.c main.c -o prog", variant=PLAIN)
    for env in {"CYGPROF_SKIP": "leaf, middle"}, {"CYGPROF_OVERHEAD": "3%"}:
        box.profile("./prog", env={**ALL, **env})
        assert box.report().retired() == {"leaf", "middle"}
    assert box.report().function("leaf")["estimated"]


def test_go_is_left_alone(box):
    build_counted(box)
    box.build("echo go > note && objcopy --add-section .go.buildinfo=note "
              "--set-section-flags .go.buildinfo=alloc prog 2>&1")
    assert set(listed(box, "*", "prog").values()) == {"belongs to a runtime that walks its own stacks"}


@pytest.mark.parametrize("command, globs", [
    ([os.path.realpath(sys.executable), "-I", "-c",
      "import json, re, threading\n"
      "def work(): print(json.loads(json.dumps({str(i): re.sub('1+', 'x', str(i)) for i in range(300)})))\n"
      "thread = threading.Thread(target=work); thread.start(); thread.join()"], "*"),
    (["clang-format", PROGRAMS / "planted.c"], "*, *@libstdc++*, *@libz*"),
    (["sort", "-r", PROGRAMS / "planted.c"], "*, *@libc.so*"),
], ids=["python", "clang-format", "libc"])
def test_the_systems_own_programs_give_the_same_output(box, command, globs):
    plain = box.run(*command, preload=False)
    assert plain.out and box.profile(*command, env={"CYGPROF_PATCH": globs}) == plain
    assert sum(box.report().counts().values()) > 1000
    refusals = list(listed(box, globs, command[0]).values())
    assert refusals.count(None) > 0.9 * len(refusals)


def test_mistakes_get_advice(box):
    build_counted(box)
    assert "cygprof run --patch '*'" in box.cygprof("run", "--", "./prog").err
    assert "GLOB@LIBRARY" in box.cygprof("run", "--patch", "printf", "--", "./prog").err
    assert "No function matches" in box.cygprof("list", "--patch", "printf", "prog").out
    assert "is not a program" in box.cygprof("list", "--patch", "*", "main.c").err
    (box.folder / "far").mkdir()
    shutil.copy(LIBRARY, box.folder / "far")
    outcome = box.run("./prog", env={**ALL, "LD_PRELOAD": box.folder / "far" / LIBRARY.name})
    assert outcome.status == 0 and "neither beside the library" in outcome.err


def test_the_list_has_the_modules_that_a_run_patches(box):
    (box.folder / "main.cpp").write_text("int main() { try { throw 1; } catch (int) { return 0; } }")
    box.build("$CXX $CFLAGS main.cpp -o prog", variant=PLAIN)
    globs = "main, __cxa_begin_catch@*, __cxa_allocate_exception@libstdc++*, *@libgcc_s*, *@ld-*"
    chosen = listed(box, globs, "prog")
    assert chosen == {"main": None, "__cxa_begin_catch": None, "__cxa_allocate_exception": None}
    box.profile("./prog", env={"CYGPROF_PATCH": globs})
    assert {function["name"] for function in box.report().json["functions"]} == set(chosen)


@pytest.mark.parametrize("flags", ["-static", "-static-pie"])
def test_the_list_refuses_a_static_program(box, flags):
    build_counted(box, flags)
    outcome = box.cygprof("list", "--patch", "*", "prog")
    assert (outcome.status, outcome.out) == (2, "") and "prog is statically linked" in outcome.err


def test_the_list_takes_a_library_that_needs_no_other(box):
    write(box, alone="int twice(int i) { static volatile int last; return last = 2 * i; }")
    box.build("$CC $CFLAGS -shared -fPIC -nostdlib alone.c -o alone.so", variant=PLAIN)
    assert listed(box, "twice", "alone.so") == {"twice": None}


def test_a_damaged_file_is_planned_or_refused_without_a_fault(box):
    build_counted(box, "-s -fexceptions")
    whole, dice = (box.folder / "prog").read_bytes(), random.Random(1)
    os.symlink(CHECKED_READER, box.folder / "cygprof")
    filled = [at for at, byte in enumerate(whole) if byte]
    for _ in range(60):
        damaged = bytearray(whole)
        for at in dice.sample(filled, 30):
            damaged[at] = dice.randrange(256)
        (box.folder / "damaged").write_bytes(damaged)
        outcome = box.run("./cygprof", "plan", "damaged", "*", preload=False)
        assert outcome.status in (0, 2) and "Sanitizer" not in outcome.err and "runtime error" not in outcome.err
