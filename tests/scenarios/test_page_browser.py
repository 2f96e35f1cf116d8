"""The page, in headless Chromium."""
import json
import random
import re
import sys
from urllib.parse import parse_qs

import pytest

from harness import FAST_READER, PROGRAMS, ROOT, scripted
from page import HEADERS, data_of, make_page, prepared, renamed

pytestmark = pytest.mark.slow

# WebDriver's codes.
ENTER, ESCAPE, LEFT, RIGHT, DOWN = "\ue007", "\ue00c", "\ue012", "\ue014", "\ue015"
SHIFT, END, HOME = "\ue008", "\ue010", "\ue011"
VIEWS = ["summary", "functions", "flame", "slow", "threads", "frames"]


class Tab:
    """Whatever is done here fails if the page then has logged an error, asked for anything, or shows a figure
    that it failed to work out."""

    def __init__(self, driver, browser):
        self.driver, self.browser, self.url = driver, browser, None

    def open(self, page, fragment=""):
        self.url = page.as_uri()
        self.browser.load(self.driver, f"{self.url}#{fragment}")
        self.settle()

    def go(self, fragment):
        self.driver.execute_script("location.hash = arguments[0]", fragment)
        self.settle()

    def settle(self):
        self.driver.execute_async_script(self.browser.ONCE_DRAWN)
        assert self.driver.get_log("browser") == []
        assert self.requests() <= {self.url}
        assert self.all("main", r"e.innerHTML.match(/NaN(?!, infinite)|undefined|\[object/)") == [None]

    def requests(self):
        events = (json.loads(entry["message"])["message"] for entry in self.driver.get_log("performance"))
        return {event["params"]["request"]["url"] for event in events if event["method"] == "Network.requestWillBeSent"}

    def all(self, selector, value="e.textContent"):
        return self.driver.execute_script(f"return [...document.querySelectorAll(arguments[0])].map(e => {value})",
                                          selector)

    def rows(self, scope="main"):
        """The visible cells of the first table there, by heading."""
        (heads, *rows), *_ = self.all(f"{scope} table", "[...e.rows].map(r => [...r.cells].map(c => c.textContent))")
        return [dict(zip(heads, row)) for row in rows]

    def click(self, selector, text=""):
        self.driver.find_elements("css selector", selector)[self.all(selector).index(text)].click()
        self.settle()

    def click_at(self, x, y):
        for kind in "mousePressed", "mouseReleased":
            self.driver.execute_cdp_cmd("Input.dispatchMouseEvent",
                                        dict(type=kind, x=x, y=y, button="left", clickCount=1))
        self.settle()

    def facts(self):
        return dict(self.all(".facts dt", "[e.textContent, e.nextSibling.innerText.replace(/\\s+/g, ' ')]"))

    def box_of(self, selector):
        return self.all(selector, "e.getBoundingClientRect().toJSON()")[0]

    def press(self, *keys):
        for key in keys:
            self.driver.switch_to.active_element.send_keys(key)
            self.settle()

    def reload(self):
        self.driver.refresh()
        self.settle()

    def back(self):
        self.driver.back()
        self.settle()

    def place(self):
        return {key: value for key, (value,) in parse_qs(self.driver.current_url.partition("#")[2]).items()}


def within(title):
    return f'section[aria-label="{title}"]'


@pytest.fixture(scope="module")
def tab():
    """Only these tests need Selenium, so it is not imported before one runs."""
    sys.path.append(str(ROOT / "bench"))
    import browser
    with browser.chromium() as driver:
        driver.get("about:blank")
        driver.get_log("performance")
        yield Tab(driver, browser)


@pytest.fixture
def shop(box, build):
    box.profile(build("shop.c"))
    return make_page(box, reader=FAST_READER)


@pytest.fixture
def planted(box, build):
    box.profile(build("planted.c"), 20000)
    return make_page(box, reader=FAST_READER)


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


def test_a_function_has_a_curve_for_each_caller_and_is_reached_by_keyboard(shop, tab):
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


def test_the_flame_graph_is_to_scale_zooms_and_searches(box, shop, tab):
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


@scripted
def test_a_slow_call_is_drawn_beside_a_typical_one(box, shop, tab):
    tab.open(shop)
    assert tab.rows(within("Slowest calls"))[0]["Cause"] == "blocked"
    tab.click(f"{within('Slowest calls')} td a", "buy")
    stall = box.report("--view", "slow").json["slow_calls"][0]
    assert stall["summary"].endswith(tab.all(".verdict span")[1]) and "unlucky" in tab.all(".facts")[0]
    assert tab.all(".card [aria-current] .base") == ["charge"]
    lanes = dict(tab.all(".card tbody tr", """[e.querySelector(".base").textContent,
        [...e.querySelectorAll(".track")].map(t => (t.firstChild?.offsetWidth ?? 0) / t.offsetWidth)]"""))
    assert lanes["charge"][0] > 0.5 > lanes["charge"][1] and lanes["lookup"][0] < 0.5 < lanes["lookup"][1]
    assert tab.all(".card [aria-current] i.blocked", "e.offsetWidth / e.parentNode.offsetWidth")[0] > 0.5

    tab.click(".card td a", "lookup")
    calls = data_of(shop)["slow_calls"]
    own = [i for i, call in enumerate(calls) if str(call["function_id"]) == tab.place()["id"]]
    assert tab.all(".curves .pin", "e.href.baseVal") == [f"#view=slow&call={i}" for i in own] and len(own) > 1
    own.sort(key=lambda i: -calls[i]["duration_ns"])
    first = next(i for i in own if calls[i]["kind"] == "other")
    tab.go(f"view=slow&call={first}")
    rank = own.index(first)
    tab.press("p" if rank else "n")
    assert tab.place()["call"] == str(own[rank - 1 if rank else 1]) and tab.all(".card h1 .base") == ["lookup"]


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


def test_a_deep_outline_is_whole_and_has_typical_calls_only_with_typical_time(box, tab):
    chain = "".join(f"void f{i}(int us) {{ f{i - 1}(us); }}\n" for i in range(1, 120))
    (box.folder / "deep.c").write_text(f"""
        #include <unistd.h>
        void f0(int us) {{ usleep(us); }}
        {chain}
        void step(void) {{}}
        void serve(int i) {{ step(); if (i % 50 == 25) f119(100000); }}
        int main(void) {{ for (int i = 0; i < 500; i++) serve(i); }}
    """)
    box.build("$CC $CFLAGS deep.c -o deep")
    box.profile("./deep")
    tab.open(make_page(box, "--function", "serve", reader=FAST_READER), "view=slow")
    assert tab.all(".card [aria-current] .base") == ["f0"]
    typical = tab.all(".card tbody tr", "[...e.cells].slice(-2).map(cell => cell.textContent)")
    assert len(typical) > 120 and all(bool(time) == bool(calls) for time, calls in typical)


def test_a_frame_opens_by_click_and_by_keyboard(box, build, tab):
    def opened():
        return tab.all(".card h1")[0].split("took")[0]
    box.profile(build("frames.c", HEADERS), "threads")
    (render,) = (row for row in box.report("--view", "frames").json["frames"] if row["name"] == "render")
    tab.open(make_page(box, reader=FAST_READER))
    assert {row["Name"]: row["Frames"] for row in tab.rows(within("Frames"))} == {"render": "80", "physics": "244"}
    tab.click(f"{within('Frames')} td a", "render")
    summary = render["worst"][0]["summary"]
    assert summary.startswith(f"{opened()} took") and summary.endswith(tab.all(".verdict span")[1])
    assert tab.all(".thinned") == []

    bars = tab.box_of(".bars .frame")
    tab.click_at(bars["left"] + bars["width"] * 6.5 / 80, bars["bottom"] - 20)
    tab.reload()
    assert opened() == "Frame 7" and str(render["times"][6]["tid"]) in tab.all(".facts")[0]
    tab.click_at(bars["left"] + bars["width"] * 64.5 / 80, bars["bottom"] - 20)
    assert opened() == "Frame 25" and tab.all(".card [aria-current] .base") == ["wait_for_disk"]
    tab.press(RIGHT, ENTER)
    assert opened() == "Frame 26" and "CPU" in tab.all("#tip")[0]
    assert (tab.place()["lane"], tab.place()["frame"]) == ("1", "26")
    tab.press(SHIFT + LEFT, ENTER)
    assert opened() == "Frame 25"
    tab.press(END, ENTER, HOME, ENTER)
    assert opened() == "Frame 1"
    tab.back()
    assert opened() == "Frame 40"


def test_thinned_frames_are_marked_and_a_thin_bar_can_be_hit(box, build, tab):
    box.profile(build("frames.c", HEADERS), "long")
    numbers = [time["number"] for time in box.report("--view", "frames").json["frames"][0]["times"]]
    tab.open(make_page(box, reader=FAST_READER), "view=frames&frame=200000")
    assert tab.all(f"{within('Frame times')} .head p")[0].startswith(f"{len(numbers):,} of 200,000 frames")
    bars, gaps = tab.box_of(".bars .frame"), sum(b - a > 1 for a, b in zip([0] + numbers, numbers))
    step = bars["width"] / len(numbers)
    assert sum(tab.all(".bars .thinned", "e.getBBox().width")) == pytest.approx(gaps * step, abs=2) and gaps > 100
    tab.click_at(bars["left"] + (numbers.index(70001) + 0.5) * step + 3, bars["bottom"] - 20)
    assert tab.place()["frame"] == "70001" and tab.all(".card [aria-current] .base") == ["wait_for_disk"]


def test_counters_are_listed_and_the_call_that_ends_a_frame_is_drawn_at_its_end(box, tab):
    (box.folder / "loop.c").write_text("""
        #include <cygprof.h>
        #include <unistd.h>
        void update(int frame) { usleep(frame == 9 ? 150000 : 1000); }
        void present(int frame) { usleep(frame == 9 ? 100000 : 1000); CYGPROF_FRAME("</script><b>"); }
        int main(void) { for (int i = 0; i < 20; i++) { update(i); present(i); CYGPROF_COUNTER("<i>", i * 1000.5); } }
    """)
    box.build(f"$CC $CFLAGS {HEADERS} loop.c -o loop")
    box.profile("./loop")
    tab.open(make_page(box, reader=FAST_READER))
    assert [(row["Counter"], row["Values"], row["Min"], row["Max"], row["Mean"])
            for row in tab.rows(within("Counters"))] == [("<i>", "20", "0", "19,010", "9,505")]
    tab.press("6")
    tab.click(f"{within('Worst frames')} td a", "9")
    assert tab.all(".card tbody .base") == ["</script><b>", "update", "present"]
    frame, update, present = (tab.box_of(f".card tr:nth-child({row}) .track > span") for row in (1, 2, 3))
    assert update["right"] - 2 < present["left"] and present["right"] == pytest.approx(frame["right"], abs=2)


def test_gpu_times_are_shown_beside_the_cpus(box, build, shop, tab):
    tab.open(shop)
    assert "Frames" not in tab.all("nav a")
    box.profile(build("fake_gl.c", HEADERS))
    report = box.report("--view", "frames").json
    (render,) = report["frames"]
    tab.open(make_page(box, reader=FAST_READER), "view=frames&frame=12")
    assert "Frames" in tab.all("nav a") and f"costliest GPU zone is {render['gpu_zone']}," in tab.all(".bound")[0]
    text = " ".join(box.read("--view", "frames").out.split())
    assert re.search(re.escape(tab.all(".bound")[0]) + r" (1\. Frame|GPU zones,)", text)
    assert f"of it in {render['times'][11]['gpu_zone']}" in tab.all(".facts")[0]
    assert tab.all(".bars .side", "e.getAttribute('d').split('h').length - 1")[1] >= 0.9 * render["frames"]
    assert [row["Time"] for row in tab.rows(within("CPU and GPU"))] == ["Whole frame", "CPU", "Blocked", "GPU"]
    assert sorted(row["Zone"] for row in tab.rows(within("GPU zones"))) == \
        sorted(zone["function"] for zone in report["gpu_zones"])


def test_work_that_was_handed_over_has_its_width_under_its_giver(box, build, tab):
    box.profile(build("handover.c", f"{HEADERS} -fno-instrument-functions"))
    totals = {function["name"]: function for function in box.report().json["functions"]}
    tab.open(make_page(box, reader=FAST_READER), "view=flame&idle=with")
    widths = dict(tab.all(".box", "[e.textContent, e.offsetWidth]"))
    share = totals["work"]["total_ns"] / sum(function["self_ns"] for function in totals.values())
    assert widths["work∥"] / widths["all"] == pytest.approx(share, abs=0.01) and widths["give"] >= widths["work∥"]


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


@scripted
def test_the_summary_leads_with_what_the_tail_is_made_of(box, planted, tab):
    (tail,) = box.report("--view", "tail").json["tails"]
    tab.open(planted)
    assert tab.all("h2")[0] == "What the worst tails are made of"
    assert f"({tail['examined_calls']} calls examined)" in tab.all(".makeup .head")[0]
    rows = tab.rows(".makeup")[:3]
    assert [(row["Culprit"], row["Holder"]) for row in rows] == \
        [("take_table", "compact"), ("checksum", ""), ("probe_slot", "")]
    for row, part in zip(rows, tail["parts"]):
        assert row["What happened"] == part["summary"]
        assert [int(row[key][:-1]) for key in ("Calls", "Time")] == \
            pytest.approx([100 * part["calls_share"], 100 * part["time_share"]], abs=0.51)
    tab.click(".makeup h3 a", "handle")
    assert tab.rows(within("What the tail is made of"))[:3] == rows
    tab.click(".makeup td a", "checksum")
    assert tab.all("h1") == ["checksum"]


@scripted
def test_a_window_of_the_heat_map_leads_to_its_slow_calls(box, planted, tab):
    """The scripted machine starts at the real time of day, so the windows' edges are taken from the report."""
    windows = box.report("--view", "timeline", "--function", "handle").json["windows"]
    worst = max(range(len(windows)), key=lambda i: windows[i]["max_ns"])

    def is_open(index):
        return tab.place()["at"] == windows[index]["time"][:23] + "Z" and \
            tab.all(".tiles dd")[0] == f"{windows[index]['calls']:,}"
    tab.open(planted)
    assert "UTC" in tab.all(".heat text") and tab.all(f"{within('Over time')} .notice") == []
    cells = tab.box_of(".heat .cells")
    step = cells["width"] / len(windows)
    outlier = min(tab.all(".heat rect", "e.getBoundingClientRect().toJSON()"), key=lambda cell: cell["top"])
    assert outlier["left"] == pytest.approx(cells["left"] + worst * step, abs=1)
    tab.click_at(outlier["left"] + step / 2, outlier["bottom"] + 5)
    tab.reload()
    assert is_open(worst) and tab.rows(within("Slow calls"))[0]["Took"] == "100 ms"
    tab.press("p")
    assert is_open(worst - 1)

    tab.click(f"{within('Over time')} .head a", "handle")
    tab.driver.find_element("css selector", ".heat").send_keys(END, LEFT)
    assert windows[-2]["time"][11:23] in tab.all("#tip")[0]
    tab.press(ENTER)
    assert is_open(-2)
    tab.go(f"view=window&id={tab.place()['id']}&at=never")
    assert tab.all(".empty") == ["It has no window at that time."]

    data = data_of(planted)
    data["timelines"][0].update(partial=True, known_share=0.4)
    tab.open(prepared(planted, data | {"slow_calls": []}))
    assert tab.all(f"{within('Over time')} .notice")[0].startswith("Partial: these are 40.0% of its calls")
    tab.driver.find_element("css selector", ".heat").send_keys(ENTER)
    tab.settle()
    assert is_open(worst) and tab.all(".empty")[0].startswith("None was kept in this window")


@scripted
def test_a_slow_call_says_when_it_ran_and_what_it_waited_for(box, planted, tab):
    calls = box.report("--view", "slow").json["slow_calls"]
    index, call = next((i, call) for i, call in enumerate(calls) if call["culprit"] == "take_table")
    tab.open(planted)
    row = tab.rows(within("Waits that held work up"))[0]
    assert [row[key] for key in ("Function", "Call", "On", "Mostly held by")] == \
        ["take_table", "pthread_mutex_lock", "table_lock", "compactthread janitor"]
    tab.go(f"view=slow&call={index}")
    facts = tab.facts()
    assert facts["When"].startswith(call["time"].replace("T", " ").replace("Z", " UTC,"))
    assert facts["Waited for"].startswith("pthread_mutex_lock on table_lock, for ")
    assert facts["Held by"] == "compact thread janitor" and "Part of" not in facts
    data = data_of(planted)
    outline = data["slow_calls"][index]["outline"]
    assert len(tab.rows(".card")) == sum(step["total_ns"] > 0 for step in outline) < len(outline)

    markup = "<img src=x><b>&amp;"
    for row in data["slow_calls"][index], data["holdups"][0]:
        row["wait"].update(object=markup, holder_thread=markup)
    data["examined_tails"][0]["parts"][0]["summary"] = markup
    tab.open(prepared(planted, data))
    assert tab.all("main")[0].count(markup) == 3 and tab.all("img") == []
    tab.go(f"view=slow&call={index}")
    assert tab.all(".facts")[0].count(markup) == 2 and tab.all("img") == []


@scripted
def test_a_slow_call_names_the_call_around_it(box, tab):
    (box.folder / "around.c").write_text("""
        #include "stalls.h"
        SEEN void get(void) { compute_for(5 * US); }
        SEEN void set(void) { compute_for(5 * US); }
        SEEN void add(void) { compute_for(5 * US); }
        SEEN void flush_all(void) { sleep_for(100 * MS); }
        SEEN void dispatch(int i) { i == 500 ? flush_all() : (i % 3 == 0 ? get : i % 3 == 1 ? set : add)(); }
        int main(void) { for (int i = 0; i < 1000; i++) dispatch(i); }
    """)
    box.build(f'$CC $CFLAGS -I"{PROGRAMS}" around.c -o around')
    box.profile("./around")
    tab.open(make_page(box, reader=FAST_READER), "view=slow")
    assert tab.all(".card h1 .base") == ["flush_all"]
    assert re.fullmatch(r"100 ms in dispatch \(usually [\d.]+ µs\)", tab.facts()["Part of"])
    tab.click(".facts .beside a", "dispatch")
    assert ("flush_all", "main") in [(row["Call"], row["Caller"]) for row in tab.rows(within("Slow calls"))]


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
    emulate("Emulation.setDeviceMetricsOverride", dict(width=390, height=800, deviceScaleFactor=1, mobile=False))
    emulate("Emulation.setEmulatedMedia", dict(features=[dict(name="prefers-color-scheme", value="dark")]))
    try:
        tab.open(page)
        for view in VIEWS + ["function&id=1"]:
            tab.go(f"view={view}")
            assert tab.all("html", "e.scrollWidth <= e.clientWidth") == [True], view
        tab.go("view=slow")
        for width in 390, 650, 950:
            emulate("Emulation.setDeviceMetricsOverride", dict(width=width, height=800, deviceScaleFactor=1,
                                                               mobile=False))
            assert tab.box_of(".card th")["width"] > width / 6
        assert background() < 100
        tab.press("t")
        assert background() > 700
    finally:
        emulate("Emulation.clearDeviceMetricsOverride", {})
        emulate("Emulation.setEmulatedMedia", dict(features=[]))


def test_an_empty_or_damaged_page_says_so(box, shop, tab):
    text = shop.read_text()
    page = make_page(box, "--function", "none")
    tab.open(page)
    for view in VIEWS + ["function&id=77"]:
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
