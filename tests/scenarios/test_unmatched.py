"""Names that are hard to find, and globs that find nothing."""
import re

from merging import merge

SOURCE = """#include "cygprof.h"
#include <sys/wait.h>
#include <unistd.h>
void in_parent(void) { CYGPROF_ZONE_IN("net", "send"); }
void in_child(void) {}
void skipped(void) {}
int main(void) { skipped(); if (fork()) in_parent(), wait(0); else in_child(); }
"""


def unmatched(report):
    found = (re.match(r"No .*? matches (?:(--\w+) (\S+)|(\S+) in (CYGPROF_\w+))\. ", note) for note in report.warnings)
    return {one[1] or one[4]: one[2] or one[3] for one in found if one}


def build_forking(box):
    (box.folder / "app.c").write_text(SOURCE)
    box.build('$CC $CFLAGS -I"$PROGRAMS/../../../include" app.c -o app')


def test_each_pattern_of_a_setting_that_matched_in_no_process_is_named(box):
    build_forking(box)
    box.run("./app", env={"CYGPROF_KEEP": "in_child,hnadle,in_par*", "CYGPROF_SKIP": "skipped, skpi*",
                          "CYGPROF_SLOWER_THAN": "mian,main=1ns,nope=1ms", "CYGPROF_CATEGORIES": "-n?t,+dsik"})
    merge(box, "merged")
    for source in [], ["merged"]:
        assert unmatched(box.report(*source)) == {"CYGPROF_KEEP": "hnadle", "CYGPROF_SKIP": "skpi*",
                                                  "CYGPROF_SLOWER_THAN": "mian,nope", "CYGPROF_CATEGORIES": "dsik"}


def test_each_pattern_of_a_filter_that_matched_nothing_is_named(box):
    build_forking(box)
    box.profile("./app")
    options = {"--process": "a*,app", "--thread": "app,*", "--function": "main,m*", "--parent": "main,",
               "--under": "main", "--hide": "skipped"}
    assert unmatched(box.report(*(f"{option}={good}" for option, good in options.items()))) == {}
    report = box.report(*(f"{option}=x,{good},y" for option, good in options.items()))
    assert unmatched(report) == {option: "x,y" for option in options}


def test_folded_functions_go_by_all_their_names_and_constructors_by_one(box):
    (box.folder / "app.cpp").write_text("""static volatile int v;
        struct Box { __attribute__((noinline)) Box(); };
        Box::Box() { v = 2; }
        __attribute__((noinline)) void on_read() { v = v + 1; }
        __attribute__((noinline)) void on_write() { v = v + 1; }
        int main() { Box box; on_read(); on_read(); on_write(); }""")
    box.build("$CXX $CFLAGS -ffunction-sections -fuse-ld=lld -Wl,--icf=all app.cpp -o app", variant="cc-gcc-O2")
    box.profile("./app")
    merge(box, "merged")
    for source in box.dumps()[0], "merged":
        assert box.report(source).function("Box::Box")["aliases"] == []
        for name in "on_read", "on_write":
            report = box.report("--function", name, source)
            (edge,) = report.edges
            assert edge["calls"] == 3 and report.warns("on_read", "on_write") and not report.warns("Box")
            assert {edge["function"], *report.function(edge["function"])["aliases"]} == {"on_read", "on_write"}
