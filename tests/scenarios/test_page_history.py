"""Links into the page, its Back button, and what survives a reload."""
import pytest

from browsing import within
from harness import FAST_READER, scripted
from page import HEADERS, data_of, make_page, page_of

pytestmark = pytest.mark.slow
pytest_plugins = ["browsing"]


@scripted
@pytest.mark.parametrize("any_tab, view", [("chromium", "functions"), ("firefox", "function")],
                         indirect=["any_tab"])
def test_back_and_a_reload_keep_the_place_in_a_long_table(box, any_tab, view):
    tab = any_tab

    def spot():
        return tab.all("tbody tr", "e.cells[0].textContent"), tab.all("html", "Math.round(e.scrollTop)")
    steps = "".join(f"SEEN void step_{i}(void) {{ compute_for({i + 1} * US); }}\n" for i in range(150))
    page = page_of(box, f"{steps} int main(void) {{ {''.join(f'step_{i}();' for i in range(150))} }}")
    main = next(function["id"] for function in data_of(page)["functions"] if function["name"] == "main")
    table = "main" if view == "functions" else within("Callees")
    tab.open(page, f"view={view}&id={main}")
    tab.click(f"{table} th button", "Max")
    tab.click(f"{table} th button", "Max")
    tab.click(f"{table} .foot button")
    link = tab.driver.find_element("css selector", f"{table} tr:nth-child(105) a")
    tab.driver.execute_script("arguments[0].scrollIntoView({block: 'center'})", link)
    before = spot()
    assert link.text == "step_104" and before[1][0] > 2000
    link.click()
    tab.settle()
    assert tab.all("h1") == ["step_104"] and tab.all("html", "e.scrollTop") == [0]
    tab.back()
    assert spot() == before and tab.driver.switch_to.active_element.text == "step_104"
    tab.reload()
    assert spot() == before
    tab.press("2")
    assert len(tab.rows()) == 100 and tab.all("html", "e.scrollTop") == [0]


def test_the_theme_survives_a_reload_and_stays_out_of_links(shop, any_tab):
    tab = any_tab

    def background():
        return tab.all("body", "getComputedStyle(e).backgroundColor")
    tab.open(shop)
    for _ in range(2):
        before = background()
        tab.click(".theme")
        chosen = background()
        tab.reload()
        assert background() == chosen != before and tab.place() == {}
        tab.open(shop, "view=flame")
        assert background() == chosen
        tab.go("")


def test_the_page_works_where_the_browser_keeps_nothing(shop, tab):
    refusal = tab.driver.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument", {"source": """
        for (const name of ["localStorage", "sessionStorage"])
            Object.defineProperty(window, name, {get() { throw new DOMException("", "SecurityError") }})"""})
    try:
        tab.open(shop)
        tab.press("t", "2")
        tab.back()
        assert tab.all("html", "e.dataset.theme") == ["dark"] and tab.all("main", "e.dataset.view") == ["summary"]
    finally:
        tab.driver.execute_cdp_cmd("Page.removeScriptToEvaluateOnNewDocument", refusal)
        tab.reload()


@scripted
def test_a_link_to_what_does_not_exist_says_so_and_shows_no_other(box, build, tab):
    box.profile(build("planted.c"), 20000)
    box.profile(build("frames.c", HEADERS), "blocked")
    page = make_page(box, ".", reader=FAST_READER)
    handle = data_of(page)["timelines"][0]["function_id"]
    tab.open(page)
    for place, what in {
        "slow&call=99999": "such slow call", "slow&call=": "such slow call",
        "frames&frame=99": "such frame", "frames&frame=3&lane=1": "such frame", "frames&frame=3&lane=x": "such frame",
        f"frames&id={handle}": "such frame", "function&id=99999": "such function", "function&id=": "such function",
        "function": "such function", "window&id=99999": "timeline of that function",
        "flame&node=99999": "such call path", "flame&search=handle&match=9": "such match", "flames": "such view",
    }.items():
        tab.go(f"view={place}")
        (said,) = tab.all("main > *")
        assert said.startswith(f"This profile has no {what}"), place
    tab.go("view=slow&call=99999")
    tab.click(".notice a")
    assert tab.all(".card")

    tab.go(f"view=window&id={handle}&at=2001-01-01T00:00:00Z")
    assert tab.all(".notice") == ["This function has no window at that time."] and tab.tiles() == {}
    tab.go(f"view=function&id={handle}&caller=99999")
    assert "under the caller that the link names" in tab.all(".notice")[0]
