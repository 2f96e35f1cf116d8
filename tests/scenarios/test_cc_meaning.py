"""A command line means the same through cygprof cc. test_cc_ways.py tries combinations at random."""
import os
import re
import shutil

import pytest

from harness import CYGPROF, WRAPPER, shell

COMPILERS = ["gcc", "clang"]
LINKERS = ["bfd", "gold", "lld", "mold"]
COUNTS = {("", "main"): 1, ("main", "twice"): 10, ("twice", "leaf"): 20}
APP = """
static volatile int sink;
__attribute__((noinline)) void leaf(void) { sink++; }
__attribute__((noinline)) void twice(void) { leaf(); leaf(); sink++; }
int main(void) { for (int i = 0; i < 10; i++) twice(); return sink - 30; }
"""
OWN_HOOKS = """
int depth;
void __cyg_profile_func_enter(void *function, void *site) { depth++; }
void __cyg_profile_func_exit(void *function, void *site) { depth--; }
"""
# Two coroutines hand control to each other a million times. Only tail calls keep the stack from overflowing.
RELAY = r"""
#include <coroutine>
#include <cstdio>

struct Runner {
    struct promise_type {
        Runner get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
        std::suspend_always initial_suspend() { return {}; }
        std::suspend_always final_suspend() noexcept { return {}; }
        void return_void() {}
        void unhandled_exception() {}
    };
    std::coroutine_handle<> handle;
};

struct HandOver : std::suspend_always {
    std::coroutine_handle<> next;
    std::coroutine_handle<> await_suspend(std::coroutine_handle<>) const { return next; }
};

static Runner runners[2];
static long laps;

static Runner run(int other)
{
    while (++laps < 1000000)
        co_await HandOver{{}, runners[other].handle};
}

int main()
{
    runners[0] = run(1);
    runners[1] = run(0);
    runners[0].handle.resume();
    std::printf("%ld\n", laps);
}
"""


@pytest.fixture
def app(box):
    (box.folder / "app.c").write_text(APP)
    return box


def counts(box):
    box.profile("./app", preload=False)
    box.profile("./app")
    return box.report().counts()


def imports(box, path):
    return shell(f"nm -u {path}", box.folder)


@pytest.mark.parametrize("compiler", COMPILERS)
def test_the_plain_flag_in_a_response_file_does_not_count_twice(app, compiler):
    app.build("echo -O2 -finstrument-functions > inner && echo @inner app.c > outer",
              f"{WRAPPER} {compiler} @outer -o app")
    assert counts(app) == COUNTS


@pytest.mark.parametrize("words", [
    "clang -target bpf -c app.c", "clang --target=aarch64-linux-gnu -c app.c", "clang -m32 -c app.c",
    "clang -target x86_64-windows-gnu -S app.c", "clang -target x86_64-linux-musl -c app.c", "gcc @32 -c app.c",
    "gcc -mx32 -c app.c", "gcc -m16 -c app.c", "gcc -mcmodel=kernel -fno-pie -c app.c",
    "gcc -fno-instrument-functions -c app.c", "gcc -c start.s", "gcc -pipe -g -c start.S", "clang -Werror -c start.s",
    "clang -Werror -c start.S", "gfortran -c sum.f90", "gcc -nostdlib -static start.s",
    "clang -nostdlib -static start.s", "./strange -c app.c", "gcc -E -dM app.c", "clang -E app.c", "gcc -MM app.c"])
def test_what_cannot_have_hooks_is_built_to_the_same_bytes(app, words):
    for name, text in {"32": "-m32", "start.s": '.file "s"\n.globl _start\n_start: ret\n', "start.S": "ret\n",
                       "sum.f90": "subroutine add(a)\n a = a + 1\nend\n",
                       "strange": '#!/bin/sh\n[ "$*" = "-c app.c $3 $4" ] && exec gcc "$@"\n'}.items():
        (app.folder / name).write_text(text)
    app.build("chmod +x strange")
    plain = app.run(*words.split(), "-o", "plain", preload=False)
    assert app.cygprof("cc", *words.split(), "-o", "wrapped") == plain and plain.status == 0
    assert (app.folder / "wrapped").read_bytes() == (app.folder / "plain").read_bytes()


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("words", ["-m32 -m64 app.c", "-O2 -save-temps app.c", "-O2 -g -gsplit-dwarf -pipe app.c",
                                   "-O2 -masm=intel app.c", "-O2 -mcmodel=large app.c", "-O2 --coverage app.c",
                                   "-O2 -fsplit-stack -fuse-ld=gold app.c", "-pipe app.c empty.s", "-x c - < app.c",
                                   "-x c /dev/fd/5 5< app.c", "-O2 -Wa,--fatal-warnings,--noexecstack -g3 app.c"])
def test_unusual_command_lines_are_profiled(app, compiler, words):
    (app.folder / "empty.s").write_text('.section .note.GNU-stack, "", @progbits\n')
    app.build(f"{WRAPPER} {compiler} -o app {words}")
    assert counts(app) == COUNTS


def test_files_after_two_dashes(app):
    app.build(f"{WRAPPER} clang -O2 -o app -- app.c")
    assert counts(app) == COUNTS


@pytest.mark.parametrize("compiler", COMPILERS)
def test_an_unfinished_option_is_the_compilers_error(app, compiler):
    assert app.cygprof("cc", compiler, "app.c", "-o") == app.run(compiler, "app.c", "-o", preload=False)
    assert os.listdir(app.folder) == ["app.c"]


@pytest.mark.parametrize("compiler", COMPILERS)
def test_dependencies_are_the_same(app, compiler):
    app.build(f"{compiler} -MD -c app.c && mv app.d plain.d", f"{WRAPPER} {compiler} -MD -c app.c && cmp app.d plain.d")


@pytest.mark.parametrize("compiler, use", [("gcc", "-Winvalid-pch -include only.h"), ("clang", "-include only.h")])
def test_a_precompiled_header_is_used(app, compiler, use):
    app.build("echo '#define READY' > only.h", f"{WRAPPER} {compiler} -O2 -Werror -x c-header only.h",
              "echo '#error the header was read again' > only.h" if compiler == "gcc" else "true",
              f"{WRAPPER} {compiler} -O2 -Werror {use} app.c -o app")
    assert counts(app) == COUNTS


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("step", ["-c app.c -o part.o", "-pipe -g -c app.c -o part.o",
                                  "-g -S app.c && {} -c app.s -o part.o",
                                  "-S app.c -o - | {} -c -x assembler - -o part.o"])
def test_only_the_compilation_needs_the_wrapper(app, compiler, step):
    app.build(f"{WRAPPER} {compiler} -O2 {step.format(compiler)}", f"{compiler} part.o -o app")
    assert counts(app) == COUNTS


def test_gccs_intermediate_code_links_without_the_wrapper(app):
    app.build(f"{WRAPPER} gcc -O2 -flto -c app.c", "gcc -O2 -flto app.o -o app")
    app.profile("./app")


def test_cmakes_launcher_alone(app):
    (app.folder / "CMakeLists.txt").write_text("cmake_minimum_required(VERSION 3.10)\nproject(app C)\n"
                                               "add_executable(app app.c)\n")
    app.build(f"CC=gcc CFLAGS= cmake . '-DCMAKE_C_COMPILER_LAUNCHER={CYGPROF};cc' && make")
    assert counts(app) == COUNTS


@pytest.mark.parametrize("link", [f"gcc app.o {CYGPROF.parent}/cygprof-hooks.o", f"{WRAPPER} gcc app.o",
                                  f"{WRAPPER} clang app.o"], ids=["object", "gcc", "clang"])
def test_the_flags_written_by_hand(app, link):
    app.build("gcc -O2 -fprofile -mfentry -mfentry-name=__cygprof_fentry__ -minstrument-return=call -c app.c",
              f"{link} -o app")
    assert counts(app) == COUNTS


@pytest.mark.parametrize("compiler", COMPILERS)
def test_the_wrapper_twice(app, compiler):
    app.build(f"{WRAPPER} {WRAPPER} {compiler} -O2 app.c -o app")
    assert counts(app) == COUNTS


@pytest.mark.parametrize("flags", ["-finstrument-functions -finstrument-functions-exclude-function-list=leaf",
                                   "-finstrument-functions-exclude-file-list=leaf.h"])
def test_gccs_exclude_lists_hold(app, flags):
    first, second, rest = APP.strip().split("\n", 2)
    (app.folder / "leaf.h").write_text(f"{first}\n{second}\n")
    (app.folder / "app.c").write_text(f'#include "leaf.h"\n{rest}\n')
    app.build(f"{WRAPPER} gcc -O2 {flags} app.c -o app")
    assert counts(app) == {("", "main"): 1, ("main", "twice"): 10}


@pytest.mark.parametrize("compiler", COMPILERS)
def test_gprof_still_gets_its_counts(app, compiler):
    app.build("echo -pg > flags", f"{WRAPPER} {compiler} -O1 @flags app.c -o app")
    assert counts(app) == COUNTS
    assert re.search(r" 20 .* leaf\n", shell("gprof -b -p app", app.folder))


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("steps", ["-O2 -g app.c -o app", "-O0 -MD -c app.c && grep -q bare.h app.d && $L app.o -o app",
                                   "-O2 -flto -fuse-ld=gold app.c -o app", "-O2 -x c - -o app < app.c"])
def test_a_naked_function(app, compiler, steps):
    (app.folder / "bare.h").write_text("#define BARE __attribute__((__naked__, noinline))\n")
    (app.folder / "app.c").write_text('#include "bare.h"\nBARE int add(int x) { __asm__("lea 2(%rdi), %eax; ret"); }\n'
                                      + APP.replace("twice(); return", "sink = add(sink), twice(); return -20 +"))
    app.build(f"L={compiler}; {WRAPPER} {compiler} {steps}")
    assert {pair: calls for pair, calls in counts(app).items() if pair[1] != "add"} == COUNTS


@pytest.mark.parametrize("compiler", COMPILERS)
def test_the_resolver_of_an_ifunc(app, compiler):
    (app.folder / "app.c").write_text(APP.replace("twice(); return", "call(); return").replace("int main", """
        static void (*choose(void))(void) { return twice; }
        void chosen(void) __attribute__((ifunc("choose")));
        void (*volatile call)(void) = chosen;
        int main"""))
    app.build(f"{WRAPPER} {compiler} -O2 app.c -o app")
    assert {pair: calls for pair, calls in counts(app).items() if pair[1] != "choose"} == COUNTS


@pytest.mark.parametrize("compiler", COMPILERS)
def test_a_programs_own_hooks_do_not_call_themselves(app, compiler):
    (app.folder / "own.c").write_text(OWN_HOOKS)
    app.build(f"{WRAPPER} {compiler} own.c app.c -o app")
    app.profile("./app", preload=False)


def test_an_error_beside_a_naked_function_is_told_once(app):
    (app.folder / "app.c").write_text('__attribute__((naked)) void bare(void) { __asm__("ret"); }\nint x = y;\n')
    assert app.cygprof("cc", "clang", "-c", "app.c") == app.run("clang", "-c", "app.c", preload=False)


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_coroutines_pass_control_without_growing_the_stack(box, compiler):
    (box.folder / "relay.cpp").write_text(RELAY)
    box.build(f"{WRAPPER} {compiler} -std=c++20 -O2 relay.cpp -o app")
    assert box.profile("./app", preload=False).out == box.profile("./app").out == "1000000\n"


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("linker", LINKERS)
@pytest.mark.parametrize("flags", ["-Wl,-z,defs", "-nostdlib", "-flto"])
def test_a_library_imports_no_name_with_exit(app, compiler, linker, flags):
    if (compiler, linker, flags) == ("gcc", "lld", "-flto"):
        flags += " -ffat-lto-objects"
    app.build(f"{WRAPPER} {compiler} -O2 {flags} -fuse-ld={linker} -shared -fPIC app.c -o libapp.so",
              "gcc -L. -lapp '-Wl,-rpath,$ORIGIN' -o app")
    assert "exit" not in imports(app, "libapp.so")
    assert counts(app) == COUNTS


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("linker", LINKERS)
def test_links_without_libc(app, compiler, linker):
    app.build(f"{WRAPPER} {compiler} -fuse-ld={linker} -nostdlib -Wl,-z,defs -shared -fPIC app.c")
    (app.folder / "start.c").write_text('int main(void);\nvoid _start(void)\n'
                                        '{ __asm__ volatile("syscall" :: "a"(60), "D"(main() + 7)); }\n')
    app.build(f"{WRAPPER} {compiler} -O2 -fuse-ld={linker} -nostdlib -static start.c app.c -o app")
    assert app.run("./app", preload=False).status == 7


@pytest.mark.parametrize("linker", LINKERS)
def test_a_programs_own_hooks_get_no_half_calls_from_a_library(app, linker):
    (app.folder / "own.c").write_text(OWN_HOOKS + "void twice(void);\nint main(void) { twice(); return depth; }\n")
    app.build(f"{WRAPPER} clang -fuse-ld={linker} -shared -fPIC app.c -o libapp.so",
              "gcc own.c -rdynamic -L. -lapp '-Wl,-rpath,$ORIGIN' -o app")
    app.profile("./app", preload=False)


@pytest.mark.parametrize("order", [f"ccache {WRAPPER} cc", f"{WRAPPER} ccache cc"], ids=["in front", "behind"])
@pytest.mark.parametrize("change", ["link", "path"])
def test_ccache_notices_another_compiler_and_still_caches(app, order, change):
    # ccache does not trust a file that has only just been written.
    os.utime(app.folder / "app.c", (1e9, 1e9))
    setup = "export CCACHE_DIR=$PWD/cache CCACHE_SLOPPINESS=include_file_ctime"
    for compiler in "gcc", "clang", "gcc":
        folder = "bin" if change == "link" else compiler
        app.build(f"mkdir -p {folder} && ln -sf {shutil.which(compiler)} {folder}/cc",
                  f"{setup}; PATH=$PWD/{folder}:$PATH; {order} -O2 -c app.c -o app.o")
        assert compiler in shell("readelf -p .comment app.o", app.folder).lower()
    hits = re.findall(r"_cache_hit\t(\d+)", shell(f"{setup}; ccache --print-stats", app.folder))
    assert sum(map(int, hits)) == 1
    app.build("gcc app.o -o app")
    assert counts(app) == COUNTS
