"""Names, files and lines are right whichever way a program is compiled, linked and packaged."""
import pytest

from harness import OPTIMISED, PROGRAMS

SOURCE = '"$PROGRAMS/simple.c"'
DETACH = "objcopy --only-keep-debug app app.debug && strip app"
BUILD_ID_PATH = r"symbols/.build-id/$(readelf -n app | sed -n 's|.*Build ID: \(..\)|\1/|p').debug"
BUILDS = {
    "plain": f"$CC $CFLAGS {SOURCE} -o app",
    "dwarf-4": f"$CC $CFLAGS -gdwarf-4 {SOURCE} -o app",
    "dwarf-5": f"$CC $CFLAGS -gdwarf-5 {SOURCE} -o app",
    "line-tables": f"$CC $CFLAGS -g1 {SOURCE} -o app",
    "compressed": f"$CC $CFLAGS -gz {SOURCE} -o app",
    "split-dwarf-4": f"$CC $CFLAGS -gdwarf-4 -gsplit-dwarf -c {SOURCE} && $CC simple.o -o app",
    "split-dwarf-5": f"$CC $CFLAGS -gdwarf-5 -gsplit-dwarf -c {SOURCE} && $CC simple.o -o app",
    "no-pie": f"$CC $CFLAGS -fno-pie -no-pie {SOURCE} -o app",
    "no-plt": f"$CC $CFLAGS -fno-plt -Wl,-z,now {SOURCE} -o app",
    "gold": f"$CC $CFLAGS -fuse-ld=gold {SOURCE} -o app",
    "lld": f"$CC $CFLAGS -fuse-ld=lld {SOURCE} -o app",
    "lld-no-pie": f"$CC $CFLAGS -fuse-ld=lld -fno-pie -no-pie -Wl,--hash-style=sysv {SOURCE} -o app",
    "gc-sections": f'$CC $CFLAGS -ffunction-sections -Wl,--gc-sections "$PROGRAMS/extra.c" {SOURCE} -o app',
    "lto": f'$CC $CFLAGS -flto "$PROGRAMS/extra.c" {SOURCE} -o app',
    "shared": f"$CC $CFLAGS -shared -fPIC {SOURCE} -o libapp.so && $CC -L. -lapp '-Wl,-rpath,$ORIGIN' -o app",
    "debug-link": f"$CC $CFLAGS {SOURCE} -o app && {DETACH} && objcopy --add-gnu-debuglink=app.debug app"
                  " && install -D app.debug .debug/app.debug && rm app.debug",
    "build-id-folder": f"$CC $CFLAGS -Wl,--build-id {SOURCE} -o app && {DETACH}"
                       f" && install -D app.debug {BUILD_ID_PATH} && rm app.debug",
}
COUNTS = {("", "main"): 1, ("main", "twice"): 10, ("twice", "leaf"): 20}


def assert_described(report):
    assert report.warnings == []
    # clang hooks the inline functions of libc's headers too.
    assert {pair: calls for pair, calls in report.counts().items() if pair[1] != "atol"} == COUNTS
    source = PROGRAMS / "simple.c"
    lines = source.read_text().splitlines()
    for name in "main", "twice", "leaf":
        function = report.function(name)
        assert function["file"] == str(source)
        # Where there is only a line table, it is the line of the opening brace.
        own, following = lines[function["line"] - 1:][:2]
        assert f" {name}(" in (lines[function["line"] - 2] if own == "{" else own)
        assert "{" in (own, following)


@pytest.mark.parametrize("variant", OPTIMISED)
@pytest.mark.parametrize("kind", BUILDS)
def test_names_files_and_lines(box, kind, variant):
    box.build("mkdir symbols", BUILDS[kind], variant=variant)
    box.profile("./app")
    assert_described(box.report("--symbols", "symbols"))


def test_a_program_started_through_the_loader(box, build):
    box.profile("/lib64/ld-linux-x86-64.so.2", build("simple.c"))
    assert_described(box.report())
