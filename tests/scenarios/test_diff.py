"""cygprof diff on real builds, run on the scripted machine. Decisions amid noise are in diff_test.c."""
import json
import shutil

import pytest

from harness import CYGPROF, ROOT, scripted_with_hook_cost

pytestmark = scripted_with_hook_cost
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


@pytest.mark.parametrize("variant, slow, signature", [
    ("gcc-O2", 2, "overload(double)"), ("gcc-O2", 3, "lambdas()::{lambda()#2}::operator()() const"),
    pytest.param("clang-O2", 3, "lambdas()::$_1::operator()() const", marks=pytest.mark.slow)])
def test_the_cause_is_named_first_across_a_rebuild(box, build, variant, slow, signature):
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
    assert text.status == 1 and text.out.index(cause["name"]) < text.out.index("handle")
    assert text.out.splitlines()[-1] == f"FAIL: over 100% slower, because of {cause['name']}."
    assert box.cygprof("diff", "old", "new").status == 0
    back = compare(box, *LENIENT, "new", "old")
    assert not back["fails"] and cause["name"].replace("#2", "#1").replace("$_1", "$_0") in names(back, "faster")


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
