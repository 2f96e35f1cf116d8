"""Slow calls, tails and windows on the page, in a browser."""
import re

import pytest

from browsing import END, ENTER, LEFT, within
from harness import scripted
from page import data_of, page_of, prepared

pytestmark = pytest.mark.slow
pytest_plugins = ["browsing"]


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


@scripted
def test_a_deep_outline_is_whole_and_nested_and_has_typical_calls_only_with_typical_time(box, any_tab):
    tab = any_tab
    chain = "".join(f"SEEN void f{i}(void) {{ f{i - 1}(); }}\n" for i in range(1, 120))
    tab.open(page_of(box, f"""
        SEEN void f0(void) {{ sleep_for(100 * MS); }}
        {chain}
        SEEN void step(void) {{ compute_for(US); }}
        SEEN void serve(int i) {{ step(); if (i % 50 == 25) f119(); }}
        int main(void) {{ for (int i = 0; i < 500; i++) serve(i); }}
    """, "--function", "serve"), "view=slow")
    assert tab.all(".card [aria-current] .base") == ["f0"]
    typical = tab.all(".card tbody tr", "[...e.cells].slice(-2).map(cell => cell.textContent)")
    assert len(typical) > 120 and all(bool(time) == bool(calls) for time, calls in typical)
    for width in 1280, 700:
        tab.resize(width)
        left = dict(tab.all(".card td .base", "[e.textContent, e.getBoundingClientRect().left]"))
        assert all(left[f"f{i}"] > left[f"f{i + 1}"] + 0.5 for i in range(119)) and left["f0"] >= left["f1"] + 10
        assert not any(tab.all(".card td .base", "e.scrollWidth > e.clientWidth"))
    assert tab.all(".card [aria-current] .indented", "e.dataset.depth") == ["120"]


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
    assert is_open(worst - 1) and tab.all(".tiles p .name") == ["handle"]

    tab.click(f"{within('Over time')} .head a", "handle")
    tab.driver.find_element("css selector", ".heat").send_keys(END, LEFT)
    assert windows[-2]["time"][11:23] in tab.all("#tip")[0]
    tab.press(ENTER)
    assert is_open(-2)
    tab.go(f"view=window&id={tab.place()['id']}&at=never")
    assert tab.all(".notice") == ["This function has no window at that time."] and tab.tiles() == {}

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
    page = page_of(box, """
        SEEN void get(void) { compute_for(5 * US); }
        SEEN void set(void) { compute_for(5 * US); }
        SEEN void add(void) { compute_for(5 * US); }
        SEEN void flush_all(void) { sleep_for(100 * MS); }
        SEEN void dispatch(int i) { i == 500 ? flush_all() : (i % 3 == 0 ? get : i % 3 == 1 ? set : add)(); }
        int main(void) { for (int i = 0; i < 1000; i++) dispatch(i); }
    """)
    tab.open(page, "view=slow")
    assert tab.all(".card h1 .base") == ["flush_all"]
    assert re.fullmatch(r"100 ms in dispatch \(usually [\d.]+ µs\)", tab.facts()["Part of"])
    tab.click(".facts .beside a", "dispatch")
    assert ("flush_all", "around it, called by main") in \
        [(row["Slow call"], row["This function is"]) for row in tab.rows(within("Slow calls"))]
