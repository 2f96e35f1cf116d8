"""Threads, processes and counters on the page, in a browser."""
import pytest

from browsing import within
from harness import FAST_READER
from page import make_page

pytestmark = pytest.mark.slow
pytest_plugins = ["browsing"]


def test_a_crash_shows_where_each_thread_was(box, start_puppet, tab):
    puppet = start_puppet()
    puppet.tell("threads 2", "join", "work 1", "nest")
    puppet.process.kill()
    puppet.process.wait()
    tab.open(make_page(box, reader=FAST_READER), "view=threads")
    (row,) = tab.rows(within("Open calls"))
    assert row["Stack"].startswith("mainnestedLast to end") and "work" in row["Stack"]
    assert tab.rows(within("Processes"))[0]["State"] == "cut short"
    assert not any(tab.all(f"{within('Processes')} td", "e.scrollWidth > e.clientWidth"))
