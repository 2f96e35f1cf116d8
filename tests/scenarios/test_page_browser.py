"""What holds for the whole page in a browser: its policy, its caveats, its size."""
import http.server
import random
import re
import threading

import pytest

from browsing import VIEWS, within
from harness import FAST_READER, ROOT, scripted
from page import HEADERS, data_of, make_page, renamed

pytestmark = pytest.mark.slow
pytest_plugins = ["browsing"]


def test_names_are_text_in_every_view(box, build, tab):
    names = {"lookup": "</script><b>", "buy": "<img/src=x/onerror=alert(1)>", "charge": "<!--&amp;\"'é",
             "browse": "</style><i>"}
    box.profile(renamed(box, build("shop.c"), names), "</title><b>")
    page = make_page(box, "--arguments", "--hide", "</code><b>")
    functions = {function["id"]: function["name"] for function in data_of(page)["functions"]}
    tab.open(page)
    assert tab.driver.title == "renamed </title><b> · cygprof"
    seen = {}
    for place in VIEWS + [f"function&id={number}" for number in functions]:
        tab.go(f"view={place}")
        seen[place] = set(tab.all(".base, h1"))
        assert tab.all("img, main script, b:not([class], [title]), i:not([class])") == []
    assert set(names.values()) <= seen["functions"] and names["buy"] in seen["flame"]
    assert all(name in seen[f"function&id={number}"] for number, name in functions.items())


def test_the_policy_forbids_requests_and_markup(shop, tab):
    (shop.parent / "dot.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg" width="1" height="1"/>')
    tab.open(shop)
    assert tab.driver.execute_async_script("""
        const image = Object.assign(new Image(), {src: "dot.svg"});
        image.decode().then(() => arguments[0]("loaded"), () => arguments[0]("refused"))""") == "refused"
    markup = "try { document.body.innerHTML = '<b>' } catch (e) { return e.name }"
    assert tab.driver.execute_script(markup) == "TypeError"
    assert "Content Security Policy" in str(tab.driver.get_log("browser"))
    assert tab.requests() == {(shop.parent / "dot.svg").as_uri()}
    assert "d3-scale" in tab.all("footer pre")[0] and "Redistribution" in tab.all("footer pre")[0]


def test_estimates_are_marked_and_a_broken_budget_comes_first(box, build, tab):
    box.profile(build("grinder.c"), env={"CYGPROF_OVERHEAD": "3%", "CYGPROF_KEEP": "batch"})
    tab.open(make_page(box, reader=FAST_READER))
    for view in VIEWS[:-1]:
        tab.go(f"view={view}")
    tab.go("view=functions")
    rows = {row["Function"].rstrip("†*"): row for row in tab.rows()}
    assert rows["grind"]["Calls"][0] == rows["grind"]["p50"][0] == "≈" and rows["batch"]["Calls"] == "2,000"
    assert "Estimated, from CPU samples" in tab.all("main")[0]
    tab.go(f"view=function&id={box.report().function('grind')['id']}")
    assert tab.all(".tiles dd")[0][0] == "≈"

    box.profile(build("grinder.c"), env={"CYGPROF_OVERHEAD": "1%", "CYGPROF_KEEP": "*"})
    tab.open(make_page(box, reader=FAST_READER))
    assert tab.all("main > *")[0].startswith("The budget of 1% was not held")


def test_doubts_are_shown(box, build, tab):
    box.profile(build("paths.c"), "100000", env={"CYGPROF_SKIP": "a0"})
    (box.folder / "bad.dump").write_text("no dump")
    arguments = ["--hide", "c*", "."]
    report = box.report(*arguments)
    tab.open(make_page(box, *arguments, reader=FAST_READER))
    assert report.warns("bad.dump") and set(report.warnings) <= set(tab.all(".notice"))
    assert tab.all(".notice")[0].startswith("Hooks took about") and tab.all(".filters code") == ["--hide c*"]
    tab.press("2")
    tab.click(".choice button", "Over all parents")
    names = [row["Function"] for row in tab.rows()]
    partial = {function["name"] for function in report.json["functions"] if function["partial"]}
    assert "a0†" in names and partial and {name[:2] for name in names if "~" in name} == partial
    tab.press("3")
    assert tab.rows(within("Not split by path"))


def test_it_fits_a_phone_in_light_and_dark(box, build, shop, tab):
    def background():
        return sum(map(int, re.findall(r"\d+", tab.all("body", "getComputedStyle(e).backgroundColor")[0])))
    box.profile(build("fake_gl.c", HEADERS))
    page = make_page(box, ".", reader=FAST_READER)
    emulate = tab.driver.execute_cdp_cmd
    tab.resize(390)
    emulate("Emulation.setEmulatedMedia", dict(features=[dict(name="prefers-color-scheme", value="dark")]))
    try:
        tab.open(page)
        for view in VIEWS + ["function&id=1"]:
            tab.go(f"view={view}")
            assert tab.all("html", "e.scrollWidth <= e.clientWidth") == [True], view
        tab.go("view=slow")
        for width in 390, 650, 950:
            tab.resize(width)
            is_cut = any(tab.all(".card td .base", "e.scrollWidth > e.clientWidth"))
            assert not is_cut or tab.box_of(".card th")["width"] > width / 6
        assert background() < 100
        tab.press("t")
        assert background() > 700
    finally:
        emulate("Emulation.setEmulatedMedia", dict(features=[]))


def test_an_empty_or_damaged_page_says_so(box, shop, tab):
    text = shop.read_text()
    page = make_page(box, "--function", "none")
    tab.open(page)
    for view in VIEWS:
        tab.go(f"view={view}")
        assert tab.all(".empty") or view == "threads"
    page.write_text(text[:-500])
    tab.open(page)
    assert "cut short or damaged" in tab.all("main")[0]


def test_20000_functions_fit_and_a_profile_that_does_not_is_thinned_openly(box, tab):
    case = ROOT / "tests" / "cases" / "many_functions"
    box.build(f'sh "{case}/gen.sh" >many.c && $CC -finstrument-functions many.c "{case}/main.c" -o many')
    box.profile("./many", env={"CYGPROF_OUTPUT": "short.dump"})
    page = make_page(box, "short.dump", reader=FAST_READER)
    assert page.stat().st_size < 10e6
    tab.open(page, "view=functions&rows=function")
    assert tab.all(".tools [role=status]") == ["20,002 functions"] and tab.all(".notice") == []
    tab.press("/", "fn_19999")
    assert [(row["Function"].rstrip("*"), row["Calls"]) for row in tab.rows()] == [("fn_19999", "2")]

    chance = random.Random(1)
    incompressible = {f"fn_{i}": "f" + chance.randbytes(400).hex() for i in range(20000)}
    box.profile(renamed(box, "many", incompressible), env={"CYGPROF_OUTPUT": "long.dump"})
    page = make_page(box, "long.dump", reader=FAST_READER)
    assert 3e6 < page.stat().st_size < 10e6
    data = data_of(page)
    totals = sorted((edge["total_ns"] for edge in box.report("long.dump", reader=FAST_READER).edges), reverse=True)
    assert [edge["total_ns"] for edge in data["edges"]] == totals[:-data["left_out"]["edges"]]
    tab.open(page, "view=flame")
    assert f"{len(totals) - len(data['edges']):,} edges" in tab.all(".notice")[0]


@scripted
def test_firefox_draws_every_view_as_chromium_does(box, build, tab, firefox):
    def drawn(one):
        return one.all("main :is(h1, h2, td, .tiles, .facts, .notice, .empty)"), one.all(".chart", "e.clientHeight")
    box.profile(build("planted.c"), 20000)
    box.profile(build("fake_gl.c", HEADERS))
    page = make_page(box, ".", reader=FAST_READER)
    timeline = data_of(page)["timelines"][0]["function_id"]
    for one in tab, firefox:
        one.open(page)
    for view in VIEWS + [f"function&id={timeline}", f"window&id={timeline}"]:
        for one in tab, firefox:
            one.go(f"view={view}")
        assert drawn(firefox) == drawn(tab), view
        assert firefox.all("main :is(h2, td, .box)") and firefox.all("html", "e.scrollWidth <= e.clientWidth") == [True]


def test_the_policy_forbids_requests_and_scripts_in_firefox(shop, firefox):
    """Firefox lets a page load an image from a file whatever its policy, so this one comes from a server."""
    asked = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            markup = f'<img src="http://127.0.0.1:{server.server_port}/dot"><script>document.dir = "ltr"</script>'
            text = shop.read_text().replace("<header>", markup + "<header>", 1)
            for policy, expected in ("Content-Security-Policy", (set(), [""])), ("none", ({"/dot"}, ["ltr"])):
                shop.write_text(text.replace("Content-Security-Policy", policy))
                firefox.open(shop)
                assert (set(asked), firefox.all("html", "e.dir")) == expected
        finally:
            server.shutdown()
