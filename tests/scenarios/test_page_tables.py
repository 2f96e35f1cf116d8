"""The page's tables, in a browser."""
import re

import pytest

from browsing import within
from harness import scripted
from page import data_of, prepared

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
