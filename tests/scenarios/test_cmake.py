"""find_package(cygprof) and cygprof_instrument, from an installed copy that has been moved to a path with a space."""
import re
import shlex
import shutil

import pytest

from harness import ENVIRONMENT
from installing import install_once  # noqa: F401 (a fixture)

START = "cmake_minimum_required(VERSION 3.10)\nproject(app {})\n"
FIND = "find_package(cygprof REQUIRED)\n"
APP = "add_executable(app main.c)\n"
NINJA, MAKEFILES = "Ninja", "Unix Makefiles"
slow = pytest.mark.slow


@pytest.fixture(scope="module")
def prefix(installed, tmp_path_factory):
    return shutil.copytree(installed, tmp_path_factory.mktemp("moved") / "my tools", symlinks=True)


def source(name, *callees):
    """A function that no optimiser can remove, in C or C++."""
    linkage = '#ifdef __cplusplus\nextern "C"\n#endif\n'
    declared = "".join(f"{linkage}int {callee}(void);\n" for callee in callees)
    calls = "".join(f"{callee}(); " for callee in callees)
    return (f"{declared}{linkage * (name != 'main')}__attribute__((noinline)) int {name}(void)\n"
            f'{{ {calls}__asm__ volatile(""); return 0; }}\n')


class Project:
    def __init__(self, box, prefix):
        self.box, self.prefix = box, prefix
        self.write({"main.c": source("main")})

    def write(self, files):
        for name, text in files.items():
            (self.box.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.box.folder / name).write_text(text)

    def run(self, *command, **env):
        return self.box.run(*command, preload=False, env={"CCACHE_DIR": self.box.folder / "cache", **env})

    def configure(self, text, *options, languages="C", generator=NINJA, **env):
        self.write({"CMakeLists.txt": START.format(languages) + text})
        return self.run("cmake", "-B", "build", "-G", generator, f"-DCMAKE_PREFIX_PATH={self.prefix}",
                        "-DCMAKE_BUILD_TYPE=RelWithDebInfo", *options, **env)

    def build(self, text, *options, **how):
        """Neither step may so much as warn."""
        configured = self.configure(text, *options, **how)
        assert (configured.status, configured.err) == (0, "")
        built = self.run("cmake", "--build", "build")
        assert (built.status, built.err) == (0, "") and "warning" not in built.out, built.out

    def counts(self, program="build/app"):
        for dump in self.box.dumps():
            dump.unlink()
        self.box.profile(program)
        return self.box.report().counts() if self.box.dumps() else {}


@pytest.fixture
def project(box, prefix):
    return Project(box, prefix)


# The program is named first and gets its libraries later, and the package is first found in another folder.
TEAM = {
    "CMakeLists.txt": """
        include(FetchContent)
        FetchContent_Declare(fetched SOURCE_DIR ${CMAKE_SOURCE_DIR}/fetched)
        FetchContent_MakeAvailable(fetched)
        add_subdirectory(parts)
        find_package(cygprof REQUIRED)
        add_executable(app main.cpp)
        cygprof_instrument(app)
        cygprof_instrument(team::shared objects fetched app)
        target_link_libraries(app PRIVATE archive team::shared objects fetched left_alone)
        target_precompile_headers(app PRIVATE <cygprof.h>)
        add_executable(tool tool.c)
        target_link_libraries(tool $<$<CONFIG:RelWithDebInfo>:archive>)
        """,
    "parts/CMakeLists.txt": """
        find_package(cygprof REQUIRED)
        add_library(archive STATIC archive.c inner.c)
        add_library(shared SHARED shared.cpp)
        add_library(team::shared ALIAS shared)
        add_library(objects OBJECT objects.c)
        add_library(left_alone STATIC left_alone.c)
        set_target_properties(archive PROPERTIES UNITY_BUILD ON)
        target_link_libraries(archive m)
        cygprof_instrument(archive)
        """,
    "fetched/CMakeLists.txt": "project(fetched C)\nadd_library(fetched fetched.c)\n",
    "main.cpp": source("main", "archive", "shared", "objects", "fetched", "left_alone"),
    "tool.c": "#include <cygprof.h>\n" + source("main", "archive"),
    "parts/archive.c": source("archive", "inner"),
    "parts/shared.cpp": "#include <cygprof.h>\n" + source("shared"),
    "fetched/fetched.c": source("fetched"),
    **{f"parts/{name}.c": source(name) for name in ("inner", "objects", "left_alone")},
}


@pytest.mark.parametrize("compilers, generator, lto", [
    ("gcc g++", NINJA, "ON"), pytest.param("gcc g++", MAKEFILES, "ON", marks=slow),
    pytest.param("gcc g++", MAKEFILES, "OFF", marks=slow), pytest.param("clang clang++", NINJA, "OFF", marks=slow),
    pytest.param("clang clang++", MAKEFILES, "ON", marks=slow)])
def test_every_kind_of_target(project, compilers, generator, lto):
    project.write(TEAM)
    cc, cxx = compilers.split()
    project.build(TEAM["CMakeLists.txt"], f"-DCMAKE_INTERPROCEDURAL_OPTIMIZATION={lto}", languages="C CXX",
                  generator=generator, CC=cc, CXX=cxx, LDFLAGS="-fuse-ld=lld" * (cc == "clang"))
    assert project.counts() == {("", "main"): 1, ("archive", "inner"): 1,
                                **{("main", name): 1 for name in ("archive", "shared", "objects", "fetched")}}
    assert project.counts("build/tool") == {("", "archive"): 1, ("archive", "inner"): 1}


def test_the_code_is_that_of_cygprof_cc_and_other_targets_are_unchanged(project):
    project.build(APP + "add_executable(other main.c)\n")
    plain = (project.box.folder / "build/other").read_bytes()
    project.build(FIND + APP + "add_executable(other main.c)\ncygprof_instrument(app)\n")
    assert (project.box.folder / "build/other").read_bytes() == plain

    project.box.build(f"{shlex.quote(str(project.prefix))}/bin/cygprof cc cc -O2 -g main.c -o app",
                      "objcopy -O binary -j .text app by-hand && objcopy -O binary -j .text build/app by-cmake",
                      "cmp by-hand by-cmake")


def test_a_build_folder_that_has_objects_without_hooks(project):
    """With the package under /usr, the header's folder is one of the compiler's own and changes no flag."""
    known_folder = f"list(APPEND CMAKE_C_IMPLICIT_INCLUDE_DIRECTORIES [[{project.prefix}/include]])\n"
    for call, counts in ("", {}), ("cygprof_instrument(app)", {("", "main"): 1}), ("", {}):
        project.build(known_folder + FIND + APP + call, generator=MAKEFILES)
        assert project.counts() == counts


@pytest.mark.parametrize("before, after", [
    ("set(CMAKE_C_COMPILER_LAUNCHER ccache)", ""),
    ("", f"set_target_properties(app PROPERTIES C_COMPILER_LAUNCHER {shutil.which('ccache')})"),
    ("set(CMAKE_C_COMPILER_LAUNCHER ${CMAKE_COMMAND} -E env CCACHE_COMPRESS=1 ccache)", ""),
    ("set_property(GLOBAL PROPERTY RULE_LAUNCH_COMPILE ccache)", "")], ids=["before", "after", "env", "rule"])
def test_ccache_still_caches(project, before, after):
    # ccache does not trust a file that has only just been written.
    project.box.build("touch -d '1 hour ago' main.c", "printf 'sloppiness = include_file_ctime\\n' | "
                      "install -D /dev/stdin cache/ccache.conf")
    project.build(f"{FIND}{before}\n{APP}cygprof_instrument(app)\n{after}\n")
    assert project.run("cmake", "--build", "build", "--clean-first").status == 0
    assert sum(map(int, re.findall(r"_cache_hit\t(\d+)", project.run("ccache", "--print-stats").out))) == 1
    assert project.counts() == {("", "main"): 1}


def test_any_other_launcher_still_runs(project):
    project.write({"note": 'echo "$1" >>../notes; shift; exec "$@"\n'})
    project.build(FIND + APP + """cygprof_instrument(app)
        set_property(TARGET app PROPERTY C_COMPILER_LAUNCHER sh ../note compile)
        set_property(TARGET app PROPERTY C_LINKER_LAUNCHER sh ../note link)""")
    assert (project.box.folder / "notes").read_text() == "compile\nlink\n"
    assert project.counts() == {("", "main"): 1}


@pytest.mark.parametrize("setting", [{"CMAKE_C_COMPILER_LAUNCHER": "cygprof;cc"}, {"CC": "cygprof cc gcc"}], ids=str)
def test_a_build_that_already_goes_through_cygprof_cc(project, setting, monkeypatch):
    monkeypatch.setitem(ENVIRONMENT, "PATH", f"{project.prefix}/bin:{ENVIRONMENT['PATH']}")
    project.build(FIND + APP + "cygprof_instrument(app)", **setting)
    assert project.counts() == {("", "main"): 1}


def test_an_exported_library_needs_no_cygprof(project):
    project.write({"part.c": "#include <cygprof.h>\n" + source("part"), "main.c": source("main", "part")})
    project.build(FIND + """add_library(part part.c)
        cygprof_instrument(part)
        install(TARGETS part EXPORT part DESTINATION lib)
        install(EXPORT part FILE part-config.cmake DESTINATION lib/cmake/part)""")
    project.box.build("cmake --install build --prefix usr", "rm -r build", "! grep -ri cygprof usr/lib/cmake")
    project.prefix = project.box.folder / "usr"
    project.build("find_package(part REQUIRED)\n" + APP + "target_link_libraries(app part)")
    assert project.counts() == {("", "part"): 1}


def test_the_header_alone(project):
    project.write({"main.c": '#include <cygprof.h>\nint main(void) { CYGPROF_ZONE("work"); }\n'})
    project.build(FIND + APP + "target_link_libraries(app PRIVATE cygprof::cygprof)")
    assert project.counts() == {("", "work"): 1}


def test_a_prefix_that_is_reached_through_a_link(project):
    """As /lib leads to /usr/lib."""
    (project.box.folder / "root").mkdir()
    (project.box.folder / "root/lib").symlink_to(project.prefix / "lib")
    project.prefix = project.box.folder / "root"
    project.build(FIND + APP + "cygprof_instrument(app)")
    assert project.counts() == {("", "main"): 1}


def test_versions(project):
    version = project.run(project.prefix / "bin/cygprof", "--version").out.split()[1]
    major, minor, _ = map(int, version.split("."))
    requests = {"": 1, f"{major}": 1, f"{major}.{minor}": 1, f"{version} EXACT": 1, f"{major}.{minor + 1}": 0,
                f"{major + 1}": 0, "0.0.1 EXACT": 0, f"0.0.1...{version}": 1, f"0.0.1...<{version}": 0,
                f"0.0.1...{major + 1}": 1}
    text = "".join(f"find_package(cygprof {request} QUIET NO_DEFAULT_PATH PATHS ${{CMAKE_PREFIX_PATH}})\n"
                   "message(${cygprof_FOUND})\n" for request in requests)
    assert dict(zip(requests, map(int, project.configure(text, languages="NONE").err.split()))) == requests


@pytest.mark.parametrize("text, cause", [
    ("cygprof_instrument(${unset})", "needs at least one target"),
    ("cygprof_instrument(later)", "later is not a target"),
    ("add_library(theirs STATIC IMPORTED)\ncygprof_instrument(theirs)", "theirs is imported"),
    ("add_library(headers INTERFACE)\ncygprof_instrument(headers)", "headers is an interface library"),
    ("add_custom_target(docs)\ncygprof_instrument(docs)", "docs is a custom target"),
    ("set(CMAKE_VERSION 3.20)\ncygprof_instrument(app)", "needs CMake 3.21"),
    ("set(CMAKE_GENERATOR Xcode)\ncygprof_instrument(app)", "Xcode ignores launchers")])
def test_wrong_use_is_explained(project, text, cause):
    outcome = project.configure(FIND + text, languages="NONE")
    assert outcome.status != 0 and cause in " ".join(outcome.err.split())


def test_a_precompiled_header_is_shared_only_between_like_targets(project):
    project.write({"common.h": "#include <stdio.h>\n"})
    text = FIND + APP + """add_library(base main.c)
        target_precompile_headers(base PRIVATE common.h)
        target_precompile_headers(app REUSE_FROM base)\n"""
    for target in "app", "base":
        outcome = project.configure(f"{text}cygprof_instrument({target})")
        assert outcome.status != 0 and "app reuses the precompiled header of base" in " ".join(outcome.err.split())
    project.build(text + "cygprof_instrument(app base)")
    assert project.counts() == {("", "main"): 1}


def test_sources_in_another_language_are_named(project):
    project.write({"solver.f90": ""})
    outcome = project.configure(FIND + APP + "cygprof_instrument(app)\ntarget_sources(app PRIVATE solver.f90)")
    assert outcome.status == 0 and "these sources of app do not: solver.f90" in " ".join(outcome.err.split())


def test_code_that_cannot_have_hooks_stops_the_build(project):
    assert project.configure(FIND + """add_library(part main.c)
        cygprof_instrument(part)
        target_compile_options(part PRIVATE -m32)""").status == 0
    outcome = project.run("cmake", "--build", "build")
    assert outcome.status != 0 and "cannot add hooks: they are for 64-bit programs on x86-64 Linux" in outcome.out
