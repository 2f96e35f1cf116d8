"""cygprof diff on real builds, run on the scripted machine. Decisions amid noise are in diff_test.c."""
import json
import shutil

import pytest

from harness import CYGPROF, ROOT, scripted_with_hook_cost

pytestmark = scripted_with_hook_cost
GATE = "--fail-over", "10%"
LENIENT = "--fail-over", "200%"


def record(box, side, program, *arguments, runs=1, **settings):
    """The program is built in one place, so that the next side's overwrites it."""
    (box.folder / side).mkdir()
    shutil.copy(program, box.folder / "app")
    env = {f"CYGPROF_{name}": value for name, value in {"OUTPUT": f"{side}/%p.dump", **settings}.items()}
    for _ in range(runs):
        box.profile("./app", *arguments, env=env)


def compare(box, *arguments):
    outcome = box.cygprof("diff", "--format", "json", *arguments)
    result = json.loads(outcome.out)
    assert (outcome.status, outcome.err) == (int(result["fails"]), "")
    return result


def names(result, change):
    return {function["name"] for function in result["functions"] if function["change"] == change}


@pytest.mark.parametrize("variant, slow, signature, shown", [
    ("gcc-O2", 2, "overload(double)", "overload"),
    ("gcc-O2", 3, "lambdas()::{lambda()#2}::operator()() const", "lambdas::lambda#2"),
    pytest.param("clang-O2", 3, "lambdas()::$_1::operator()() const", "lambdas::lambda#2", marks=pytest.mark.slow)])
def test_the_cause_is_named_first_across_a_rebuild(box, build, variant, slow, signature, shown):
    record(box, "old", build("versions.cpp", "", variant), runs=3)
    record(box, "new", build("versions.cpp", f"-DNEW -DSLOW={slow}", variant), runs=3)
    result = compare(box, "--fail-over", "100%", "old", "new")
    cause, *others = result["functions"]
    assert result["fails"] and (cause["signature"], cause["change"], cause["through"]) == (signature, "slower", None)
    assert cause["ratio"] == pytest.approx(10, rel=0.02) and cause["old"]["calls"] == cause["new"]["calls"] == 100
    assert cause["file"].endswith("versions.cpp")
    assert {other["through"] for other in others if other["name"] == "handle"} == {cause["name"]}
    assert names(result, "gone") == {"removed"} and len(names(result, "new")) == 2
    assert not any("rebuilt" in warning for warning in result["warnings"])

    text = box.cygprof("diff", "--fail-over", "100%", "old", "new")
    assert text.status == 1 and text.out.index(shown) < text.out.index("handle")
    assert text.out.splitlines()[-1] == f"FAIL: over 100% slower, because of {shown}."
    assert box.cygprof("diff", "old", "new").status == 0
    back = compare(box, *LENIENT, "new", "old")
    assert not back["fails"] and cause["name"].replace("#2", "#1").replace("$_1", "$_0") in names(back, "faster")


def test_calls_that_were_idle_are_not_in_a_tail_though_they_computed_too(box):
    (box.folder / "loop.c").write_text(
        '#include "stalls.h"\nSEEN void turn(int i) { compute_for(i % 3 ? US : 100 * US);\n'
        "if (i % 3 == 0) sleep_for(MS); }\nint main(void) { for (int i = 0; i < 3000; i++) turn(i); }\n")
    box.build('$CC $CFLAGS -I"$PROGRAMS" loop.c -o loop')
    for side in "old", "new":
        record(box, side, box.folder / "loop")
    (turn,) = (row for row in compare(box, "--idle", "turn", "old", "new")["functions"] if row["name"] == "turn")
    assert turn["old"]["p99_ns"] == pytest.approx(1000, rel=0.05)


def test_same_named_statics_are_told_apart_with_no_binary(box):
    for side, right_ns in ("old", 50000), ("new", 500000):
        for name, ns in ("left", 500000), ("right", right_ns):
            (box.folder / f"{name}.c").write_text(
                f'#include "stopwatch.h"\nNOINLINE static void twin(void) {{ spin_ns({ns}); }}\n'
                f"void {name}(void) {{ twin(); }}\n")
        calls = "left(); right();" if side == "old" else "right(); left();"
        (box.folder / "main.c").write_text(
            f"void left(void), right(void);\nint main(void) {{ for (int i = 0; i < 40; i++) {{ {calls} }} }}\n")
        box.build("$CC $CFLAGS -I$PROGRAMS main.c left.c right.c -o built")
        record(box, side, box.folder / "built")
    for name in "app", "built":
        (box.folder / name).unlink()
    result = compare(box, *LENIENT, "old", "new")
    assert [(function["name"], function["through"]) for function in result["functions"] if function["fails"]] == [
        ("twin", None), ("right", "twin")]
    assert any("Single runs" in warning for warning in result["warnings"])


def test_processes_of_one_run_count_as_one_and_so_does_a_merged_dump(box, build):
    record(box, "old", build("versions.cpp"), "fork", runs=2)
    (box.folder / "new").mkdir()
    assert box.cygprof("merge", "-o", "new/all.dump", "old").status == 0
    result = compare(box, "old", "new")
    (handle,) = (function for function in result["functions"] if function["name"] == "handle")
    assert (result["old_runs"], result["new_runs"], handle["old"]["calls"], handle["new"]["calls"]) == (2, 1, 200, 400)


def test_a_skipped_function_is_neither_gone_nor_a_regression(box, build):
    record(box, "old", build("versions.cpp"), runs=2)
    record(box, "new", build("versions.cpp"), runs=2, SKIP="overload", OVERHEAD="50%")
    result = compare(box, *LENIENT, "old", "new")
    assert not result["fails"] and names(result, "retired") == {"overload"} and not names(result, "gone")
    assert any("CYGPROF_OVERHEAD" in warning for warning in result["warnings"])


def test_runs_left_from_another_build_are_pointed_out(box, build):
    record(box, "old", build("versions.cpp"), runs=2)
    record(box, "new", build("versions.cpp", "-DNEW -DSLOW=2", "gcc-O2"))
    assert not any("different builds" in warning for warning in compare(box, "old", "new")["warnings"])
    shutil.move(min((box.folder / "old").iterdir()), box.folder / "new")
    assert any("in NEW are of different builds" in warning for warning in compare(box, "old", "new")["warnings"])


def test_only_what_was_called_is_compared(box, build):
    record(box, "runs", build("marked.c", f"-I{ROOT}/include"))
    result = compare(box, "runs", "runs")
    assert sorted(function["name"] for function in result["functions"]) == ["main", "task", "zone"]
    assert any("runs are short" in warning for warning in result["warnings"])


def record_requests(box, build, side, *arguments, runs=3):
    record(box, side, build("gated.cpp", f"-I{ROOT}/include"), *arguments, runs=runs)


def added(latency):
    return [(part["culprit"], part["cause"], part["wait_call"]) for part in latency["added"]]


def test_a_wait_in_a_request_counts_and_a_wait_for_work_does_not(box, build):
    record_requests(box, build, "old")
    record_requests(box, build, "waits", "query")
    record_requests(box, build, "idles", "idle")
    cause = compare(box, *GATE, "old", "waits")["functions"][0]
    assert (cause["name"], cause["fails"], cause["ratio"]) == ("query", True, pytest.approx(5, rel=0.03))
    assert not compare(box, *GATE, "old", "idles")["fails"]
    assert not compare(box, *GATE, "--idle", "query", "old", "waits")["fails"]
    assert compare(box, *GATE, "--idle=-next_request", "old", "idles")["fails"]


@pytest.mark.parametrize("change, cause", [("", None), ("parse", "parse")])
def test_a_wait_that_is_idle_on_one_side_only_is_no_regression_and_hides_none(box, build, change, cause):
    program = build("gated.cpp", f"-I{ROOT}/include")
    record(box, "old", program, runs=3)
    record(box, "new", program, change, runs=3, IDLE="-next_request")
    result = compare(box, *GATE, "old", "new")
    assert (result["functions"][0]["name"] if result["fails"] else None) == cause
    assert any("next_request seem idle in some runs" in warning for warning in result["warnings"])
    assert not any("seem idle" in warning for warning in compare(box, "--idle", "next_*", "old", "new")["warnings"])


def test_a_named_median_fails_and_the_added_time_is_itemised(box, build):
    record_requests(box, build, "old")
    record_requests(box, build, "new", "query", "parse")
    goals = "--latency", "shop::handle:P50, handle:median,backend:mean", "--latency", "tick:p99,repl?:p999"
    result = compare(box, *GATE, *goals, "old", "new")
    assert [(latency["name"], latency["statistic"], latency["fails"]) for latency in result["latencies"]] == [
        ("shop::handle", "p50", True), ("backend", "mean", True), ("tick", "p99", True), ("reply", "p99.9", False)]
    handle, zone, frame, _ = result["latencies"]
    assert (handle["old_ns"], handle["new_ns"], handle["ratio"]) == pytest.approx((250e3, 750e3, 3), rel=0.03)
    assert added(handle) == added(frame) == [("query", "blocked", "usleep"), ("parse", "cpu", None)]
    assert added(zone) == added(handle)[:1] and handle["added_to"] == "mean"
    for latency in handle, frame:
        assert [part["new_ns"] - part["old_ns"] for part in latency["added"]] == pytest.approx([400e3, 100e3], rel=0.03)
    text = box.cygprof("diff", *GATE, *goals, "old", "new").out
    assert "+400µs  waited for usleep in query" in text
    assert text.endswith("FAIL: over 10% slower in the p50 of shop::handle and 2 more.\n")

    for passing in ([*GATE, "--latency", "reply:p99"], ["--fail-over", "300%", *goals[:1], "handle:p50"], goals):
        result = compare(box, *passing, "old", "new")
        assert not result["fails"] and "query" in names(result, "slower")
    (back,) = compare(box, *GATE, "--latency", "handle:max", "new", "old")["latencies"]
    assert (back["change"], back["fails"], back["added"]) == ("faster", False, [])


@pytest.mark.parametrize("change, part", [("stall", ("query", "blocked", "usleep")),
                                          ("preempt", (None, "preempted", None))])
def test_a_named_tail_has_nothing_taken_out(box, build, change, part):
    record_requests(box, build, "old")
    record_requests(box, build, "new", change)
    tail, median = compare(box, *GATE, "--latency", "handle:p50,handle:p99", "old", "new")["latencies"]
    assert (tail["statistic"], tail["fails"], tail["added_to"], added(tail)) == ("p99", True, "tail", [part])
    assert tail["added"][0]["new_ns"] - tail["added"][0]["old_ns"] == pytest.approx(5e6, rel=0.05)
    assert (median["change"], median["fails"]) == ("same", False)
    assert compare(box, *GATE, "old", "new")["fails"] == (change == "stall")


def test_frames_are_enough_to_gate_on(box, build):
    record(box, "runs", build("gated.cpp", f"-I{ROOT}/include"), runs=2, SKIP="*")
    (frame,) = compare(box, *GATE, "--latency", "tick:p99", "runs", "runs")["latencies"]
    assert (frame["change"], frame["ratio"]) == ("same", 1)


def test_a_named_latency_never_passes_for_lack_of_data(box, build):
    record_requests(box, build, "old", runs=1)
    record_requests(box, build, "slower", "parse", runs=1)
    record_requests(box, build, "few", "few", runs=1)
    record_requests(box, build, "audited", "audit", runs=1)
    record(box, "skipped", build("gated.cpp", f"-I{ROOT}/include"), SKIP="handle")
    shutil.copytree(box.folder / "old", box.folder / "mixed")
    shutil.copytree(box.folder / "audited", box.folder / "mixed", dirs_exist_ok=True)
    for goal, old, new, phrase in [
            *((goal, "old", "old", "a name, a colon") for goal in ("handle", "std::max", "handle:p98", ":p99", "")),
            ("handle:p99,hnadle:p99", "old", "old", "'hnadle' matches no"),
            ("audit:p50", "old", "audited", "ran in old/"), ("audit:p50", "audited", "old", "ran in old/"),
            ("handle:p99", "old", "few", "finished 50 times in few/"), ("handle:p50", "old", "skipped", "CYGPROF_KEEP"),
            ("*:max", "old", "mixed", "audit ran in only 1 of the 2 new runs"),
            ("handle:p50", "old", "slower", "single runs cannot tell")]:
        outcome = box.cygprof("diff", *GATE, "--latency", goal, old, new)
        assert (outcome.status, outcome.out) == (2, "") and phrase in outcome.err, goal
    latencies = compare(box, *LENIENT, "--latency", "*:max", "old", "audited")["latencies"]
    assert [(one["name"], one["old_ns"]) for one in latencies if one["change"] == "new"] == [("audit", None)]


def test_unusable_input_is_never_a_pass_or_a_regression(box, build):
    record(box, "good", build("versions.cpp"))
    record(box, "paused", build("versions.cpp"), START="off")
    record(box, "torn", build("versions.cpp"), "fork")
    (box.folder / "empty").mkdir()
    torn = min((box.folder / "torn").iterdir())
    torn.write_bytes(torn.read_bytes()[:5000])
    for arguments, phrase in [
            (["good"], "two sides"), (["good", "good", "good"], "two sides"), (["good", "none"], "No such file"),
            (["empty", "good"], "no dump"), (["good", "app"], "is a program"), (["good", "torn"], "truncated"),
            (["good", "paused"], "no calls"), (["--fail-over", "10", "good", "good"], "with its sign"),
            (["--fail-over", "off", "good", "good"], "above 0"), (["--format", "csv", "good", "good"], "or json")]:
        outcome = box.cygprof("diff", *arguments)
        assert (outcome.status, outcome.out) == (2, "") and phrase in outcome.err, arguments
    assert box.run("sh", "-c", f"{CYGPROF} diff good good > /dev/full", preload=False).status == 2
    same = box.cygprof("diff", "--fail-over", "1%", "good", "good")
    assert same.status == 0 and "No function changed" in same.out and "PASS" in same.out
