"""The page's flame graph, in a browser."""
import pytest

from browsing import DOWN, ENTER, ESCAPE
from harness import FAST_READER, scripted
from page import HEADERS, make_page, page_of

pytestmark = pytest.mark.slow
pytest_plugins = ["browsing"]


@scripted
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
    tab.press(DOWN, DOWN, DOWN, ENTER)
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


@scripted
def test_a_search_leads_to_each_match_however_thin_and_deep(box, any_tab):
    tab = any_tab

    def is_at(rank, took):
        return tab.all(".tour") == [f"{rank} of 3needle{took} in 1 call along this path"] and \
            tab.all(".current") == ["needle"] and tab.box_of(".current")["width"] > 100 and tab.is_in_sight(".current")
    chain = "".join(f"SEEN void down{i}(void) {{ down{i - 1}(); }}\n" for i in range(1, 60))
    tab.open(page_of(box, f"""
        SEEN void needle(int ns) {{ compute_for(ns); }}
        SEEN void hay(int ns) {{ compute_for(ns); }}
        SEEN void down0(void) {{ hay(MS); needle(2 * US); }}
        {chain}
        SEEN void near(void) {{ hay(20 * US); needle(30 * US); }}
        int main(void) {{ hay(1000 * MS); needle(0); near(); down59(); }}
    """), "view=flame")
    tab.press("/", "needle")
    assert tab.all(".box.match") == [] and tab.all(".tour") == [""]
    tab.click(".tools button", "Next match ›")
    assert is_at(1, "30.0 µs") and tab.all(".box")[-3:] == ["near", "needle", "hay"]
    tab.click(".tools button", "Next match ›")
    assert is_at(2, "2.00 µs") and tab.is_in_sight(".tools .stepper")
    tab.reload()
    assert is_at(2, "2.00 µs")
    tab.press("n")
    assert is_at(3, "0 ns")
    tab.press("n", "p", "p", "p")
    assert is_at(1, "30.0 µs")
    tab.click(".current")
    assert tab.all(".box") == ["all", "main", "near", "needle"]
    tab.press(ESCAPE)
    tab.reload()
    assert tab.all(".box") == ["all", "main", "hay"]
    tab.travel(-3)
    assert tab.place() == {"view": "flame", "search": "needle"}

    tab.press("/", ENTER)
    assert is_at(1, "30.0 µs")
    tab.click(".tour a")
    tab.click(".title a", "In the flame graph")
    assert is_at(1, "30.0 µs")
    tab.paste("needles")
    assert tab.all(".tour") == [""] and "match" not in tab.place() and not tab.is_in_sight(".tools .stepper")
