"""docs/walkthrough.md, followed against an installed copy. The shop runs on the scripted machine, where the only long
waits are its sleeps and its fsync, so the page's story holds under any load."""
import re

import pytest

from browsing import bench_browser
from installing import install_once  # noqa: F401 (a fixture)
from walkthrough import BLOCK, PAGE, PICTURES, REMAKE, Mismatch, Reader, excerpt, words_in

pytestmark = pytest.mark.slow

TEXT = PAGE.read_text()


@pytest.fixture(scope="module")
def followed(tmp_path_factory, installed):
    """A reader who has taken every step and seen every line shown, and the page with that reader's figures."""
    reader = Reader.on_scripted_machine(tmp_path_factory.mktemp("walkthrough"), installed)
    return reader, reader.follow(TEXT)


def test_the_page_has_nothing_that_these_tests_leave_out():
    assert {kind for kind, _ in BLOCK.findall(TEXT)} == {"sh", "diff", "text"}
    assert not re.search(r"^(```|    )", BLOCK.sub("", TEXT), re.M)
    assert re.findall(r"!\[.*\]\((.*)\)", TEXT) == list(PICTURES)


def test_only_figures_and_spacing_may_differ():
    shown = "  62%  find: p99 4.69 ms, 3,168 calls, catalog.cpp:24\n...\nFAIL\n"
    lines = " 100%  find: p99 973 ns, 12 calls,\n       catalog.cpp:24\n"
    assert excerpt(f"first\n{lines}more\nFAIL\n", shown) == f"{lines}...\nFAIL\n"
    for old, new in ("find", "take"), ("p99", "p50"), (":24", ":25"), ("FAIL", "FAIL not"), ("FAIL", "no FAIL"):
        with pytest.raises(Mismatch):
            excerpt(f"{lines}FAIL\n".replace(old, new), shown)
    with pytest.raises(Mismatch):
        excerpt(f"FAIL\n{lines}", shown)


def test_the_mend_takes_the_sync_out_of_the_p99(followed):
    _, page = followed
    assert re.search(r"Server::handle: p99 30\.0ms→\d+ns\n", page)
    assert re.search(r"Server::handle: p99 \d+ns→30\.0ms\n", page) and "\nExit status 1\n" in page


def test_the_gate_passes_a_change_that_keeps_the_mend(followed):
    reader, _ = followed
    assert "5 old runs against 5 new, taken by turns" in reader.run("sh gate.sh build build")


def test_the_page_still_shows_what_the_pictures_do(followed):
    """The browser is its own, because the size that it is given would outlast the test."""
    reader, _ = followed
    browser = bench_browser()
    with browser.chromium() as driver:
        for picture in PICTURES:
            _, words = reader.look(browser, driver, picture)
            assert "handle" in words
            assert words == words_in(PAGE.with_name(picture).read_bytes()), f"{picture} is out of date. Run {REMAKE}."
