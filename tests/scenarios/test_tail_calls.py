"""gcc keeps its tail calls under cygprof cc. A call that makes one lasts until its callee returns."""
import resource

import pytest

from harness import KIB, MIB, scripted

MS = 1_000_000
TURNS = 3_000_000
WAYS = ["", "-fno-plt -fcf-protection", "-fPIC -no-pie -O1 -foptimize-sibling-calls -fno-omit-frame-pointer",
        "-Wl,-z,now -mindirect-branch=thunk"]


def program(build, flags=""):
    return build("tail_calls.c", f"-rdynamic -fexceptions {flags}", "cc-gcc-O2")


def profile(box, command, scene, **how):
    plain = box.profile(command, scene, preload=False, **how)
    assert box.profile(command, scene, **how).out == plain.out
    return plain.out, box.report()


@scripted
@pytest.mark.parametrize("flags", WAYS)
def test_parents_and_times_are_those_of_ordinary_calls(box, build, flags):
    box.profile(program(build, flags), "times")
    report = box.report()
    expected = {("times", "first"): (10, 7, 1), ("by_way_of_plain", "first"): (10, 7, 1),
                ("first", "second"): (20, 6, 2), ("second", "third"): (20, 4, 4),
                ("times", "to_plain"): (10, 8, 8), ("times", "to_libc"): (10, 16, 16),
                ("times", "by_way_of_plain"): (10, 7, 0), ("main", "times"): (1, 1660, 1280)}
    assert report.counts().keys() == {*expected, ("", "main")} and report.warnings == []
    for pair, (calls, duration_ms, self_ms) in expected.items():
        edge = report.edge(*pair)
        assert [edge["calls"], edge["min_ns"], edge["max_ns"], edge["self_ns"]] == pytest.approx(
            [calls, duration_ms * MS, duration_ms * MS, calls * self_ms * MS], rel=1e-4, abs=100), pair


@scripted
def test_a_callee_that_is_skipped_is_its_callers_time(box, build):
    box.profile(program(build), "times", env={"CYGPROF_SKIP": "second"})
    report = box.report()
    assert (report.calls("first", "third"), report.calls("*", "second")) == (20, 0)
    edge = report.edge("times", "first")
    assert [edge["min_ns"], edge["max_ns"], edge["self_ns"]] == pytest.approx([7 * MS, 7 * MS, 30 * MS], rel=1e-4)


@pytest.mark.parametrize("flags", WAYS[:3])
def test_loops_take_no_stack_and_keep_their_counts(box, build, flags):
    limits = {resource.RLIMIT_STACK: 256 * KIB, resource.RLIMIT_AS: 64 * MIB}
    _, report = profile(box, program(build, flags), "loops", limits=limits)
    assert report.counts() == {("", "main"): 1, ("main", "loops"): 1, ("loops", "even"): 1, ("even", "odd"): TURNS // 2,
                               ("odd", "even"): TURNS // 2, ("loops", "add"): 1, ("add", "add"): 1,
                               ("add", "twist"): TURNS // 3, ("twist", "add"): TURNS // 3 - 1}
    assert report.counts("open_calls") == {} and report.warns("tail calls", "no duration")
    report.assert_times_add_up()


@pytest.mark.parametrize("flags", WAYS)
def test_arguments_reach_a_callee_without_hooks(box, build, flags):
    out, report = profile(box, program(build, flags), "arguments")
    assert out == "202.75 7\n9 8 7 11 7 2 1 0.5\n" * 2 and report.warnings == []
    assert all(report.edge("arguments", name)["max_ns"] for name in ("pass_many", "pass_large", "print_many"))


def test_an_end_that_cannot_be_seen_is_not_guessed(box, build):
    out, report = profile(box, program(build), "large_frame")
    unseen = report.edge("large_frame", "pass_eight")
    assert (out, unseen["calls"], unseen["max_ns"]) == ("77\n", 1, None) and report.warns("tail call", "no duration")
    assert report.edge("large_frame", "to_libc")["min_ns"] >= 15 * MS


@scripted
@pytest.mark.parametrize("flags", WAYS[:3])
def test_a_frame_too_large_to_copy_is_relayed_in_place(box, build, flags):
    out, report = profile(box, program(build, flags), "in_place")
    assert out == "77 1\n" and report.warnings == [] and report.counts("open_calls") == {}
    expected = {("in_place", "to_plain"): 8, ("in_place", "by_way_of_plain"): 7, ("by_way_of_plain", "first"): 7}
    for pair, duration_ms in expected.items():
        edge = report.edge(*pair)
        assert [edge["calls"], edge["min_ns"], edge["max_ns"]] == pytest.approx(
            [3, duration_ms * MS, duration_ms * MS], rel=1e-4), pair
    assert report.calls("towards_leave", "to_leave") == 3


def test_an_unwinder_passes_through_a_relay_in_place(box, build):
    out, report = profile(box, program(build), "quitting")
    assert (out, report.warnings, report.calls("large_quitter", "to_quit")) == ("cancelled\n", [], 1)


def test_a_chain_may_come_back_to_a_function_and_a_relay_lie_deep(box, build):
    _, report = profile(box, program(build), "revisits")
    assert report.warnings == [] and report.edge("descend", "pass_eight")["max_ns"] is not None
    assert {pair: calls for pair, calls in report.counts().items() if pair[0] in ("look_up", "insert")} == {
        ("look_up", "looked"): 20, ("look_up", "insert"): 20, ("insert", "inserted"): 20, ("insert", "look_up"): 10}


def test_objects_whose_hidden_symbols_were_made_local_still_link(box):
    (box.folder / "part.c").write_text("int part(int n) { return n + 1; }")
    (box.folder / "main.c").write_text("int part(int); int main(void) { return part(-1); }")
    box.build("$CC $CFLAGS -c part.c main.c && ld -r part.o -o all.o && objcopy --localize-hidden all.o",
              "gcc -fuse-ld=lld main.o all.o -o app", variant="cc-gcc-O2")
    box.profile("./app")
    assert box.report().counts() == {("", "main"): 1, ("main", "part"): 1}


def test_jumps_backtraces_and_cancellation_pass_through(box, build):
    out, report = profile(box, program(build), "unwinding")
    assert out == "1\ncancelled\n" and report.warnings == [] and report.counts("open_calls") == {}
    assert (report.calls("unwinding", "towards_leave"), report.calls("towards_leave", "to_leave")) == (3, 3)
    assert report.calls("unwinding", "to_backtrace") == report.calls("sleeper", "to_sleep") == 1


@pytest.mark.parametrize("callee", ["dlopen", "unhooked", "further"])
def test_dlopen_still_searches_the_path_of_the_module_that_it_returns_to(box, callee):
    sources = {"opener.c": f"""#include <dlfcn.h>
                   __attribute__((noipa, no_instrument_function))
                   void *unhooked(const char *name, int how) {{ return dlopen(name, how); }}
                   __attribute__((noipa, no_instrument_function))
                   void *further(const char *name, int how) {{ return unhooked(name, how); }}
                   void *opener(const char *name) {{ return {callee}(name, RTLD_NOW); }}""",
               "main.c": 'void *opener(const char *); int main(void) { return !opener("libplugin.so"); }',
               "plugin.c": "int plugin;"}
    for name, text in sources.items():
        (box.folder / name).write_text(text)
    box.build("mkdir own && gcc -shared plugin.c -o own/libplugin.so",
              "$CC $CFLAGS -shared -fPIC opener.c -o opener.so",
              "$CC $CFLAGS main.c ./opener.so '-Wl,-rpath,$ORIGIN/own' -o app", variant="cc-gcc-O2")
    box.profile("./app", preload=False)
    box.profile("./app")
    assert box.report().calls("main", "opener") == 1
