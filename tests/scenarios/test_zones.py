"""Zones and categories, and `cygprof list`."""
import json
import re
import shutil

import pytest

from harness import PROGRAMS, read_line, scripted, wait
from zoning import INCLUDE, STRICT, compiler, ways, zone_counts


def line_of(source, text):
    lines = (PROGRAMS / source).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)


ANONYMOUS = f"anonymous:{line_of('zones.c', 'CYGPROF_SCOPE')}"
CATEGORIES = {("all", "send"): 1, ("all", "seal"): 1}
BASICS = {
    ("", "load"): 1, ("", "all"): 1, ("all", "round"): 10, ("round", "early"): 8, ("early", "_Z4latev"): 4,
    ("round", ANONYMOUS): 8, ("round", "header"): 8, ("all", "library"): 1, ("library", "header"): 1,
    ("all", "descend"): 1, ("descend", "descend"): 99, ("all", "land"): 3, ("land", "jump"): 3, ("land", "landed"): 3,
    **CATEGORIES,
}


def assert_is_sound(report):
    assert set(report.warnings) <= {warning for warning in report.warnings if "that clang inlined" in warning}
    assert not report.counts("open_calls")
    assert not [function["name"] for function in report.json["functions"] if "cygprof" in function["name"]]
    report.assert_times_add_up()


@ways("gcc-plain-O2", "clang-hooks-O2-g")
def test_zones_in_c(box, made, way):
    program = made("zones", way)
    alone = box.profile(program, preload=False)
    assert not box.dumps()
    assert box.profile(program) == alone
    assert zone_counts(box) == BASICS
    report = box.report()
    assert_is_sound(report)
    if "hooks" in way:
        assert report.calls("return_early", "early") == 8 and report.calls("round", "anonymous") == 8


@ways("clang-plain-O2")
def test_zones_in_cxx(box, made, way):
    box.profile(made("zones++", way))
    area = f"area:{line_of('zones.cpp', 'CYGPROF_SCOPE')}"
    assert zone_counts(box) == {
        ("", "all"): 1, ("all", "inline"): 2, ("inline", area): 2, ("inline", "destroy"): 2, ("all", "twice"): 3,
        ("all", "try"): 5, ("try", "attempt"): 5, ("attempt", "fail"): 5, ("attempt", "destroy"): 5,
        ("try", "catch"): 5, ("all", "lambda"): 1, ("all", "task"): 1}
    report = box.report("--view", "functions")
    assert report.function("twice")["calls"] == 3 or "plain" not in way
    assert not box.report().counts("open_calls")
    assert not report.warns("did not see") and not report.warns("matched no open call")


def test_the_dump_alone_describes_a_zone(box, made):
    shutil.copytree(made("zones").parent, box.folder / "bin")
    box.profile("bin/zones")
    shutil.rmtree(box.folder / "bin")
    assert box.cygprof("merge", "-o", "merged", *box.dumps()).err == ""
    for dump in (*box.dumps(), "merged"):
        report = box.report(dump)
        assert report.warnings == []
        seal = report.function("seal")
        assert (seal["category"], seal["file"]) == ("net.tls", str(PROGRAMS / "zones.c"))
        assert seal["line"] == line_of("zones.c", '"seal"')
        assert report.function("_Z4latev")["signature"] == "_Z4latev"
        assert report.function("library")["module"].endswith("/libzones.so")


@pytest.mark.parametrize("family", ["gcc", pytest.param("clang", marks=pytest.mark.slow)])
def test_plugins_that_come_and_go(box, made, family):
    box.build(*(f"""{compiler(f"{family}-plain-O2")} -shared -fPIC -DPLUGIN='"{name}"' "$PROGRAMS/zones_library.c" """
                f"-o {name}.so" for name in ("one", "two")))
    box.profile(made("zones"), "plugins")
    assert box.report().counts() == {("", "load"): 1, ("", "all"): 1, ("all", "one"): 2, ("all", "two"): 2}
    counters = box.report("--view", "counters").json["counters"]
    assert {row["counter"]: row["values"] for row in counters} == {"one count": 2, "two count": 2}


def test_a_forked_child_has_its_parents_zones_and_categories(box, made):
    parent = box.profile(made("zones"), "fork", env={"CYGPROF_CATEGORIES": "-net.tls"}).pid
    (child,) = (dump for dump in box.dumps() if str(parent) not in dump.name)
    assert box.report(child).counts() == {("fork", "send"): 1}


@pytest.mark.parametrize("categories, on", [
    ("debug.*", {"send", "dump packet", "seal"}),
    ("-net*", set()),
    ("-net*, net.tls", {"seal"}),
    ("-*,debug.net,default", {"dump packet"}),
])
def test_categories(box, made, categories, on):
    box.profile(made("zones"), env={"CYGPROF_CATEGORIES": categories})
    functions = box.report().json["functions"]
    assert {function["name"] for function in functions if "net" in function["category"]} == on


def test_ctl_reaches_a_process_whose_zones_are_all_off(box, made):
    process = box.start(made("zones"), "serve", env={"CYGPROF_CATEGORIES": "-*"})

    def calls_after(passes):
        for _ in range(passes):
            process.stdin.write(b"\n")
            assert read_line(process) == "ready"
        return box.report().calls("*", "quiet")

    assert read_line(process) == "ready"
    assert calls_after(2) == 0
    assert box.cygprof("ctl", process.pid, "set", "CYGPROF_CATEGORIES=debug.*").status == 0
    assert calls_after(3) == 3
    assert box.cygprof("ctl", process.pid, "set", "CYGPROF_CATEGORIES=").status == 0
    assert calls_after(4) == 3
    process.stdin.close()
    assert wait(process) == 0


@pytest.mark.parametrize("family", ["gcc", "clang"])
def test_a_zone_that_is_off_never_enters_the_library(box, family):
    (box.folder / "off.c").write_text("""
        #include <cygprof.h>
        static int entries;
        static void count(const void *zone, void *site) { entries++; }
        int main(void) {
            cygprof_module_.library = &(struct cygprof_library_){.enter = count, .leave = count};
            { CYGPROF_ZONE_IN("debug.x", "off"); }
            return entries;
        }""")
    box.build(f"{compiler(f'{family}-plain-O2')} off.c -o off")
    assert box.run("./off").status == 0
    assert box.run("./off", env={"CYGPROF_CATEGORIES": "debug.x"}).status == 2


def test_skip_names_zones(box, made):
    box.profile(made("zones"), env={"CYGPROF_SKIP": "round,descend"})
    report = box.report()
    assert report.retired() == {"round", "descend"}
    assert (report.calls("all", "early"), report.calls("*", "round"), report.calls("*", "descend")) == (8, 0, 0)


@scripted
def test_a_slow_zone_is_kept_and_the_fast_ones_sifted_out(box, made):
    box.profile(made("zones"), "requests", env={"CYGPROF_SLOWER_THAN": "request=140ms"})
    report = box.report()
    assert (report.calls("all", "request"), report.calls("request", "parse")) == (1, 1)


def test_no_budget_retires_a_zone_and_the_advice_says_so(box, made):
    outcome = box.cygprof("run", "--overhead", "3%", "--", made("zones"), "busy", env={"COLUMNS": "200"})
    assert "No budget retires zones" in outcome.err and "CYGPROF_OVERHEAD" not in outcome.err
    assert box.report().calls("all", ANONYMOUS) == 1000000


def test_run_knows_a_program_whose_zones_were_not_reached(box):
    (box.folder / "idle.c").write_text(
        '#include <cygprof.h>\nint main(int argc, char **argv) { if (argc > 1) { CYGPROF_ZONE("never"); } }')
    box.build(f"{compiler('gcc-plain-O0')} idle.c -o idle")
    outcome = box.cygprof("run", "--", "./idle")
    assert "no zone" in outcome.err and "Rebuild" not in outcome.err


@pytest.mark.parametrize("family", ["gcc", pytest.param("clang", marks=pytest.mark.slow)])
@pytest.mark.parametrize("source", ["zones.c", "zones.cpp", "steered.c"])
def test_disabled_it_leaves_no_trace(box, family, source):
    command = compiler(f"{family}-plain-O0", "c" if source.endswith(".c") else "c++")
    warnings = "-Wall -Wextra -Werror" if source == "steered.c" else STRICT
    box.build(f'{command} {warnings} -DCYGPROF_DISABLE -c "$PROGRAMS/{source}" -o disabled.o')
    assert not re.search(b"(?i)cygprof|dump packet|lambda\0", (box.folder / "disabled.o").read_bytes())


@pytest.mark.parametrize("family", ["gcc", "clang"])
def test_disabled_it_evaluates_no_argument_and_leaves_none_unused(box, family):
    (box.folder / "off.c").write_text("""
        #include <cygprof.h>
        static int calls;
        static int depth(void) { return ++calls; }
        static const char *path(void) { calls++; return "copy"; }
        int main(void) { CYGPROF_COUNTER("depth", depth()); return cygprof_snapshot(path()) + 1 + calls; }\n""")
    box.build(f"{compiler(f'{family}-plain-O0')} {STRICT} -DCYGPROF_DISABLE off.c -o off")
    box.profile("./off")


@pytest.mark.parametrize("family", ["gcc", "clang"])
@pytest.mark.parametrize("zone", ['CYGPROF_ZONE("a")', "CYGPROF_ADOPT(0)", 'CYGPROF_GL_ZONE("a")'])
def test_a_jump_past_a_zone_does_not_compile(box, family, zone):
    (box.folder / "jump.c").write_text("""#include <cygprof_gl.h>
        int f(int n) { if (n) goto out; ZONE; out: return n; }\n""")
    command = f"{compiler(f'{family}-plain-O0')} {STRICT} -Wvla -fsyntax-only jump.c"
    box.build(f"{command} '-DZONE={{{zone};}}'", f"{command} -w '-DZONE={zone}' 2>&1 | grep 'error: .*jump'")


@pytest.mark.parametrize("command", [
    "gcc", "gcc -DCYGPROF_DISABLE", "clang -DCYGPROF_DISABLE", "clang --target=arm64-apple-macos"])
def test_a_zone_is_a_declaration_in_any_build(box, command):
    (box.folder / "any.c").write_text(
        '#include <cygprof_gl.h>\nint f(void) { CYGPROF_SCOPE(); int n = 1; return n; }\n')
    box.build(f"{command} {INCLUDE} {STRICT} -std=c99 -Wdeclaration-after-statement -c any.c")


def listed(box, program):
    outcome = box.cygprof("list", "--format", "json", program)
    assert (outcome.status, outcome.err) == (0, "")
    return json.loads(outcome.out)


def test_list_reads_stripped_programs_and_their_libraries(box, made):
    shutil.copytree(made("zones").parent, box.folder, dirs_exist_ok=True)
    box.build("strip zones libzones.so")
    listing = listed(box, "zones")
    assert not box.dumps() and listing["warnings"] == []
    assert {row["name"]: row["on_by_default"] for row in listing["categories"]} == {
        "default": True, "library": True, "net": True, "net.tls": True, "debug.net": False, "debug.quiet": False}
    assert {"kind": "zone", "name": "seal", "category": "net.tls", "file": str(PROGRAMS / "zones.c"),
            "line": line_of("zones.c", '"seal"'), "module": "zones"} in listing["sites"]
    assert [site["line"] for site in listing["sites"] if site["name"] is None] == [line_of("zones.c", "CYGPROF_SCOPE")]
    assert [site["name"] for site in listed(box, "libzones.so")["sites"]] == ["header", "library", "load"]
    text = box.cygprof("list", "zones").out
    assert re.search(r"debug\.net +off +1 zone\n", text) and re.search(r"library +load .*:\d+ in libzones.so\n", text)

    (box.folder / "libzones.so").unlink()
    (warning,) = listed(box, "zones")["warnings"]
    assert "libzones.so" in warning and "LD_LIBRARY_PATH" in warning


@ways("clang-plain-O2")
def test_list_has_each_site_once(box, made, way):
    sites = [(site["kind"], site["name"]) for site in listed(box, made("zones++", way))["sites"]]
    assert len(sites) == len(set(sites))
    assert {("zone", "twice"), ("zone", "inline"), ("zone", "destroy"), ("counter", "sum")} <= set(sites)


@pytest.mark.parametrize("family", ["gcc", "clang"])
def test_names_may_have_any_letters_and_come_from_macros(box, family):
    names = ['say "hi"', "100% %s", "{a|b} $0", "C:\\dir\\n", "größe 日本語", "a; b # c", "load(file) const"]
    literals = [json.dumps(name, ensure_ascii=False) for name in names]
    (box.folder / "odd.c").write_text(f"""
        #include <cygprof.h>
        #define JOINED "from" " a macro"
        int main(void) {{
            {" ".join(f"{{ CYGPROF_ZONE_IN({literal}, {literal}); }}" for literal in literals)}
            {{ CYGPROF_ZONE_IN("", JOINED); }}
            CYGPROF_COUNTER("", 1);
        }}\n""", encoding="utf-8")
    box.build(f"{compiler(f'{family}-plain-O2')} {STRICT} odd.c -o odd")
    box.profile("./odd")
    assert box.report().counts() == {("", name): 1 for name in [*names, "from a macro"]}
    assert {(site["category"], site["name"]) for site in listed(box, "odd")["sites"]} == {
        *zip(names, names, strict=True), (None, "from a macro"), (None, None)}
    text = box.cygprof("list", "odd").out
    assert re.search(r"\n {20}from a macro +odd.c:6\n", text) and re.search(r"\n  \(unnamed\) +odd.c:7\n", text)


def test_list_of_other_files(box, made):
    assert "has no zones" in box.cygprof("list", "true").out
    (box.folder / "script").write_text("#!/bin/sh\n")
    (box.folder / "cut").write_bytes(made("zones").read_bytes()[:900])
    assert box.cygprof("list", "cut").status in (0, 2)
    for arguments, cause in ((["script"], "not a program"), (["missing"], "No such file"), ([], "name one program"),
                             (["--format", "csv", "true"], "text, json")):
        outcome = box.cygprof("list", *arguments)
        assert outcome.status == 2 and cause in outcome.err
