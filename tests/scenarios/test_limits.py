"""With no room or no right to write, the program runs on, one line names the cause, and the rest is kept."""
import os
import resource

import pytest

from harness import KIB, LIBRARY, MIB, need_namespaces, read_line, wait

ROUNDS = 50_000
CALLS = 1 + 6 * ROUNDS


def assert_ran_on(box, program, outcome, cause):
    assert (outcome.status, outcome.out) == (0, box.run(program, ROUNDS, preload=False).out)
    (line,) = outcome.err.splitlines()
    assert line.startswith("cygprof: ") and cause in line


def assert_partial(box, outcome, cure):
    """What is recorded and what is declared missing make up all the calls."""
    report = box.report(".")
    assert report.warns("partial profile", cure)
    (missing,) = (warning.split()[0] for warning in report.warnings if "went unrecorded" in warning)
    counts = report.counts()
    assert counts.pop(("", "main")) + sum(counts.values()) + int(missing.replace(",", "")) == CALLS
    truth = {(parent, name): int(calls) for parent, name, calls in map(str.split, outcome.out.splitlines())}
    assert len(counts) > 50 and all(calls <= truth[pair] for pair, calls in counts.items())
    assert (report.states, report.counts("open_calls")) == (["exited"], {})


def test_max_size(box, build):
    outcome = box.run(build("paths.c"), ROUNDS, env={"CYGPROF_MAX_SIZE": "128K"})
    assert_ran_on(box, build("paths.c"), outcome, "CYGPROF_MAX_SIZE")
    assert 120 * KIB < box.dump_bytes() <= 128 * KIB
    assert_partial(box, outcome, "Raise CYGPROF_MAX_SIZE")


def test_file_size_limit(box, build):
    outcome = box.run(build("paths.c"), ROUNDS, limits={resource.RLIMIT_FSIZE: 130_000})
    assert_ran_on(box, build("paths.c"), outcome, "ulimit -f")
    assert_partial(box, outcome, "Raise ulimit -f")


@pytest.mark.parametrize("limit_bytes", [0, 1000])
def test_file_size_limit_below_any_dump(box, build, limit_bytes):
    process = box.start(build("simple.c"), limits={resource.RLIMIT_FSIZE: limit_bytes})
    assert (wait(process), read_line(process)) == (0, "done")
    (line,) = process.stderr.read().decode().splitlines()
    assert "ulimit -f" in line
    assert os.listdir(box.folder) == []


def on_small_disk(box, program, setup):
    """The disk exists only for this command, so its files are copied out."""
    need_namespaces()
    (box.folder / "disk").mkdir()
    script = (f'mount -t tmpfs -o size=128k none disk && {setup} && '
              f'CYGPROF_OUTPUT=disk LD_PRELOAD="$0" "$1" {ROUNDS} && cp -r disk/. .')
    return box.run("unshare", "-rm", "sh", "-c", script, LIBRARY, program, preload=False)


def test_disk_fills_up(box, build):
    outcome = on_small_disk(box, build("paths.c"), "true")
    assert_ran_on(box, build("paths.c"), outcome, "no space left")
    assert_partial(box, outcome, "Make room")


@pytest.mark.parametrize("setup, cause, files", [
    ("head -c 128k /dev/zero > disk/filler", "no space left", ["disk", "filler"]),
    ("mount -o remount,ro,bind disk", "read-only", ["disk"]),
], ids=["full", "read-only"])
def test_disk_takes_nothing(box, build, setup, cause, files):
    assert_ran_on(box, build("paths.c"), on_small_disk(box, build("paths.c"), setup), cause)
    assert sorted(os.listdir(box.folder)) == files


def test_unwritable_folder(box, build):
    (box.folder / "locked").mkdir(0o555)
    # Root writes anywhere, unless it gives up that capability.
    powerless = ["setpriv", "--bounding-set", "-dac_override"] if os.geteuid() == 0 else []
    outcome = box.run(*powerless, build("paths.c"), ROUNDS, env={"CYGPROF_OUTPUT": "locked/a.dump"})
    assert_ran_on(box, build("paths.c"), outcome, "locked/a.dump: permission denied")
    assert os.listdir(box.folder / "locked") == []


@pytest.mark.parametrize("output, cause", [("missing/deeper/a.dump", "no such file or folder"),
                                           ("n" * 300, "too long"), ("n/" * 3000, "too long")],
                         ids=["missing", "long-name", "long-path"])
def test_impossible_path(box, build, output, cause):
    outcome = box.run(build("paths.c"), ROUNDS, env={"CYGPROF_OUTPUT": output})
    assert_ran_on(box, build("paths.c"), outcome, cause)
    assert os.listdir(box.folder) == []


def test_address_space_limit_that_leaves_room(box, build):
    box.profile(build("simple.c"), limits={resource.RLIMIT_AS: 16 * MIB})
    report = box.report()
    assert (report.calls("twice", "leaf"), report.warnings) == (20, [])


def test_address_space_limit_that_is_reached(box, build):
    outcome = box.run(build("paths.c"), ROUNDS, limits={resource.RLIMIT_AS: 16 * MIB})
    assert_ran_on(box, build("paths.c"), outcome, "memory")
    assert_partial(box, outcome, "ulimit -v")


def test_a_complaint_to_a_closed_pipe_raises_no_signal(box, build):
    server = box.start("sh", "-c", 'read go; exec "$0"', build("simple.c"), env={"CYGPROF_CLOCK": "sundial"})
    server.stderr.close()
    server.stdin.close()
    assert (wait(server), read_line(server)) == (0, "done")


def test_a_deleted_dump_does_not_harm_its_process(box, build):
    server = box.start(build("server.c"), "idle")
    read_line(server)
    (dump,) = box.dumps()
    dump.unlink()
    server.stdin.write(b"\n")
    server.stdin.close()
    assert (wait(server), read_line(server)) == (0, "ok")
    assert os.listdir(box.folder) == []
