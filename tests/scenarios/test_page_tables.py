"""The page's tables, in a browser."""
import re

import pytest

from browsing import within
from harness import FAST_READER, scripted
from page import data_of, make_page, prepared, renamed

pytestmark = pytest.mark.slow
pytest_plugins = ["browsing"]


def test_the_table_has_the_text_reports_figures_sorts_and_searches(box, shop, tab):
    tab.open(shop, "view=functions")
    text = box.read("--function", "lookup", "--parent", "browse", env={"COLUMNS": "200"}).out
    (row,) = (row for row in tab.rows() if (row["Function"].rstrip("*"), row["Parent"]) == ("lookup", "browse"))
    assert re.search(" +".join(row[key].replace(" ", " ?") for key in ("Calls", "Total", "p50", "p90", "p99", "Max")),
                     text)
    assert [row["p50"] for row in tab.rows() if row["Function"].startswith("main")] == [""]
    assert len(tab.all("td .spark .body[d^=M]")) == len(tab.rows()) == len(box.report().edges)

    tab.press("/", "LOOK")
    tab.click("th button", "Calls")
    for _ in range(2):
        assert [(row["Parent"], row["Calls"]) for row in tab.rows()] == [("browse", "1,200"), ("buy", "120")]
        tab.reload()
    tab.click("th button", "Calls")
    assert [row["Calls"] for row in tab.rows()] == ["120", "1,200"]
    tab.click(".choice button", "Over all parents")
    assert [(row["Function"].rstrip("*"), row["Calls"]) for row in tab.rows()] == [("lookup", "1,320")]


def test_idle_waits_are_set_apart(box, shop, tab):
    def self_times():
        return {row["Function"]: float(row["Self"].split("%")[0]) for row in tab.rows()}
    tab.open(shop, "view=slow")
    waits = sorted(wait["function"] for wait in box.report("--view", "slow").json["waits"])
    assert sorted(row["Function"] for row in tab.rows(within("Idle waits"))) == waits and "await_order" in waits
    tab.go("view=functions")
    without = self_times()
    tab.click(".choice button", "With them")
    assert self_times()["await_orderidle"] > without["await_orderidle"]
    tab.go("view=flame")
    without = tab.all(".zoomed")
    tab.click(".choice button", "With them")
    assert tab.all(".zoomed") != without and "await_orderidle" in tab.all(".box")


@scripted
def test_an_estimate_has_three_digits_and_no_number_is_cut(planted, tab):
    data = data_of(planted)
    for row in data["edges"] + data["functions"] + data["tails"]:
        row.update({key: 88.8 * 60e9 for key in row if key.endswith("_ns") and key != "min_ns"}, calls=123456,
                   marks=dict.fromkeys(("calls", "total", "self", "durations"), "≈"))
    data["edges"][0]["marks"]["calls"] = "≥"
    tab.open(prepared(planted, data))
    for view in "summary", f"function&id={data['tails'][0]['function_id']}", "functions":
        tab.go(f"view={view}")
        assert not any(tab.all("td:not(.text), .meter", "e.scrollWidth > e.clientWidth")), view
    assert {row["Calls"] for row in tab.rows()} == {"≈123k", "≥123,456"} and tab.rows()[0]["p50"] == "≈88.8 min"


@scripted
def test_lesser_columns_give_way_before_names_are_cut(box, build, any_tab):
    tab = any_tab

    def columns():
        return set(tab.all("th", "e.offsetWidth ? e.textContent : null")) - {None}
    names = {"handle": "handleClientsWithPendingWrites", "take_table": "takeTheTableFromItsJanitor",
             "checksum": "computeChecksumOfWholeRequest", "compact": "compactTableInTheBackground"}
    box.profile(renamed(box, build("planted.c"), names), 20000)
    page = make_page(box, reader=FAST_READER)
    handle = data_of(page)["tails"][0]["function_id"]
    tab.open(page)
    for width in 1280, 1024, 800:
        tab.resize(width)
        for view in "summary", "slow", "threads", f"function&id={handle}", "functions":
            tab.go(f"view={view}")
            cut = tab.all("td .base, td:not(.text)", "e.scrollWidth > e.clientWidth ? e.textContent : null")
            assert set(cut) == {None} and tab.all("html", "e.scrollWidth <= e.clientWidth") == [True], (width, view)
    narrow = columns()
    assert {"Function", "Self", "p50", "p99"} <= narrow and "p90" not in narrow

    tab.click(".widen")
    tab.click("th button", "p90")
    assert columns() == set(tab.all("th")) and tab.all("html", "e.scrollWidth <= e.clientWidth") == [True]
    assert tab.box_of(".widen")["right"] <= tab.box_of("th")["right"]
    tab.click(".widen")
    assert "p90" in columns() and "Source" not in columns()
    tab.resize(1280)
    assert columns() > narrow
