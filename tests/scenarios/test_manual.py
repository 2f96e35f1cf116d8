"""The manual pages, as man shows them."""
import re

import pytest

from harness import ROOT
from installing import commands, install_once, options_of  # noqa: F401 (a fixture)

FOR_THE_SOURCE_TREE = {"architecture.md", "development.md", "install.md"}


@pytest.fixture
def man(box, installed):
    def show(name):
        return box.profile("man", "--warnings", name, env={"MANPATH": installed / "share/man", "MANWIDTH": 80},
                           preload=False).out
    return show


def pages(installed):
    return sorted((installed / "share/man").glob("*/*"))


def test_each_command_has_a_page_with_its_options(man):
    assert len(commands()) >= 8
    for command in commands():
        text = man(f"cygprof-{command}")
        assert re.search(rf"^SYNOPSIS\n +cygprof {command} ", text, re.M)
        assert set(re.findall(r"^ {7}(?:-\w, )?(--[-\w]+)", text, re.M)) >= options_of(command) != set()
        assert f"cygprof-{command}(1)" in man("cygprof")


def test_the_library_and_the_header_have_pages(man):
    text = man("libcygprof")
    assert re.search(r"CYGPROF_MAX_SIZE\n +Default: 1G\n", text)
    for option in options_of("run") - {"--help", "--version"}:
        assert "CYGPROF_" + option[2:].upper().replace("-", "_") in text
    assert "CYGPROF_ZONE(" in man("cygprof.h")


def test_the_pages_are_clean_and_lose_no_word_of_the_docs(box, installed, man):
    names = {f"{page.stem}({page.suffix[1:]})" for page in pages(installed)}
    shown = set()
    for page in pages(installed):
        text = man(page.stem)
        assert not re.search(r"`|\]\(|\|---|\*\*\w|\\f[BIRC(]|‐\n|^ *: ", text, re.M), page.name
        assert set(re.findall(r"[-.\w]*cygprof[-.\w]*\(\d\)", text)) <= names
        assert re.search(rf'"{page.stem} - \w', box.profile("lexgrog", page, preload=False).out)
        shown.update(re.findall(r"\w+", text.lower()))
    for path in (ROOT / "docs").glob("*.md"):
        if path.name not in FOR_THE_SOURCE_TREE:
            text = re.sub(r"!\[.*?\]\(.*?\)|\]\(.*?\)|^```.*", " ", path.read_text(), flags=re.M)
            assert set(re.findall(r"\w+", text.lower())) - shown == set(), path.name


def test_every_link_leads_somewhere():
    for path in [ROOT / "README.md", ROOT / "CHANGELOG.md", *(ROOT / "docs").glob("*.md")]:
        for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", path.read_text()):
            other = path.parent / target if target else path
            assert other.exists(), f"{path.name}: {target}"
            headings = re.findall(r"^#+ (.*)", other.read_text(), re.M) if anchor else []
            anchors = {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
            assert not anchor or anchor in anchors, f"{path.name}: {target}#{anchor}"


def test_every_field_of_every_view_is_described(box, build):
    box.profile(build("simple.c"))
    described = set(re.findall(r"`(\w+)`", (ROOT / "docs/json.md").read_text()))
    views = re.search(r"Views:\n(.*?)\n\n", box.cygprof("report", "--help").out, re.S)[1]
    for view in re.findall(r"^  (\w+)", views, re.M):
        fields = set(box.read("--view", view, "--format", "csv").out.splitlines()[0].split(","))
        assert len(fields) >= 5 and fields - described == set(), view
