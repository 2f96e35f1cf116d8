"""Threads, processes and counters on the page, in a browser."""
import pytest

from browsing import within
from harness import FAST_READER, scripted
from page import make_page, page_of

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


@scripted
def test_counters_are_listed_with_what_they_leave_out(box, tab):
    def counters():
        return [tuple(row.values()) for row in tab.rows(within("Counters"))]
    tab.open(page_of(box, """
        int main(void) {
            for (int i = 0; i < 20; i++) CYGPROF_COUNTER("<i>", i * 1000.5);
            CYGPROF_COUNTER("debt", -2.5e20);
            CYGPROF_COUNTER("debt", __builtin_nan(""));
        }
    """))
    assert [row[:6] for row in counters()] == \
        [("<i>", "20", "19,010", "0", "19,010", "9,505"), ("debt", "1", *["-2.5e+20"] * 4)]
    assert tab.all(f"{within('Counters')} .head p")[0].endswith(": 1 value.")
    tab.click(f"{within('Counters')} th button", "Values")
    tab.click(f"{within('Counters')} th button", "Values")
    assert [row[0] for row in counters()] == ["debt", "<i>"]
    tab.open(make_page(box, "--thread", "program", reader=FAST_READER))
    assert tab.all(f"{within('Counters')} .head p")[0].startswith("They are of whole processes.")


@scripted
def test_several_processes_are_summed_and_told_apart(box, tab):
    page_of(box, """
        SEEN void serve(int ms) { compute_for(ms * MS); }
        int main(int argc, char **argv) {
            for (int i = 0; i < 200; i++) serve(argc > 1 && i == 100 ? atoi(argv[1]) : 1);
        }
    """)
    box.build("cp program other")
    slow = box.profile("./other", 300).pid
    pids = {process["pid"] for process in box.report(".").processes}
    (quick,) = pids - {slow}
    tab.open(make_page(box, "--arguments", ".", reader=FAST_READER))
    assert tab.tiles()["Processes"] == "2" and tab.all(".run span")[0].startswith("and 1 more, exited")
    tab.click(f"{within('Slowest calls')} td a")
    assert f"into process {slow}, on thread other" in tab.facts()["When"]
    tab.press("5")
    assert sorted((row["Command"], row["pid"], row["State"]) for row in tab.rows(within("Processes"))) == \
        [("other 300", str(slow), "exited"), ("program", str(quick), "exited")]
    assert [(row["Process"], row["Total"].split("%")[1], row["Calls"]) for row in tab.rows(within("Threads"))] == \
        [(f"other {slow}", "499 ms", "201"), (f"program {quick}", "200 ms", "201")]
    tab.click(f"{within('Threads')} td a", "serve")
    assert tab.tiles()["Calls"] == "400"
    assert [(row["Thread"], row["Max"]) for row in tab.rows(within("Threads"))] == \
        [(f"other {slow}", "300 ms"), (f"program {quick}", "1.00 ms")]
