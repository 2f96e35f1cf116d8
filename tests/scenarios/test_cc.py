"""cygprof cc stands wherever a compiler does. test_toolchains.py has its names and lines."""
import shlex
import shutil

import pytest

from harness import PROGRAMS, WRAPPER

WRAPPED = ["cc-gcc-O2", "cc-clang-O2"]
COUNTS = {("", "main"): 1, ("main", "part_run"): 10, ("part_run", "step"): 10, ("part_run", "callback"): 10}
LINK = "-L. -lpart '-Wl,-rpath,$ORIGIN' -o app"


@pytest.fixture
def project(box):
    shutil.copytree(PROGRAMS.parent / "project", box.folder, dirs_exist_ok=True)
    return box


def assert_works(box):
    assert box.profile("./app", preload=False).out == "10\n" and box.dumps() == []
    assert box.profile("./app").out == "10\n"
    report = box.report(".")
    assert report.counts() == COUNTS and report.warnings == []
    assert not list(box.folder.glob("gmon.out*"))


@pytest.mark.parametrize("variant", WRAPPED)
@pytest.mark.parametrize("steps", [
    pytest.param("make -f plain.mk", id="make"),
    pytest.param('CXXFLAGS="$CFLAGS" cmake . && make', id="cmake", marks=pytest.mark.slow),
    pytest.param("autoreconf -i && ./configure --prefix=$PWD/usr && make install && ln -sf usr/bin/app app",
                 id="autotools", marks=pytest.mark.slow)])
def test_build_systems(project, steps, variant):
    project.build(steps, variant=variant)
    assert_works(project)


@pytest.mark.parametrize("variant", WRAPPED)
@pytest.mark.parametrize("flags", ["-Wall -Wextra -Werror -Wl,--fatal-warnings,-z,defs", "-flto", "-fno-plt", "-pipe",
                                   "-Os", "-fomit-frame-pointer", "-finstrument-functions"])
def test_flags_at_each_step(project, variant, flags):
    compile_flags = flags.split(" -Wl,")[0]
    project.build(f"$CC $CFLAGS {compile_flags} -fPIC -c part.c && $CC $CFLAGS {flags} -shared part.o -o libpart.so",
                  f"$CXX $CFLAGS {compile_flags} -c app.cpp && $CXX $CFLAGS {flags} app.o {LINK}", variant=variant)
    assert_works(project)


@pytest.mark.parametrize("variant", WRAPPED)
@pytest.mark.parametrize("steps", [
    pytest.param("$CC $CFLAGS -c part.c && ar rcs libpart.a part.o && "
                 f"$CXX $CFLAGS -fno-pie -no-pie app.cpp {LINK}", id="archive"),
    pytest.param("$CC $CFLAGS -c part.c && $CC -r part.o -o all.o && $CXX $CFLAGS app.cpp all.o -o app", id="partial"),
    pytest.param("$CC $CFLAGS -S part.c && $CC -Werror -c part.s && $CXX $CFLAGS app.cpp part.o -o app", id="assembly"),
    pytest.param("$CC $CFLAGS -c part.c && $CXX $CFLAGS part.o -x c++ - -o app < app.cpp", id="stdin"),
    pytest.param("echo -c part.c > words && $CC $CFLAGS -Werror @words && $CXX $CFLAGS app.cpp part.o -o app",
                 id="response-file"),
    pytest.param("$CC $CFLAGS -Werror -x c-header part.h -o part.pch && $CC $CFLAGS -c part.c && "
                 "$CXX $CFLAGS app.cpp part.o -o app", id="precompiled-header")])
def test_other_ways_to_a_program(project, variant, steps):
    project.build(steps, variant=variant)
    assert_works(project)


@pytest.mark.parametrize("variant", WRAPPED)
def test_a_static_program_runs(project, variant):
    project.build("$CC $CFLAGS -c part.c && $CXX $CFLAGS -static app.cpp part.o -o app", variant=variant)
    assert project.profile("./app", preload=False).out == "10\n"


@pytest.mark.parametrize("part, app", [("cc-gcc-O2", "gcc-O2"), ("gcc-O2", "cc-gcc-O2"), ("cc-gcc-O2", "cc-clang-O2"),
                                       ("clang-O2", "cc-gcc-O2")])
@pytest.mark.parametrize("is_shared", [False, True])
def test_kinds_of_hooks_mix_in_one_process(project, part, app, is_shared):
    project.build("$CC $CFLAGS -fPIC -c part.c" + " && $CC -shared part.o -o libpart.so" * is_shared, variant=part)
    project.build("$CXX $CFLAGS -c app.cpp", variant=app)
    project.build(f"g++ app.o {LINK}" if is_shared and app == "gcc-O2" else
                  f"{WRAPPER} clang++ app.o " + (LINK if is_shared else "part.o -o app"))
    assert_works(project)


@pytest.mark.parametrize("variant", WRAPPED)
def test_inlined_functions_have_no_hooks(box, build, variant):
    box.profile(build("../../cases/inline_chain/main.c", variant=variant))
    report = box.report()
    assert (report.calls("main", "host"), report.calls("*", "inner"), report.calls("*", "middle")) == (100, 0, 0)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("words", ["-v", "--version", "-dumpversion", "-print-file-name=libc.so", "-E part.c",
                                   "-M part.c", "-fsyntax-only part.c", "-c missing.c", "-v -I include", ""])
def test_questions_get_the_compilers_own_answer(project, compiler, words):
    command = [compiler, *words.split()]
    assert project.cygprof("cc", *command) == project.run(*command, preload=False)


def test_print_shows_a_command_that_works(project):
    project.build("$CC $CFLAGS -c part.c")
    printed = project.cygprof("cc", "--print", "g++", "-O2", "-DWORDS=a b", "app.cpp", "part.o", "-o", "app").out
    assert "-DWORDS=a b" in shlex.split(printed) and not (project.folder / "app").exists()
    project.build(printed)
    assert_works(project)


@pytest.mark.parametrize("words, status", [([], 2), (["-O2", "app.c"], 2), (["app.c"], 127)], ids=str)
def test_a_missing_compiler_is_explained(box, words, status):
    outcome = box.cygprof("cc", *words)
    assert outcome.status == status and "cygprof cc gcc" in outcome.err


def test_strict_refuses_only_what_cannot_have_hooks(project):
    project.build(f"{WRAPPER} --strict gcc -O2 -g -c part.c && {WRAPPER} --strict clang++ -O2 -g -c app.cpp",
                  f"{WRAPPER} --strict clang++ app.o part.o -o app")
    assert_works(project)
    causes = {"gcc -m32": "-m32", "clang --target=aarch64-linux-gnu": "aarch64", "true": "true does not"}
    for words, cause in causes.items():
        outcome = project.cygprof("cc", "--strict", *words.split(), "-c", "part.c")
        assert outcome.status == 2 and "cannot add hooks" in outcome.err and cause in outcome.err
    mistake = "gcc", "--no-such-option", "-c", "part.c"
    assert project.cygprof("cc", "--strict", *mistake) == project.run(*mistake, preload=False)
