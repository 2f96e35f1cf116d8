"""Frames and GPU zones on the page, in a browser."""
import re

import pytest

from browsing import END, ENTER, HOME, LEFT, RIGHT, SHIFT, within
from harness import FAST_READER, scripted
from page import HEADERS, make_page, page_of

pytestmark = pytest.mark.slow
pytest_plugins = ["browsing"]


@scripted
def test_a_frame_opens_by_click_and_by_keyboard(box, build, any_tab):
    tab = any_tab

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


@scripted
def test_the_call_that_ends_a_frame_is_drawn_at_its_end(box, tab):
    tab.open(page_of(box, """
        SEEN void update(int frame) { usleep(frame == 9 ? 150000 : 1000); }
        SEEN void present(int frame) { usleep(frame == 9 ? 100000 : 1000); CYGPROF_FRAME("</script><b>"); }
        int main(void) { for (int i = 0; i < 20; i++) { update(i); present(i); } }
    """))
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


@scripted
def test_frames_of_one_number_in_two_threads_are_told_apart(box, tab):
    def opened():
        return tab.all(".card h1")[0], tab.facts()["When"].split()[-2]
    tab.open(page_of(box, """
        #include <sys/prctl.h>
        SEEN void draw(int ms) { sleep_for(ms * MS); }
        UNSEEN void *play(void *name) {
            int is_left = *(char *)name == 'l';
            prctl(PR_SET_NAME, name);
            for (int frame = 1; frame <= (is_left ? 21 : 31); frame++) {
                CYGPROF_FRAME("render");
                draw((is_left ? 2 : 3) * (frame == 7 ? 50 : 1));
            }
            return NULL;
        }
        int main(void) {
            pthread_t left, right;
            return pthread_create(&left, NULL, play, "left") || pthread_create(&right, NULL, play, "right") ||
                   pthread_join(left, NULL) || pthread_join(right, NULL);
        }
    """), "view=frames")
    assert tab.tiles()["Frames"] == "50" and tab.all(".tiles p") == ["Every frame of this name, in all threads"]
    assert [(row["Frame"], row["Took"], row["Thread"].split()[0]) for row in tab.rows(within("Worst frames"))[:2]] == \
        [("7", "150 ms", "right"), ("7", "100 ms", "left")]
    assert sorted(text.split()[0] for text in tab.all(".bars text") if text.startswith(("left", "right"))) == \
        ["left", "right"]
    assert opened() == ("Frame 7took 150 ms", "right")
    tab.press("n")
    tab.reload()
    assert opened() == ("Frame 7took 100 ms", "left")
    left = tab.place().get("lane", "0")
    tab.go(f"view=frames&frame=25&lane={1 - int(left)}")
    assert opened() == ("Frame 25took 3.00 ms", "right")
    tab.go(f"view=frames&frame=25&lane={left}")
    assert tab.all(".card") == [] and tab.all(".notice")[0].startswith("This profile has no such frame.")
