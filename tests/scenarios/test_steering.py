"""cygprof_start, _stop, _clear and _snapshot."""
import pytest

from harness import need_namespaces, scripted
from zoning import zone_counts


@pytest.fixture(params=["gcc-plain-O2", *(pytest.param(way, marks=pytest.mark.slow)
                                          for way in ("clang-hooks-O2-g", "gcc-cc-O2-g"))])
def steered(request, made):
    return made("steered", request.param)


def assert_has_no_false_warning(report):
    assert [warning for warning in report.warnings if "recording off" not in warning] == []


@pytest.mark.parametrize("start, script, jobs", [
    ("on", "work=1 stop work=2 start work=4 stop stop work=8", 5),
    ("on", "stop work=1 start start work=2", 2),
    ("on", "clear work=1 clear work=2", 2),
    ("on", "[ [ work=1 stop ] [ [ start work=2 ] work=4 ] ] work=8", 15),
    ("off", "work=1 [ start work=2 ] work=4", 6),
    ("off", "start work=1 stop clear start work=2", 2),
])
def test_start_stop_and_clear(box, steered, start, script, jobs):
    box.profile(steered, *script.split(), env={"CYGPROF_START": start})
    report = box.report()
    assert report.calls("*", "job") == jobs
    assert not report.counts("open_calls")
    assert_has_no_false_warning(report)


def test_open_calls_stay_parents_across_a_clear_and_a_needless_start(box, steered):
    box.profile(steered, *"[ work=1 clear start work=2 ]".split())
    assert zone_counts(box) == {("scope", "job"): 2}
    assert box.report().warnings == []


def test_a_child_controls_only_its_own_recording(box, steered):
    parent = box.profile(steered, *"work=1 fork clear stop work=2 start work=4 snapshot=child".split()).pid
    calls = {str(parent) in dump.name: box.report(dump).calls("*", "job") for dump in box.dumps()}
    assert calls == {True: 1, False: 4}
    assert box.report("child").calls("*", "job") == 4


def test_without_a_dump_they_do_nothing(box, made):
    script = "stop start clear work=1 level=1 snapshot=copy".split()
    assert box.profile(made("steered"), *script, preload=False).out == "failed\n"
    outcome = box.run(made("steered"), *script, env={"CYGPROF_OUTPUT": "missing/deeper/x.dump"})
    assert (outcome.status, outcome.out) == (0, "failed\n")
    assert not list(box.folder.iterdir())


@scripted
def test_a_snapshot_reads_as_of_its_instant(box, steered):
    outcome = box.profile(steered, *"work=3 [ sleep=20 snapshot=early.dump sleep=30 work=4 ]".split())
    assert outcome.out == "written\n"
    early, whole, since = box.report("early.dump"), box.report(), box.report("--since", "early.dump")
    assert (early.states, early.warnings, since.warnings) == (["running"], [], [])
    assert [report.calls("*", "job") for report in (early, since, whole)] == [3, 4, 7]
    scopes = [report.function("scope") for report in (early, since, whole)]
    assert scopes[0]["open_calls"] == 1 and [scope["total_ns"] for scope in scopes] == [20e6, 30e6, 50e6]
    assert box.report("early.dump").json == early.json
    assert box.cygprof("ctl", "early.dump", "stop").status == 2


def test_run_leaves_snapshots_out(box, made):
    outcome = box.cygprof("run", "--", made("steered"), "work=3", "snapshot=cygprof.copy.dump")
    assert "exited" in outcome.err and " 3 calls" in outcome.err


@pytest.mark.parametrize("start, script", [("on", "snapshot=copy"), ("off", "work=1 small-snapshot=copy")])
def test_a_snapshot_of_nothing(box, made, start, script):
    assert box.profile(made("steered"), *script.split(), env={"CYGPROF_START": start}).out == "written\n"
    assert box.report("copy").counts() == {}


def test_while_other_threads_run(box, steered):
    script = ["spin", *(word for i in range(5) for word in ("stop", "start", "clear", "sleep=1", f"snapshot=s{i}")),
              "sleep=5", "snapshot=last", "join"]
    assert box.profile(steered, *script, env={"CYGPROF_TRACE": "1us"}).out == "written\n" * 6
    for name in "s0", "s4", "last":
        report = box.report(name)
        assert_has_no_false_warning(report)
        assert abs(report.calls("*", "outer") - report.calls("*", "job")) <= 3
    assert box.read("last", "--format", "chrome").status == 0
    assert box.report("--since", "s4", "last").calls("*", "job") == \
        box.report("last").calls("*", "job") - box.report("s4").calls("*", "job")


@pytest.mark.parametrize("script, cause", [
    ("snapshot=missing/copy", "No such file"),
    ("snapshot=folder", "not a regular file"),
    ("snapshot=own.dump", "running process"),
    ("snapshot", "empty"),
    ("snapshot=copy", "not a process's dump"),
    ("file-limit=5000 snapshot=new", "ulimit -f"),
])
def test_a_snapshot_that_fails_harms_nothing(box, made, script, cause):
    (box.folder / "folder").mkdir()
    (box.folder / "copy").write_text("earlier")
    outcome = box.run(made("steered"), "work=1", *script.split() * 2, "work=2", env={"CYGPROF_OUTPUT": "own.dump"})
    assert (outcome.status, outcome.out) == (0, "failed\n" * 2)
    assert outcome.err.count("cannot write the snapshot") == 1 and cause.lower() in outcome.err.lower()
    assert sorted(path.name for path in box.folder.iterdir()) == ["copy", "folder", "own.dump"]
    assert (box.folder / "copy").read_text() == "earlier"
    assert box.report().calls("*", "job") == 3


def test_a_snapshot_on_a_full_disk(box, made):
    need_namespaces()
    script = 'mkdir disk && mount -t tmpfs -o size=4k none disk && "$0" work=1 snapshot=disk/copy && ls -A disk'
    outcome = box.run("unshare", "-rm", "sh", "-c", script, made("steered"))
    assert (outcome.status, outcome.out) == (0, "failed\n") and "space" in outcome.err
