"""The programs under test, installed as a user would install them."""
import os
import re
import shlex

import pytest

from harness import BUILD, CYGPROF, ROOT, shell


def make(*arguments):
    """The programs stay as they are, whatever has been edited since: other tests are running them."""
    build = os.path.relpath(BUILD, ROOT)
    return shell(shlex.join(["make", "-s", "--old-file=all", f"BUILD={build}", *arguments]), ROOT)


@pytest.fixture(scope="session", name="installed")
def install_once(tmp_path_factory):
    """The folder of PREFIX, which tests must not change. With DESTDIR, the machine's loader cache is left alone."""
    stage = tmp_path_factory.mktemp("stage")
    make("install", "PREFIX=/opt/tools", f"DESTDIR={stage}")
    return stage / "opt/tools"


def help_of(*command):
    return shell(shlex.join([str(CYGPROF), *command, "--help"]), ROOT)


def commands():
    return re.findall(r"^  (\w+)  +[A-Z]", help_of(), re.M)


def options_of(command):
    return set(re.findall(r"^  (?:-\w, )?(--[-\w]+)", help_of(command), re.M))


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_symlink() or path.is_file()}
