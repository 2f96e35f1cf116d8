"""An installed cygprof needs nothing from the tree that it was built in."""
import re
import shutil

from harness import ROOT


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
