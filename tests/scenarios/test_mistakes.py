"""Each usual mistake gets a message with its cause and its cure."""
import os
import shutil

import pytest

from harness import needs_root

SIMPLE = '"$PROGRAMS/simple.c" -o app'


def assert_refused(outcome, *phrases):
    assert (outcome.status, outcome.out) == (2, "")
    assert all(phrase in outcome.err for phrase in phrases), outcome.err


@pytest.mark.parametrize("step, cause, cure", [
    (f"$CC -g {SIMPLE}", "no hooks", "cygprof cc"),
    ('$CC -c "$PROGRAMS/simple.c" && $CC $CFLAGS simple.o -o app', "no hooks", "make clean"),
    (f"$CC $CFLAGS -static {SIMPLE}", "statically linked", "without -static"),
    (f"$CC $CFLAGS -static-pie {SIMPLE}", "statically linked", "without -static"),
    (f'$CC $CFLAGS "$PROGRAMS/own_hooks.c" {SIMPLE}', "defines __cyg_profile_func_enter", "without its own"),
    (r"printf '#!/bin/sh\necho done\n' > app && chmod +x app", "a script", "-finstrument-functions"),
], ids=["no-flag", "old-objects", "static", "static-pie", "own-hooks", "script"])
def test_a_program_that_leaves_no_dump(box, step, cause, cure):
    box.build(step)
    outcome = box.cygprof("run", "./app")
    assert (outcome.status, outcome.out) == (0, "done\n")
    assert "./app left no dump" in outcome.err and cause in outcome.err and cure in outcome.err


@needs_root
def test_a_set_uid_program(box, build):
    if os.statvfs(box.folder).f_flag & os.ST_NOSUID:
        pytest.skip("this file system ignores set-uid")
    app = shutil.copy(build("simple.c"), box.folder / "app")
    os.chown(app, 65534, 65534)
    os.chmod(app, 0o4755)
    assert "set-uid" in box.cygprof("run", "./app").err


def test_some_old_object_files(box):
    box.build('$CC -g -c "$PROGRAMS/extra.c"', f"$CC $CFLAGS extra.o {SIMPLE}")
    box.profile("./app")
    assert box.report().warns("without hooks", "extra.c", "make clean")


def test_no_dump_here(box):
    assert_refused(box.read(), "no dump", "cygprof cc", "cygprof run")
    assert_refused(box.read("typo.dump"), "typo.dump", "No such file")


def test_a_program_in_place_of_a_dump(box, build):
    assert_refused(box.read(build("simple.c")), "is a program", f"cygprof run -- {build('simple.c')}")


def test_the_report_does_not_overwrite_a_dump(box, build):
    box.profile(build("simple.c"), env={"CYGPROF_OUTPUT": "app.dump"})
    assert_refused(box.read("-o", "app.dump"), "would overwrite")
    assert box.report().calls("twice", "leaf") == 20


def test_built_without_g(box):
    box.build(f"$CC -O2 -finstrument-functions {SIMPLE}")
    box.profile("./app")
    report = box.report()
    assert report.warns("without -g", "Add -g")
    assert (report.calls("twice", "leaf"), report.function("leaf")["file"]) == (20, None)


@pytest.mark.parametrize("before, after, cause, is_named", [
    ("strip app", "true", "is stripped", False),
    ("true", "rm app", "is gone", True),
    ("true", f"$CC $CFLAGS -Dleaf=other {SIMPLE}", "has been rebuilt", True),
], ids=["stripped", "gone", "rebuilt"])
@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_a_binary_without_its_lines_is_cured_by_symbols(box, build_id, before, after, cause, is_named):
    box.build(f"$CC $CFLAGS -Wl,--build-id={build_id} {SIMPLE}", "mkdir kept", "cp -p app kept", before)
    box.profile("./app")
    box.build(after)
    report = box.report()
    assert report.warns(cause, "--symbols")
    (busiest,) = (function for function in report.json["functions"] if function["calls"] == 20)
    assert busiest["name"] == "leaf" if is_named else busiest["name"].startswith("app+0x")
    assert busiest["file"] is None

    cured = box.report("--symbols", "kept")
    assert (cured.warnings, os.path.basename(cured.function("leaf")["file"])) == ([], "simple.c")


@pytest.mark.parametrize("step, phrases", [
    ('$CC $CFLAGS -gsplit-dwarf -c "$PROGRAMS/simple.c" && $CC simple.o -o app && rm simple.dwo', [".dwo"]),
    (f"$CC $CFLAGS {SIMPLE} && objcopy --compress-debug-sections=zstd app", ["zstd", "-gz=zlib"]),
], ids=["dwo-missing", "zstd"])
def test_debug_data_out_of_reach_gives_lines_or_says_why_not(box, step, phrases):
    box.build(step)
    box.profile("./app")
    report = box.report()
    assert report.calls("twice", "leaf") == 20
    assert report.warns(*phrases) if report.function("leaf")["file"] is None else report.warnings == []


def test_another_build_of_the_same_name_lends_no_names(box):
    box.build("mkdir kept", f"$CC $CFLAGS -O0 -Wl,--build-id=none {SIMPLE}", "mv app kept",
              f"$CC $CFLAGS -Wl,--build-id=none {SIMPLE}", "strip app")
    box.profile("./app")
    report = box.report("--symbols", "kept")
    assert {function["name"][:6] for function in report.json["functions"]} == {"app+0x"}
