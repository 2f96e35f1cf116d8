"""One function's page, in a browser."""
import re

import pytest

from browsing import DOWN, ENTER, RIGHT, within
from harness import FAST_READER
from page import make_page

pytestmark = pytest.mark.slow
pytest_plugins = ["browsing"]


def test_a_function_has_a_curve_for_each_caller_and_is_reached_by_keyboard(shop, any_tab):
    tab = any_tab
    tab.open(shop)
    tab.press("/", "lookup buy", DOWN, ENTER)
    assert tab.all("h1") == ["lookup"]
    callers = {row["Caller"]: row for row in tab.rows(within("Callers"))}
    assert sorted(callers) == ["browse", "buy"] and len(tab.all(".curve .area")) == 2
    assert tab.all(".percentile") == [name.lower() + callers["buy"][name] for name in ("p50", "p90", "p99", "Max")]
    assert sorted((row["Thread"].split()[0], row["Calls"]) for row in tab.rows(within("Threads"))) == \
        [("lucky", "660"), ("unlucky", "660")]

    tab.driver.find_element("css selector", '[aria-label="Pick out browse"]').send_keys(ENTER)
    tab.reload()
    assert tab.all(".percentile")[0] == "p50" + callers["browse"]["p50"]
    tab.driver.find_element("css selector", ".curves").send_keys(RIGHT * 8)
    assert "buy120 · 100%" in tab.all("#tip")[0]

    tab.click("td a", "buy")
    assert sorted(row["Callee"].rstrip("*") for row in tab.rows(within("Callees"))) == ["charge", "lookup"]
    tab.back()
    tab.back()
    assert tab.all("input", "e.value") == ["lookup buy"]


def test_the_curve_of_a_single_call_lies_at_its_duration(shop, tab):
    tab.open(shop, "view=functions")
    tab.click("td a .base", "main")
    curve, call = tab.box_of(".curve .area"), tab.box_of(".curve circle")
    assert curve["width"] < 30 and curve["left"] + curve["right"] == pytest.approx(call["left"] + call["right"], abs=4)


def test_picking_out_a_caller_leaves_its_slow_calls(box, tab):
    (box.folder / "two.c").write_text("""
        #include <unistd.h>
        void fetch(int us) { if (us) usleep(us); }
        void near(int i) { fetch(i == 50 ? 200000 : 0); }
        void far(int i) { fetch(i % 30 == 29 ? 100000 : 0); }
        int main(void) { for (int i = 0; i < 100; i++) { near(i); far(i); } }
    """)
    box.build("$CC $CFLAGS two.c -o two")
    box.profile("./two")
    tab.open(make_page(box, reader=FAST_READER), "view=functions&search=fetch+far")
    (row,) = tab.rows()
    assert re.fullmatch(r"[\d.]{3,4}[kM]×", row["p99/p50"])
    assert tab.all("td:not(.text)", "e.scrollWidth > e.clientWidth").count(True) == 0
    tab.press("j", ENTER)
    for caller, stalls in ("far", 3), ("near", 1):
        rows = tab.rows(within("Slow calls"))
        assert {row["Caller"] for row in rows} == {caller} and {row["Call"] for row in rows} >= {"fetch", caller}
        pins = tab.all(".curves .pin")
        assert [pin.split(":")[0].split()[-1] for pin in pins if "blocked" in pin] == [caller] * stalls
        tab.driver.find_element("css selector", '[aria-label="Pick out near"]').send_keys(ENTER)
        tab.settle()
    assert {row["Caller"] for row in tab.rows(within("Slow calls"))} == {"near", "far"}
