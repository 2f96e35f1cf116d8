"""The page's flame graph, in a browser."""
import pytest

from browsing import DOWN, ENTER, ESCAPE
from harness import FAST_READER
from page import HEADERS, make_page

pytestmark = pytest.mark.slow
pytest_plugins = ["browsing"]


def test_the_flame_graph_is_to_scale_zooms_and_searches(box, shop, any_tab):
    tab = any_tab
    tab.open(shop, "view=flame&idle=with")
    roots = {edge["function"]: edge["total_ns"] for edge in box.report().edges if edge["parent"] is None}
    widths = dict(tab.all(".box", "[e.firstChild?.textContent, e.offsetWidth]"))
    assert widths["main"] / widths["all"] == pytest.approx(roots["main"] / sum(roots.values()), abs=0.01)

    tab.click(".box", "charge")
    tab.reload()
    assert tab.all(".box") == ["all", "clerk", "buy", "charge"] and len(set(tab.all(".box", "e.offsetWidth"))) == 1
    tab.back()
    assert "main" in tab.all(".box .base")
    tab.press("/", "clerk")
    assert tab.all(".box.match") == ["clerk", "clerk"] and tab.all(".tools [role=status]")[0].startswith("2 paths")
    tab.press(ENTER, DOWN, DOWN, ENTER)
    assert len(tab.all(".box.above")) == 2 and "Calls" in tab.all("#tip")[0]
    tab.press(ESCAPE)
    assert "node" not in tab.place()


def test_work_that_was_handed_over_has_its_width_under_its_giver(box, build, tab):
    box.profile(build("handover.c", f"{HEADERS} -fno-instrument-functions"))
    totals = {function["name"]: function for function in box.report().json["functions"]}
    tab.open(make_page(box, reader=FAST_READER), "view=flame&idle=with")
    widths = dict(tab.all(".box", "[e.textContent, e.offsetWidth]"))
    share = totals["work"]["total_ns"] / sum(function["self_ns"] for function in totals.values())
    assert widths["work∥"] / widths["all"] == pytest.approx(share, abs=0.01) and widths["give"] >= widths["work∥"]
