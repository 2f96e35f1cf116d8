"""make install, uninstall and deb. An installed cygprof needs nothing from the tree that it was built in."""
import re
import shlex
import shutil

import pytest

from harness import PROGRAMS, ROOT
from installing import files_in, install_once, make  # noqa: F401 (a fixture)


@pytest.mark.slow
def test_install_from_a_copy_that_is_then_deleted(box, build):
    clone = box.folder / "clone"
    shutil.copytree(ROOT, clone, ignore=shutil.ignore_patterns(".git", "build", "cases", "*.dump"))
    # With DESTDIR, the machine's own loader cache is left alone.
    box.build(f"make -C clone -j2 CFLAGS=-O0 install PREFIX=/opt/tools DESTDIR={box.folder}/stage")
    shutil.rmtree(clone)
    prefix = box.folder / "stage/opt/tools"

    outcome = box.run(prefix / "bin/cygprof", "run", "--", build("simple.c"), 21, preload=False)
    assert (outcome.status, outcome.out) == (0, "done\n") and re.search(r"leaf( [*†])? +twice +42 ", outcome.err)
    box.profile(build("simple.c"), env={"LD_PRELOAD": "libcygprof.so", "LD_LIBRARY_PATH": prefix / "lib"})
    assert box.report(reader=prefix / "bin/cygprof-report").calls("twice", "leaf") == 20


def test_what_is_installed(installed):
    files = files_in(installed)
    documents = {f"share/doc/cygprof/docs/{path.name}" for path in (ROOT / "docs").iterdir()}
    headers = {f"include/{path.name}" for path in (ROOT / "include").iterdir()}
    assert files >= documents | headers | {
        "bin/cygprof", "bin/cygprof-report", "lib/libcygprof.so", "lib/cygprof-hooks.o", "lib/pkgconfig/cygprof.pc",
        "lib/cmake/cygprof/cygprof-config.cmake", "lib/cmake/cygprof/cygprof-config-version.cmake",
        "share/man/man1/cygprof.1", "share/man/man3/cygprof.h.3", "share/man/man7/libcygprof.7",
        "share/bash-completion/completions/cygprof", "share/bash-completion/completions/cygprof-report",
        "share/doc/cygprof/README.md", "share/doc/cygprof/CHANGELOG.md",
        "share/doc/cygprof/LICENSE", "share/doc/cygprof/NOTICES"}
    assert all((installed / file).stat().st_mode & 0o066 == 0o044 for file in files)


def test_uninstall_removes_what_was_installed_and_no_more(box):
    stage = box.folder / "a stage"
    others = {f"my tools/{name}" for name in ("bin/other", "share/man/man1/cygprof-mine.1", "include/cygprof_mine.h")}
    for name in others:
        (stage / name).parent.mkdir(parents=True)
        (stage / name).touch()
    where = "PREFIX=/my tools", f"DESTDIR={stage}"
    make("install", *where)
    make("install", *where)
    flags = box.run("pkg-config", "--cflags", "cygprof", env={"PKG_CONFIG_PATH": stage / "my tools/lib/pkgconfig"})
    assert shlex.split(flags.out) == ["-I/my tools/include"]

    make("uninstall", *where)
    assert files_in(stage) == others and not list(stage.rglob("cygprof"))
    make("uninstall", *where)


def test_pkg_config_finds_the_header_and_the_library(box, installed):
    def ask(*question):
        return box.profile("pkg-config", f"--define-variable=prefix={installed}", *question, "cygprof",
                           env={"PKG_CONFIG_PATH": installed / "lib/pkgconfig"}, preload=False).out.strip()

    (box.folder / "app.c").write_text('#include <cygprof.h>\nint main(void) { CYGPROF_ZONE("work"); }\n')
    box.build(f"gcc app.c {ask('--cflags', '--libs')} -o app")
    box.profile("./app", env={"LD_PRELOAD": ask("--variable=preload")})
    assert box.report().calls("", "work") == 1

    assert re.fullmatch(r"\d+\.\d+\.\d+", ask("--modversion"))
    for program in "cygprof", "cygprof-report":
        assert box.profile(installed / "bin" / program, "--version").out == f"cygprof {ask('--modversion')}\n"


def test_the_notices_name_all_that_is_built_in(box, installed):
    notices = (installed / "share/doc/cygprof/NOTICES").read_text()
    assert "== d3-scale\n" in notices and "Mike Bostock" in notices and "&lt;" not in notices

    archive = box.run("gcc", "-print-file-name=libiberty.a").out.strip()
    members = {name: member for member, name in
               re.findall(r":([-\w]+)\.o:\w+ [TRD] (\w+)", box.run("nm", "-A", archive).out)}
    for path in installed / "bin/cygprof", installed / "lib/libcygprof.so":
        linked = {members[name] for name in box.run("nm", "--defined-only", path).out.split() if name in members}
        assert linked == set(re.findall(rf"^([-\w]+)\.c, in .*\b{path.name}\b", notices, re.M)) != set()


def test_the_debian_package_runs_the_main_job(box, build, installed):
    make("deb", f"DEB_FOLDER={box.folder}")
    (package,) = box.folder.glob("cygprof_*_amd64.deb")
    depends = box.run("dpkg-deb", "--field", package, "Depends").out
    assert all(name in depends for name in ("libc6 (>= ", "libdw1", "libglib2.0-0", "libncursesw6"))
    assert {line.split()[1] for line in box.run("dpkg-deb", "--contents", package).out.splitlines()} == {"root/root"}

    box.build(f"dpkg-deb --raw-extract {package} root", "cd root && md5sum --check DEBIAN/md5sums")
    usr = box.folder / "root/usr"
    unzipped = {name.removesuffix(".gz") for name in files_in(usr)}
    assert files_in(installed) - unzipped == {"share/doc/cygprof/LICENSE", "share/doc/cygprof/NOTICES"}
    terms = (usr / "share/doc/cygprof/copyright").read_text()
    assert re.search("the cygprof authors.*libiberty.*d3-shape", terms, re.S)
    assert (usr / "lib/pkgconfig/cygprof.pc").read_text().startswith("prefix=/usr\n")

    box.profile(build("simple.c"), env={"LD_PRELOAD": "libcygprof.so", "LD_LIBRARY_PATH": usr / "lib"})
    assert box.report(reader=usr / "bin/cygprof-report").calls("twice", "leaf") == 20
    box.build(f"{usr}/bin/cygprof cc gcc -O0 -g $PROGRAMS/simple.c -o app")
    outcome = box.run(usr / "bin/cygprof", "run", "--", "./app", 21, preload=False)
    assert outcome.status == 0 and re.search(r"leaf( [*†])? +twice +42 ", outcome.err)

    shutil.copytree(PROGRAMS.parent / "project", box.folder / "project")
    with open(box.folder / "project/CMakeLists.txt", "a") as lists:
        lists.write("find_package(cygprof REQUIRED)\ncygprof_instrument(app part)\n")
    box.build(f"cmake -S project -B built -DCMAKE_PREFIX_PATH={usr} && cmake --build built")
    box.profile("built/app", env={"LD_PRELOAD": usr / "lib/libcygprof.so"})
    assert box.report(*box.folder.glob("cygprof.app.*.dump")).calls("part_run", "callback") == 10
