"""Which packages scripts/quickstart and make test install, and when. apt, sudo and the compiler are stand-ins."""
import os
import shutil

import pytest

from harness import ROOT

PACKAGES = "build for-building command builder\ntest for-testing command tester\nlint for-linting command linter\n"
STAND_INS = {
    "id": 'echo "$USER_ID"',
    "sudo": 'echo sudo >>"$LOG"; [ "$SUDO" = allows ] && exec "$@"',
    "apt-cache": "echo 'Version: 1'",
    "apt-get": """for word; do case $word in
        update | install) echo "$word" >>"$LOG" ;;
        for-building) echo "$word" >>"$LOG"; ln -s /bin/true "${0%/*}/builder" ;;
        for-*) echo "$word" >>"$LOG"; ln -s /bin/true "${0%/*}/tester" ;;
        esac; done""",
    # The build ends at its first step, which shows how far it came.
    "compiler": 'echo compile >>"$LOG"; exit 1',
}


@pytest.fixture
def fresh(box):
    """Runs a command in a tree whose packages are all missing. Returns its outcome, and what the stand-ins saw."""
    for path in ROOT.iterdir():
        if path.name not in ("scripts", "build"):
            (box.folder / path.name).symlink_to(path)
    shutil.copytree(ROOT / "scripts", box.folder / "scripts")
    (box.folder / "scripts/packages.txt").write_text(PACKAGES)
    tools, log = box.folder / "stand-ins", box.folder / "log"
    tools.mkdir()
    for name, body in STAND_INS.items():
        (tools / name).write_text(f"#!/bin/sh\n{body}\n")
        (tools / name).chmod(0o755)

    def run(*command, user_id=0, sudo="allows"):
        log.write_text("")
        outcome = box.run(*command, preload=False, env={
            "PATH": f"{tools}:{os.environ['PATH']}", "LOG": log, "USER_ID": user_id, "SUDO": sudo, "CC": "compiler",
            "BUILD": "build"})
        before, compiled, after = log.read_text().partition("compile\n")
        assert set(after.split()) <= {"compile"}
        return outcome, (before + compiled).split()
    return run


def test_quickstart_installs_only_what_the_build_needs(fresh):
    assert fresh("scripts/quickstart")[1] == ["update", "install", "for-building", "compile"]


def test_make_test_installs_the_rest_once_and_first(fresh):
    assert fresh("make", "-j8", "test")[1] == ["update", "install", "for-building", "for-testing", "compile"]
    assert fresh("make", "-j8", "test")[1] == ["compile"]


def test_a_user_installs_through_sudo(fresh):
    fresh("scripts/packages", "install", "build")
    assert fresh("make", "test", user_id=1000)[1] == ["sudo", "update", "sudo", "install", "for-testing", "compile"]


def test_packages_that_cannot_be_installed_are_named(fresh):
    outcome, seen = fresh("make", "-j8", "test", user_id=1000, sudo="refuses")
    assert outcome.status != 0 and set(seen) == {"sudo"}
    assert "cygprof: missing packages: for-building for-testing\n" in outcome.err
    assert "scripts/packages install test" in outcome.err


def test_other_uses_of_make_install_nothing(fresh):
    outcome, seen = fresh("make")
    assert "update" not in seen and "cygprof: missing packages: for-building\n" in outcome.err
    outcome, seen = fresh("make", "-n", "test")
    assert "update" not in seen and outcome.status == 0
