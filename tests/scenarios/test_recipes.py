"""Each code block of docs/building.md, taken from the page and run against an installed copy."""
import json
import os
import re
import shlex
import shutil
import signal
from pathlib import Path

import pytest

from harness import PROGRAMS, ROOT, Report, need_namespaces, needs_root, read_line, wait
from installing import install_once  # noqa: F401 (a fixture)

pytestmark = pytest.mark.slow

PAGE = (ROOT / "docs/building.md").read_text()
BLOCKS = {section.split("\n")[0]: re.findall(r"^```\w+\n(.*?)^```", section, re.M | re.S)
          for section in PAGE.split("\n## ")}
COUNTS = {("", "main"): 1, ("main", "part_run"): 10, ("part_run", "step"): 10, ("part_run", "callback"): 10}
SERVICE_USER, OTHER_USER = 61234, 61235


@pytest.fixture
def bash(box, installed):
    """Runs commands in a copy of project/, for a user who has cygprof's prefix in the usual search paths."""
    shutil.copytree(PROGRAMS.parent / "project", box.folder, dirs_exist_ok=True)
    shutil.copy(box.folder / "plain.mk", box.folder / "Makefile")
    # The staged file names the prefix that it was meant for.
    text = (installed / "lib/pkgconfig/cygprof.pc").read_text()
    (box.folder / "cygprof.pc").write_text(re.sub("^prefix=.*", f"prefix={installed}", text))

    def run(commands):
        outcome = box.run("bash", "-ec", commands, preload=False, env={
            "PATH": f"{installed}/bin:{os.environ['PATH']}", "PKG_CONFIG_PATH": box.folder,
            "CCACHE_DIR": box.folder / "cache"})
        assert outcome.status == 0, outcome
        return outcome.out
    return run


def counts_of(box, program):
    assert box.profile(program).out == "10\n"
    return box.report().counts()


def test_the_page_has_no_block_that_these_tests_leave_out():
    assert [len(blocks) for blocks in BLOCKS.values() if blocks] == [2, 1, 2, 1, 1, 2, 3]
    assert PAGE.count("```") == 2 * 12 and "\n    " not in PAGE


def test_cmake_targets(box, bash):
    (box.folder / "CMakeLists.txt").write_text("cmake_minimum_required(VERSION 3.21)\nproject(app C CXX)\n" +
                                               BLOCKS["CMake"][0])
    bash("cmake -B build && cmake --build build")
    assert counts_of(box, "build/app") == COUNTS


@pytest.mark.parametrize("lto", ["OFF", "ON"])
def test_cmake_without_editing(box, bash, lto):
    bash(f"{BLOCKS['CMake'][1].strip()} -DCMAKE_INTERPROCEDURAL_OPTIMIZATION={lto}\ncmake --build build")
    assert counts_of(box, "build/app") == COUNTS


@pytest.mark.parametrize("lto", ["false", "true"])
def test_meson(box, bash, lto):
    (dependency,) = re.findall(r"`(dependency\(.*?\))`", PAGE)
    (box.folder / "meson.build").write_text(f"""project('app', 'c', 'cpp', default_options: ['b_lto={lto}'])
        executable('app', 'app.cpp', link_with: shared_library('part', 'part.c'), dependencies: {dependency},
                   cpp_args: ['-include', 'cygprof.h'])""")
    bash(BLOCKS["Meson"][0])
    assert counts_of(box, "build/app") == COUNTS


def test_make(box, bash):
    bash(BLOCKS["Make and autotools"][0])
    assert counts_of(box, "./app") == COUNTS


def test_autotools(box, bash):
    bash(f"rm Makefile; autoreconf -i\n{BLOCKS['Make and autotools'][1]}")
    assert counts_of(box, "./app") == COUNTS


def test_ccache_keeps_objects_with_and_without_hooks_apart(box, bash):
    clean = "rm *.o *.so app\n"
    # ccache does not trust a file that has only just been written.
    bash(f"touch -d '1 hour ago' *; ccache -o sloppiness=include_file_ctime\n"
         f"make CC='ccache gcc' CXX='ccache g++'\n{clean}{BLOCKS['ccache'][0]}{clean}{BLOCKS['ccache'][0]}")
    assert sum(map(int, re.findall(r"_cache_hit\t(\d+)", bash("ccache --print-stats")))) == 2
    assert counts_of(box, "./app") == COUNTS


def test_link_time_optimisation(box, bash):
    bash(BLOCKS["Link-time optimisation"][0])
    # The other functions are inlined across the files.
    assert counts_of(box, "./app") == {("", "main"): 1, ("main", "step"): 10}


def as_json(command):
    """The tests that read a service's dump are root already, or own the dump."""
    return command.strip().removeprefix("sudo ") + " --format json"


def assert_is_the_servers(report, state):
    source = PROGRAMS / "resident.c"
    handle = report.function("handle")
    assert report.states == [state] and report.calls("main", "handle") == 1000 and report.retired() == {"step"}
    assert handle["file"] == str(source) and " handle(" in source.read_text().splitlines()[handle["line"] - 1]


def as_user(user):
    return f"setpriv --reuid={user} --regid={user} --clear-groups --no-new-privs"


@needs_root
@pytest.mark.parametrize("forbids_writable_code", [False, True])
def test_systemd_unit(box, bash, build, installed, forbids_writable_code):
    need_namespaces()
    unit, read = BLOCKS["A systemd unit"]
    (box.folder / "server.service").write_text(unit + "MemoryDenyWriteExecute=yes\n" * forbids_writable_code)
    settings = re.findall(r"^(\w+)=(.*)", unit, re.M)
    command, state = dict(settings)["ExecStart"], dict(settings)["StateDirectory"]
    assert {name for name, _ in settings} == {"ExecStart", "DynamicUser", "StateDirectory", "Environment"}
    variables = [re.sub("%(.?)", lambda specifier: {"%": "%", "S": "/var/lib"}[specifier[1]], word)
                 for name, value in settings if name == "Environment" for word in shlex.split(value)]

    # A machine on which cygprof and the server are installed, and the folders are as DynamicUser leaves them.
    bash(f"""cp -a {installed} local; chmod 755 local
        cp {build("no_writable_code.c", variant="plain-gcc-O2")} local/bin
        cygprof cc gcc -O2 -g {PROGRAMS}/resident.c -o {command.replace("/usr/", "", 1)}
        mkdir -p lib/private/{state} cache; chmod 700 lib/private; chown {SERVICE_USER} lib/private/{state}
        ln -s private/{state} lib/{state}""")
    machine = """mount --bind local /usr/local; mount --bind lib /var/lib; mount --bind cache /var/cache
        ldconfig -X -C ld.so.cache; mount --bind ld.so.cache /etc/ld.so.cache; PATH=/usr/local/bin:/usr/bin:/bin\n"""
    service = f"""mount -t tmpfs -o mode=755 none /var/lib/private; mkdir /var/lib/private/{state}
        mount --bind lib/private/{state} /var/lib/private/{state}; cd /; mount -t tmpfs none /tmp
        exec {as_user(SERVICE_USER)} {"no_writable_code mprotect" * forbids_writable_code} \\
        /usr/bin/env -i {shlex.join(variables)} """

    def on_the_machine(script, how=box.run):
        return how("unshare", "-m", "sh", "-ec", machine + script, preload=False)

    def report():
        outcome = on_the_machine(as_json(read))
        assert outcome.status == 0, outcome.err
        return Report(outcome.out)

    verified = on_the_machine("systemd-analyze verify --man=no ./server.service")
    assert (verified.status, verified.out + verified.err) == (0, "")

    helper = on_the_machine(service + "/bin/sh -c '/bin/echo prepared'")
    assert (helper.status, helper.out, helper.err) == (0, "prepared\n", "")
    assert not list((box.folder / "lib/private" / state).iterdir())

    server = on_the_machine(service + command, box.start)
    assert read_line(server) == "served"
    assert_is_the_servers(report(), "running")
    refused = on_the_machine(f"cd /; {as_user(OTHER_USER)} {as_json(read)}")
    assert refused.status != 0 and "Permission denied" in refused.err
    server.stdin.close()
    assert wait(server) == 0
    assert [b"saves less" in line for line in server.stderr.read().splitlines()] == [True] * forbids_writable_code
    assert_is_the_servers(report(), "exited")


def build_image(box, dockerfile, root):
    """Does what docker build would, with this machine's glibc as the base. Returns the variables and command."""
    steps = dict(line.split(" ", 1) for line in dockerfile.splitlines())
    assert list(steps) == ["FROM", "COPY", "ENV", "CMD"]
    *sources, folder = steps["COPY"].split()
    base = re.findall(r"/\S+", box.run("ldd", "/bin/true", preload=False).out)
    for source, into in [(path, str(Path(path).parent)) for path in base] + [(name, folder) for name in sources]:
        (root / into[1:]).mkdir(parents=True, exist_ok=True)
        shutil.copy(box.folder / source, root / into[1:])
    return shlex.split(steps["ENV"]), json.loads(steps["CMD"])


def test_container(box, bash):
    need_namespaces()
    dockerfile, commands, read = BLOCKS["A container"]
    prepare, docker_build, docker_run = commands.splitlines()
    (image,) = re.fullmatch(r"docker build -t (\w+) \.", docker_build).groups()
    outside, inside = re.fullmatch(rf'docker run -d -v "\$PWD/(\w+):(/\w+)" {image}', docker_run).groups()
    bash(f"cygprof cc gcc -O2 -g {PROGRAMS}/resident.c -o server\n{prepare}")
    variables, command = build_image(box, dockerfile, box.folder / "root")
    bash(f"mkdir {outside} root{inside} root/proc")
    bash(f"gcc -O2 {PROGRAMS}/enter_root.c -o enter_root")
    start = (f"mount --bind {outside} root{inside}; mount -t proc proc root/proc; "
             f"exec ./enter_root root {shlex.join(command)} {shlex.join(variables)}")

    for restarts, ending in enumerate(["cut-short", "exited", "cut-short"]):
        container = box.start("unshare", "-rmpf", "sh", "-ec", start, preload=False)
        assert read_line(container) == "served"
        report = Report(bash(as_json(read)))
        assert_is_the_servers(report, "running")
        assert report.processes[0]["pid"] == 1
        if ending == "cut-short":
            os.kill(int(Path(f"/proc/{container.pid}/task/{container.pid}/children").read_text()), signal.SIGKILL)
        else:
            container.stdin.close()
        wait(container)
        assert b"cygprof" not in container.stderr.read()
        assert_is_the_servers(Report(bash(as_json(read))), ending)
        assert len(list((box.folder / outside).iterdir())) == restarts + 1

    shutil.rmtree(box.folder / "root")
    assert_is_the_servers(Report(bash(as_json(read.strip() + "/*.old"))), "exited")
