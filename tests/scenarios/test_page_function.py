"""One function's page, in a browser."""
import re

import pytest

from browsing import DOWN, ENTER, RIGHT, within
from harness import scripted
from page import data_of, page_of, prepared

pytestmark = pytest.mark.slow
pytest_plugins = ["browsing"]


@scripted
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


@scripted
def test_picking_out_a_caller_leaves_its_slow_calls_and_says_its_part_in_them(box, tab):
    tab.open(page_of(box, """
        SEEN void fetch(int ms) { ms ? sleep_for(ms * MS) : compute_for(US); }
        SEEN void near(int i) { fetch(i == 50 ? 200 : 0); }
        SEEN void far(int i) { fetch(i % 30 == 29 ? 100 : 0); }
        int main(void) { for (int i = 0; i < 100; i++) { near(i); far(i); } }
    """), "view=functions&search=fetch+far")
    (row,) = tab.rows()
    assert re.fullmatch(r"[\d.]{3,4}[kM]×", row["p99/p50"])
    assert tab.all("td:not(.text)", "e.scrollWidth > e.clientWidth").count(True) == 0
    tab.press("j", ENTER)
    for caller, stalls in ("far", 3), ("near", 1):
        rows = tab.rows(within("Slow calls"))
        assert {(row["Slow call"], row["This function is"]) for row in rows} == \
            {("fetch", f"that call, called by {caller}"), (caller, f"its culprit, called by {caller}")}
        pins = tab.all(".curves .pin")
        assert [pin.split(":")[0].split()[-1] for pin in pins if "blocked" in pin] == [caller] * stalls
        tab.driver.find_element("css selector", '[aria-label="Pick out near"]').send_keys(ENTER)
        tab.settle()
    assert {row["This function is"].split()[-1] for row in tab.rows(within("Slow calls"))} == {"near", "far"}


TWO_CALLERS = """
    SEEN void fetch(int us) { compute_for(us * US); }
    SEEN void near(void) { fetch(10); }
    SEEN void far(void) { fetch(700); }
    int main(void) { for (int i = 0; i < 100; i++) { near(); near(); near(); far(); } }
"""


@scripted
def test_the_tiles_say_which_callers_they_cover_and_follow_the_chart(box, tab):
    def covered():
        return tab.all(".tiles p")[0], tab.tiles()["Calls"], tab.tiles()["Total"]
    tab.open(page_of(box, TWO_CALLERS), "view=functions&search=fetch+near")
    tab.press("j", ENTER)
    assert covered() == ("Only its calls undernear", "300", "3.00 ms")
    tab.click('[aria-label="Pick out near"]')
    assert covered() == ("Its calls under all callers", "400", "73.0 ms")
    tab.click("td a", "far")
    assert covered() == ("Its calls undermain", "100", "70.0 ms")


@scripted
def test_a_caller_has_only_its_own_marks(box, tab):
    page = page_of(box, TWO_CALLERS)
    data = data_of(page)
    functions = {function["name"]: function for function in data["functions"]}
    for edge in data["edges"]:
        edge["mostly_hooks"] = edge["partial"] = edge["parent_id"] == functions["near"]["id"]

    def shown_with_retired(name):
        for function in functions.values():
            function["retired"] = function["name"] == name
        tab.open(prepared(page, data), f"view=function&id={functions['fetch']['id']}")
        legend = tab.all(f"{within('Callers')} .foot .mark")
        return [(row["Caller"], re.match(r"\D*", row["Total"])[0]) for row in tab.rows(within("Callers"))], legend
    assert shown_with_retired("far") == ([("far†", ""), ("near", "~*")], ["†", "~", "*"])
    assert shown_with_retired("fetch") == ([("far", ""), ("near", "~")], ["~"])
