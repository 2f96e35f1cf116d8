"""Bash completion, by typing at a shell that loads it from where it is installed."""
import re

import pytest

from harness import ENVIRONMENT, read_line
from installing import commands, install_once, options_of  # noqa: F401 (a fixture)

START = r"""
. /usr/share/bash-completion/bash_completion
bind -x '"\C-t": echo "$READLINE_LINE|"; READLINE_LINE='
"""


class Shell:
    def __init__(self, process):
        self.process = process

    def type(self, keys):
        """The line after those keys."""
        self.process.stdin.write(keys.encode() + b"\x14")
        return read_line(self.process).removesuffix("|")

    def offers(self, line):
        """Alt-* puts all the choices in place of the last word."""
        return set(self.type(line + "\x1b*").split()[len(line.split(" ")) - 1:])


@pytest.fixture
def shell(box, installed):
    (box.folder / "dumps").mkdir()
    for name in "a.dump", "notes.txt":
        (box.folder / name).touch()
    (box.folder / ".start").write_text(START)
    env = {"PATH": f"{installed}/bin:{ENVIRONMENT['PATH']}", "XDG_DATA_DIRS": f"{installed}/share:/usr/share",
           "HOME": box.folder, "INPUTRC": "/dev/null", "TERM": "xterm",
           "BASH_COMPLETION_COMPAT_DIR": box.folder / "none"}
    yield Shell(box.start("bash", "-c", "exec bash --rcfile .start -i 2>.screen", env=env, preload=False))
    screen = (box.folder / ".screen").read_text()
    assert not re.search(r"(bash|sed|grep|tr): (?!cannot set terminal|no job control)", screen)


def test_commands_and_their_options(shell):
    assert shell.offers("cygprof ") == set(commands()) >= {"run", "report", "cc"}
    assert shell.type("cygprof --v\t") == "cygprof --version "
    for command in commands():
        assert shell.offers(f"cygprof {command} -") == options_of(command)


def test_values(shell):
    assert shell.offers("cygprof-report --view ") >= {"edges", "functions", "tree", "slow", "samples"}
    assert shell.offers("cygprof-report --format ") == {"text", "csv", "json", "html", "chrome", "pprof", "callgrind",
                                                        "folded", "dot", "prometheus"}
    assert "text" not in shell.offers("cygprof report --view ")
    assert shell.offers("cygprof report --sort ") >= {"total", "p99", "max"}
    assert shell.offers("cygprof diff --format ") == shell.offers("cygprof list --format ") == {"text", "json"}
    assert shell.offers("cygprof run --clock ") == {"tsc", "monotonic"}
    assert shell.offers("cygprof run --start ") == {"on", "off"}
    assert shell.offers("cygprof run --trace ") == {"all"}
    assert shell.offers("cygprof-report --limit ") == set()
    assert shell.type("cygprof-report --limit=3 --view=hi\t") == "cygprof-report --limit=3 --view=histogram "


def test_files(shell):
    for line in "cygprof-report ", "cygprof report --view tree ", "cygprof-report --since ", "cygprof diff a.dump ":
        assert shell.offers(line) == {"a.dump", "dumps"}
    assert shell.offers("cygprof diff a.dump a.dump ") == set()
    assert shell.type("cygprof merge --symbols du\t") == "cygprof merge --symbols dumps/"
    assert shell.type("cygprof merge -o no\t") == "cygprof merge -o notes.txt "


def test_ctl_and_top(box, shell, start_puppet):
    (box.folder / "a.dump").unlink()
    puppet = start_puppet()
    for command in "ctl", "top":
        offers = shell.offers(f"cygprof {command} ")
        assert offers >= {str(puppet.pid), puppet.dump.name, "dumps"} and str(shell.process.pid) not in offers
    assert shell.offers("cygprof ctl 12 ") == {"start", "stop", "clear", "set"}
    assert shell.offers("cygprof ctl 12 stop ") == set()
    assert shell.offers("cygprof ctl 12 set ") == {
        f"CYGPROF_{name}=" for name in ("OVERHEAD", "KEEP", "SKIP", "CATEGORIES", "SLOWER_THAN", "SAMPLE", "TRACE")}
    line = "cygprof ctl 12 set CYGPROF_KEEP=a::b CYGPROF_"
    assert shell.type(line + "O\t") == line + "OVERHEAD="


@pytest.mark.parametrize("typed, added", [
    ("cygprof run --overhead=3% --keep a::b -- pkg-confi", "g "),
    ("cygprof run -o x.dump pkg-confi", "g "),
    ("cygprof run --start=off -- cygprof-report --view tr", "ee "),
    ("cygprof run -- ./app no", "tes.txt "),
    ("cygprof cc --print pkg-confi", "g ")])
def test_the_program_that_is_run_completes_as_it_would_alone(shell, typed, added):
    assert shell.type(typed + "\t") == typed + added
