"""cygprof cc gcc compiles hooks dormant, and the library wakes them."""
import re

import pytest

from harness import WRAPPER, shell

GCC = f"{WRAPPER} gcc -O2"
LINKERS = ["bfd", "gold", "lld", "mold"]
PRELUDE = """
#include <dlfcn.h>
#include <stdio.h>
#define KEPT __attribute__((noipa))
static volatile int sink;
"""
PART = "KEPT static void leaf(void) { sink++; }\nKEPT void part(void) { leaf(); leaf(); sink++; }\n"
MAIN = "void part(void);\nint main(void) { for (int i = 0; i < 3; i++) part(); return 0; }\n"
# It opens the library anew for each call.
OPENER = """
int main(void)
{
    for (int i = 0; i < 3; i++) {
        void *library = dlopen("./libpart.so", RTLD_NOW | HOW);
        ((void (*)(void))dlsym(library, "part"))();
        dlclose(library);
    }
    return 0;
}
"""
COUNTS = {("", "main"): 1, ("main", "part"): 3, ("part", "leaf"): 6}
LINK = "-L. -lpart '-Wl,-rpath,$ORIGIN' -o app"


def write(box, **sources):
    for name, text in sources.items():
        (box.folder / f"{name}.c").write_text(PRELUDE + text)


def counts(box, *launcher):
    box.profile(*launcher, "./app", preload=False)
    box.profile(*launcher, "./app")
    return box.report().counts()


@pytest.fixture
def app(box):
    write(box, part=PART, main=MAIN, opener=OPENER)
    return box


@pytest.fixture
def refuser(build):
    return build("no_writable_code.c", "-fno-instrument-functions")


@pytest.mark.parametrize("flags", [
    "", "-pipe", "-fno-pie -no-pie", "-fPIC -fno-plt", "-flto", "-flto=2 -pipe", "-save-temps", "-pipe -save-temps=obj",
    "-g -gsplit-dwarf", "-fverbose-asm -dp", "-fcf-protection -fpatchable-function-entry=5,2",
    "-Wa,-mbranches-within-32B-boundaries",
    *(f"-fuse-ld={linker} -ffunction-sections -Wl,--gc-sections" + ",--icf=all" * (linker != "bfd")
      for linker in LINKERS)])
def test_no_code_reaches_a_stub_until_the_library_is_there(app, flags):
    app.build(f"{GCC} {flags} main.c part.c -o app")
    code = shell("objdump -d app", app.folder)
    assert "rex test" in code and not re.search(r"call.*<(__cygprof_fentry__|__return__)>", code)
    assert counts(app) == COUNTS


def test_a_function_starts_at_its_own_line(app):
    app.build(f"{WRAPPER} gcc -O0 -g main.c part.c -o app")
    line = shell("addr2line -s -e app $(nm app | awk '$3 == \"part\" { print $1 }')", app.folder)
    assert line == f"part.c:{(PRELUDE + PART).count(chr(10))}\n"


def test_other_text_passes_through_in_any_locale(app):
    (app.folder / "main.c").write_bytes(b'#include <stdio.h>\nint main(void) { __asm__("# \xff\xfe"); '
                                        b'return puts("\\tcall\\t__return__") < 0; }')
    app.build(f"LC_ALL=C.UTF-8 POSIXLY_CORRECT=1 {GCC} main.c -o app")
    assert app.profile("./app").out == "\tcall\t__return__\n"
    assert app.report().counts() == {("", "main"): 1}


def test_data_in_the_code_that_looks_like_a_hook_is_left_alone(app):
    write(app, main=r'''__asm__(".text; data: .byte 0x40, 0xa9; .long main - . - 4");
                        extern const unsigned char data[];
                        int main(void) { return data[1] != 0xa9; }''')
    app.build(f"{GCC} main.c -o app")
    assert counts(app) == {("", "main"): 1}


@pytest.mark.parametrize("first, second", [("main", "part"), ("part", "main")])
def test_hooks_that_are_plain_calls_mix_with_dormant_ones(app, first, second):
    app.build(f"{GCC} -S {first}.c && gcc -c {first}.s && {GCC} -c {second}.c && gcc main.o part.o -o app")
    assert counts(app) == COUNTS


@pytest.mark.parametrize("linker", LINKERS)
@pytest.mark.parametrize("program", [f"main.c {LINK}", "-DHOW=0 opener.c -o app"], ids=["linked", "opened"])
def test_a_library_without_start_files(app, linker, program):
    app.build(f"{GCC} -fPIC -c part.c && gcc -fuse-ld={linker} -Wl,--gc-sections -shared -nostartfiles part.o "
              "-o libpart.so", f"{GCC} {program}")
    assert counts(app) == COUNTS


@pytest.mark.parametrize("flags", ["-DHOW=0", "-DHOW=RTLD_DEEPBIND", "-DHOW=0 -rdynamic gmon.c",
                                   "-DHOW=0 -fsanitize=address", "-DHOW=0 -fsanitize=thread"])
def test_a_library_is_woken_each_time_that_it_is_opened(app, flags):
    write(app, gmon="__attribute__((no_instrument_function)) void __gmon_start__(void) {}")
    app.build(f"{GCC} -fPIC -shared part.c -o libpart.so", f"{GCC} {flags} opener.c -o app")
    assert counts(app) == COUNTS


def test_preinit_array_calls_into_a_library(app):
    write(app, main="""void part(void);
                       static void first(void) { part(); sink++; }
                       __attribute__((used, section(".preinit_array"))) static void (*entry)(void) = first;
                       int main(void) { return 0; }""")
    app.build(f"{GCC} -fPIC -shared part.c -o libpart.so", f"{GCC} main.c {LINK}")
    assert counts(app) == {("", "first"): 1, ("first", "part"): 1, ("part", "leaf"): 2, ("", "main"): 1}


def test_a_constructor_calls_a_module_whose_own_have_yet_to_run(app):
    write(app, needed="void part(void);\n__attribute__((constructor)) static void early(void) { part(); }")
    app.build("gcc -fPIC -shared needed.c -o libneeded.so",
              f"{GCC} -fPIC -shared part.c -Wl,--no-as-needed ./libneeded.so -o libpart.so",
              f"{GCC} -DHOW=RTLD_NODELETE opener.c -o app")
    assert counts(app) == {**COUNTS, ("main", "part"): 4, ("part", "leaf"): 8}


def test_loading_a_library_wakes_no_retired_hook(app):
    write(app, main="""KEPT static void skipped(void) { sink++; }
                       int main(void)
                       {
                           skipped(), skipped();
                           dlopen("./libpart.so", RTLD_NOW);
                           return ((volatile unsigned char *)skipped)[1] != 0xa9;
                       }""")
    app.build(f"{GCC} -fPIC -shared part.c -o libpart.so", f"{GCC} -fcf-protection=none main.c -o app")
    app.profile("./app", env={"CYGPROF_SKIP": "skipped"})


def test_no_code_is_left_writable(app):
    write(app, main="""int main(void)
                       {
                           FILE *maps = fopen("/proc/self/maps", "r");
                           for (int letter; (letter = getc(maps)) != EOF;)
                               putchar(letter);
                       }""")
    app.build(f"{GCC} main.c -o app")
    assert " rwx" not in app.profile("./app").out


@pytest.mark.parametrize("program", [f"main.c {LINK}", "-DHOW=0 opener.c -o app"], ids=["linked", "opened"])
def test_where_code_may_not_be_writable(app, refuser, program):
    app.build(f"{GCC} -fPIC -shared part.c -o libpart.so", f"{GCC} {program}")
    assert counts(app, refuser, "mprotect") == COUNTS


def test_many_pages_of_hooks_where_code_may_not_be_writable(app, refuser):
    names = [f"f{number}" for number in range(500)]
    write(app, main="".join(f"KEPT void {name}(void) {{ sink++; }}\n" for name in names)
          + f"int main(void) {{ {'(); '.join(names)}(); return 0; }}")
    app.build(f"{GCC} main.c -o app")
    assert counts(app, refuser, "mprotect") == {("", "main"): 1, **{("main", name): 1 for name in names}}


def test_hooks_that_cannot_be_woken_are_told_of_once(app, refuser):
    app.build(f"{GCC} -fPIC -shared part.c -o libpart.so", f"{GCC} -DHOW=0 opener.c -o app")
    outcome = app.run(refuser, "both", "./app")
    assert outcome.status == 0 and outcome.err.count("\n") == 1 and "cannot turn on the hooks" in outcome.err


def test_a_hook_under_a_debuggers_breakpoint_is_woken(app):
    write(app, main=r'''__asm__(".text; stopped: .byte 0xcc, 0xa9; .long __return__ - . - 4");
                        extern const unsigned char stopped[];
                        int main(void) { return stopped[1] != 0xe8; }''')
    app.build(f"{GCC} main.c -o app")
    app.profile("./app")
