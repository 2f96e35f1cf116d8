"""Where dumps go, what they replace, and who may read them."""
import os
import socket
import stat

import pytest

from harness import LIBRARY, need_namespaces, read_line, wait

FIXED = {"CYGPROF_OUTPUT": "app.dump"}


def rounds_in(box, *arguments):
    return box.report(*arguments).calls("main", "twice")


def test_default_name_and_mode(box, build):
    outcome = box.profile("sh", "-c", 'umask 0; exec "$0"', build("simple.c"))
    assert os.listdir(box.folder) == [f"cygprof.simple.{outcome.pid}.dump"]
    assert stat.S_IMODE(box.dumps()[0].stat().st_mode) == 0o600


@pytest.mark.parametrize("rank", ["OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK"])
def test_pattern_fields(box, build, rank):
    outcome = box.profile(build("simple.c"), env={"CYGPROF_OUTPUT": "%e %p %h %r 100%%.dump", rank: 17})
    assert os.listdir(box.folder) == [f"simple {outcome.pid} {socket.gethostname()} 17 100%.dump"]


def test_a_process_that_reaches_no_hook_leaves_nothing(box):
    assert box.profile("sh", "-c", "ls -A; ls -A", env={"CYGPROF_CLOCK": "sundial"}).out == ""
    assert os.listdir(box.folder) == []


def test_every_earlier_run_is_kept(box, build):
    for rounds in 1, 2, 3, 4:
        box.profile(build("simple.c"), rounds, env=FIXED)
    names = ["app.dump", "app.dump.old", "app.dump.old.1", "app.dump.old.2"]
    assert sorted(os.listdir(box.folder)) == names
    assert [rounds_in(box, name) for name in (*names, ".")] == [4, 3, 1, 2, 4]


def test_files_that_are_not_dumps_stay_as_they_are(box, build):
    texts = {"app.dump": "first", "app.dump.old": "second"}
    for name, text in texts.items():
        (box.folder / name).write_text(text)
    outcome = box.run(build("simple.c"), env=FIXED)
    assert outcome.status == 0 and "app.dump is not a process's dump" in outcome.err
    assert rounds_in(box, f"app.{outcome.pid}.dump") == 10
    assert {name: (box.folder / name).read_text() for name in texts} == texts
    (box.folder / "app.dump").unlink()
    for rounds in 1, 2:
        box.profile(build("simple.c"), rounds, env=FIXED)
    assert (box.folder / "app.dump.old").read_text() == "second" and rounds_in(box, "app.dump.old.1") == 1


def test_an_empty_file_gives_up_its_name(box, build):
    (box.folder / "app.dump").touch()
    box.profile(build("simple.c"), env=FIXED)
    assert rounds_in(box, "app.dump") == 10


@pytest.mark.parametrize("output", ["new/", "new/%p.dump"])
def test_a_missing_folder_is_made(box, build, output):
    outcome = box.cygprof("run", "-o", output, build("simple.c"), 10)
    assert outcome.status == 0 and " leaf " in outcome.err and box.report("new").calls("*", "leaf") > 0


@pytest.mark.parametrize("name, complaint", [("null", None), ("zero", "device"), ("stdout", "device"),
                                             ("smh/", "no such")])
def test_nothing_is_made_among_the_devices(box, build, name, complaint):
    need_namespaces()
    (box.folder / "dev").mkdir()
    script = ("for name in null zero; do touch dev/$name; mount --bind /dev/$name dev/$name; done; "
              "ln -s /proc/self/fd/1 dev/stdout; mount --rbind dev /dev; "
              f'CYGPROF_OUTPUT=/dev/{name} LD_PRELOAD="$0" "$1"')
    outcome = box.run("unshare", "-rm", "sh", "-ec", script, LIBRARY, build("simple.c"), preload=False)
    assert (outcome.status, outcome.out) == (0, "done\n")
    assert complaint in outcome.err if complaint else outcome.err == ""
    assert sorted(os.listdir(box.folder / "dev")) == ["null", "stdout", "zero"] and box.dumps() == []


@pytest.mark.parametrize("padding", ["{}\r", " {} ", "\t{}\r\n"])
def test_values_from_a_file_mean_the_same(box, build, padding):
    (box.folder / "dumps").mkdir()
    box.profile(build("simple.c"), env={"CYGPROF_OUTPUT": padding.format("dumps/"),
                                        "CYGPROF_SKIP": padding.format("leaf")})
    assert box.report("dumps").counts() == {("", "main"): 1, ("main", "twice"): 10}


def test_with_no_argument_the_newest_run_is_read_whole(box, build):
    box.profile(build("simple.c"), 1000)
    box.profile("sh", "-c", '"$0" 1; "$0" 20', build("simple.c"))
    assert (rounds_in(box), rounds_in(box, ".")) == (21, 1021)


def test_processes_of_one_run_get_suffixes(box, build):
    box.profile("sh", "-c", 'for i in 1 2 3 4 5 6 7 8; do "$0" $i & done; wait', build("simple.c"), env=FIXED)
    names = os.listdir(box.folder)
    assert len(names) == 8 and "app.dump" in names
    assert all(name.startswith("app.") and name.endswith(".dump") for name in names)
    assert rounds_in(box) == 36


def test_the_dump_of_a_live_process_is_left_alone(box, build):
    server = box.start(build("server.c"), "idle", env=FIXED)
    read_line(server)
    rival = box.profile(build("simple.c"), env=FIXED)
    server.stdin.write(b"\n")
    server.stdin.close()
    assert wait(server) == 0
    assert sorted(os.listdir(box.folder)) == [f"app.{rival.pid}.dump", "app.dump"]
    assert box.report("app.dump").counts() == {("", "main"): 1, ("main", "serve"): 1, ("serve", "work"): 10}
    assert rounds_in(box, f"app.{rival.pid}.dump") == 10


@pytest.mark.parametrize("target_exists", [True, False])
def test_a_symlink_is_not_followed(box, build, target_exists):
    target = box.folder / "precious"
    if target_exists:
        target.write_text("mine")
    (box.folder / "app.dump").symlink_to(target)
    outcome = box.run(build("simple.c"), env=FIXED)
    (line,) = outcome.err.splitlines()
    assert outcome.status == 0 and "symlink" in line
    assert target.read_text() == "mine" if target_exists else not target.exists()
    assert rounds_in(box, f"app.{outcome.pid}.dump") == 10


def test_a_symlink_in_place_of_the_old_dump_is_not_followed(box, build):
    target = box.folder / "precious"
    target.write_text("mine")
    (box.folder / "app.dump.old").symlink_to(target)
    for rounds in 1, 2:
        box.profile(build("simple.c"), rounds, env=FIXED)
    assert target.read_text() == "mine"
    assert (box.folder / "app.dump.old").is_symlink() and rounds_in(box, "app.dump.old.1") == 1


def test_a_pipe_in_the_way_blocks_neither_the_program_nor_the_reader(box, build):
    os.mkfifo(box.folder / "app.dump")
    assert box.run(build("simple.c"), env=FIXED).status == 0
    assert rounds_in(box) == rounds_in(box, ".") == 10
