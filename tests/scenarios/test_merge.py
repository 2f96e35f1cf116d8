"""cygprof merge: what it writes reports as its inputs do."""
import os
import shutil
import signal

import pytest

from harness import CYGPROF, FAST_READER, wait
from merging import assert_same, by_name, choices, merge, refusal

PAST_THE_BOUND = 260


def runs(box, program, count, *arguments, **settings):
    (box.folder / "runs").mkdir(exist_ok=True)
    for number in range(count):
        box.profile(program, *(arguments or [number + 1]), env={"CYGPROF_OUTPUT": "runs/%e.%p.dump", **settings})
    return sorted((box.folder / "runs").iterdir())


@pytest.fixture
def mixed(box, build, start_puppet):
    """Dumps with a kill, open calls, a retired function, shared trees, recursion, samples and events."""
    puppet = start_puppet(SKIP="tiny")
    puppet.tell("doze 2", "fiber 0", "nest", "serve 2")
    puppet.process.send_signal(signal.SIGKILL)
    wait(puppet.process)
    box.profile(build("threads.c"), 300)
    box.profile(build("recursion.c"), "mutual")
    box.profile(build("native.c"), "sort", 40, env={"CYGPROF_SAMPLE": 1000, "CYGPROF_EVENTS": "page-faults"})
    return box.dumps()


def test_every_view_format_and_filter_is_as_from_the_inputs(box, mixed):
    assert merge(box, "all.merged", "--arguments", *mixed) == ""
    options = [["--view", view, "--format", "json"] for view in choices(box, "--view")]
    options += [["--format", format] for format in choices(box, "--format")]
    options += [["--format", "json", *words] for words in (
        ["--under", "nested,a"], ["--hide", "b,worker"], ["--thread", "threads"])]
    for words in options:
        raw, merged = (box.read(*words, *dumps, reader=FAST_READER) for dumps in (mixed, ["all.merged"]))
        assert raw.status == 0 and raw == merged, words
    assert_same(*(by_name(box, "--process", "puppet", *dumps) for dumps in (mixed, ["all.merged"])))
    assert box.report("--view", "samples", "all.merged").json["samples"]
    assert box.report("all.merged").warns("cut short")


@pytest.mark.slow
def test_filters_past_the_cap_are_as_from_the_input(box, build):
    box.profile(build("paths.c"), 30000)
    merge(box, "all.merged", "--arguments")
    assert (box.folder / "all.merged").stat().st_size < box.dump_bytes() / 4
    for words in ["--view", "tree"], ["--under", "c1"], ["--hide", "c*"]:
        raw = box.report(*words, reader=FAST_READER)
        assert raw.warnings and raw.json == box.report(*words, "all.merged", reader=FAST_READER).json


def test_it_reads_and_merges_again_once_the_binary_is_gone(box):
    box.build("$CC $CFLAGS $PROGRAMS/simple.c -o app")
    dumps = runs(box, "./app", 3)
    expected = by_name(box, "runs")
    merge(box, "first.dump", *dumps[:2])
    (box.folder / "app").unlink()
    assert merge(box, "second.dump", "first.dump", dumps[2]) == ""
    shutil.rmtree(box.folder / "runs")
    (box.folder / "first.dump").unlink()
    for arguments in ["second.dump"], ["."], []:
        assert_same(by_name(box, *arguments), expected)
    leaf = box.report().function("leaf")
    assert leaf["file"].endswith("simple.c") and leaf["line"] == 4 and leaf["calls"] == 12


def test_one_build_matches_wherever_it_lies_and_another_does_not(box):
    box.build("$CC $CFLAGS $PROGRAMS/simple.c -o app && cp app copy", "$CC $CFLAGS -O1 $PROGRAMS/simple.c -o other")
    for name in "app", "copy", "other":
        box.profile(f"./{name}", env={"CYGPROF_OUTPUT": "raw"})
        merge(box, f"{name}.dump", "raw")
    assert sorted(edge["calls"] for edge in box.report(".").between("twice", "leaf")) == [20, 40]


def test_missing_lines_are_explained_and_can_be_added_later(box):
    box.build("mkdir debug && $CC $CFLAGS $PROGRAMS/simple.c -o debug/app && strip debug/app -o app")
    box.profile("./app")
    warnings = box.report().warnings
    assert "is stripped" in merge(box, "all.merged")
    assert box.report("all.merged").warnings == warnings
    merge(box, "again.merged", "--symbols", "debug", "all.merged")
    for report in box.report("--symbols", "debug", "all.merged"), box.report("again.merged"):
        assert report.function("leaf")["line"] == 4 and report.warnings == []


@pytest.mark.slow
def test_stages_and_order_do_not_matter_across_the_bound(box, build):
    runs(box, build("simple.c"), PAST_THE_BOUND)
    runs(box, build("threads.c"), 1, 300)
    dumps = runs(box, build("native.c"), 2, "sort", 40, CYGPROF_SAMPLE=1000, CYGPROF_EVENTS="page-faults")[2:]
    assert "pooled by program and thread name" in merge(box, "once", "runs")
    assert merge(box, "few", *dumps[:3]) == ""
    merge(box, "many", *dumps[3:], *(box.folder / "runs").glob("native.*"))
    merge(box, "staged", "many", "few")
    for words in [], ["--view", "tree"], ["--view", "samples"], ["--process", "simple"], ["--thread", "threads"]:
        expected = by_name(box, *words, "runs")
        assert_same(by_name(box, *words, "once"), expected)
        assert_same(by_name(box, *words, "staged"), expected)
    assert (box.folder / "once").stat().st_size < sum(dump.stat().st_size for dump in dumps) / 20

    threads = box.report("--view", "threads", "--process", "simple", "once").json["threads"]
    assert [(row["pid"], row["tid"], row["threads"]) for row in threads] == [(None, None, PAST_THE_BOUND)]
    pid = box.report(dumps[0]).processes[0]["pid"]
    assert box.report("--process", pid, "few").calls("", "main") == 1
    assert box.report("--process", pid, "once").warns(f"pid {pid}", "pooled")
    assert box.report("--thread", pid, "once").warns("--thread may have missed")
    assert box.report("--under", "twice", "once").edge("twice", "leaf")["threads"] is None


def test_bad_inputs_are_named_whichever_process_meets_them(box, build):
    (good,) = runs(box, build("simple.c"), 1)
    for number in range(140):
        (box.folder / "runs" / f"{number:03}.dump").write_bytes(b"" if number in (1, 139) else good.read_bytes())
    message = refusal(box.cygprof("merge", "-o", "out", "runs"))
    assert "001.dump is empty" in message and "139.dump is empty" in message and not (box.folder / "out").exists()


def test_a_process_that_comes_twice_is_pointed_out(box, build):
    box.profile(build("simple.c"))
    merge(box, "all.dump")
    assert box.report().warnings == []
    assert box.report(".").warns("comes again")
    assert "comes again" in merge(box, "twice", ".")
    assert sum("comes again" in warning for warning in box.report("twice").warnings) == 1


def test_a_bad_input_is_named_and_nothing_is_lost(box, build):
    good, bad = runs(box, build("simple.c"), 2)
    merge(box, "out", good)
    before = (box.folder / "out").read_bytes()
    os.truncate(bad, 5000)
    assert f"{bad.name} is truncated" in refusal(box.cygprof("merge", "-o", "out", "runs"))
    assert "No such file" in refusal(box.cygprof("merge", "-o", "out", "missing.dump"))
    no_room = f"trap '' XFSZ; ulimit -f 1; {CYGPROF} merge -o out {good}"
    assert "cannot write" in refusal(box.run("sh", "-c", no_room, preload=False))
    assert (box.folder / "out").read_bytes() == before
    assert sorted(path.name for path in box.folder.iterdir()) == ["out", "runs"]


@pytest.mark.parametrize("change, message", [
    (lambda data: data[:-9], "truncated or damaged"), (lambda data: data[:12], "truncated or damaged"),
    (lambda data: data[:99] + bytes([data[99] ^ 1]) + data[100:], "truncated or damaged"),
    (lambda data: data + data, "not cat"), (lambda data: data[:8] + b"\2" + data[9:], "newer cygprof")])
def test_a_damaged_merged_dump_is_refused(box, build, change, message):
    box.profile(build("simple.c"))
    merge(box, "all")
    (box.folder / "all").write_bytes(change((box.folder / "all").read_bytes()))
    assert message in refusal(box.read("all"))


def test_the_output_never_replaces_what_would_be_lost(box, build, start_puppet):
    puppet = start_puppet()
    one, other = runs(box, build("simple.c"), 2, 10)
    os.mkfifo(box.folder / "pipe")
    for arguments, message in [([puppet.dump, puppet.dump], "running process"), ([one, other], "would overwrite"),
                               (["pipe", one], "not a regular file"), (["no/folder", one], "cannot write")]:
        assert message in refusal(box.cygprof("merge", "-o", *arguments))
    assert "-o OUT" in refusal(box.cygprof("merge", one))
    merge(box, "runs/all.dump", "runs")
    assert "is replaced, and not read" in merge(box, "runs/all.dump", "runs")
    assert box.report("runs/all.dump").calls("main", "twice") == 20
    merge(box, one, one, other)
    assert box.report(one).calls("main", "twice") == 20
    assert "would overwrite" in refusal(box.read("-o", one, other))
    assert "merged dump" in refusal(box.cygprof("ctl", one, "stop"))


def test_it_can_write_to_a_pipe(box, build):
    box.profile(build("simple.c"))
    box.build(f"{CYGPROF} merge -o - | cat > piped")
    assert box.report("piped").json == box.report().json
