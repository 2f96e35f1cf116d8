"""CYGPROF_FRAME, and the frames view."""
import csv
import functools
import re
import shutil
import signal
import statistics

import pytest

from framing import command_for, frames_of, numbers, span, text_of, ways, worst
from harness import read_line, real_clock, real_clock_unsampled, scripted, shell, wait

pytestmark = scripted
FRAMES, SLOW_FRAME, FRAME_NS, STALL_NS = 40, 25, 210_000, 150_000_000
PLAIN, HOOKED = "clang-plain-O2:c++", "gcc-hooks-O2-g:c"


@pytest.fixture(scope="module")
def loop(tmp_path_factory):
    @functools.cache
    def make(way=HOOKED):
        folder = tmp_path_factory.mktemp("frames")
        shell(f"{command_for(way, 'frames.c')} -o frames", folder)
        return folder / "frames"
    return make


def assert_is_the_stall(frame, culprit="wait_for_disk"):
    assert (frame["culprit"], frame["cause"]) == (culprit, "blocked")
    assert frame["duration_ns"] - frame["cpu_ns"] == frame["blocked_ns"] == STALL_NS and frame["preempted_ns"] == 0
    assert frame["summary"].startswith(f"Frame {frame['number']} took ")


def assert_has_a_real_stall(row):
    (stalled,) = (time for time in row["times"] if time["number"] == SLOW_FRAME)
    assert stalled["duration_ns"] - stalled["cpu_ns"] > 0.95 * STALL_NS


@ways(PLAIN, HOOKED)
def test_the_distribution_and_the_worst_frame(box, loop, way):
    box.profile(loop(way), "blocked", preload=False)
    assert not box.dumps()
    box.profile(loop(way), "blocked")
    row = frames_of(box)["render"]
    assert (row["frames"], numbers(row)) == (FRAMES, span(1, FRAMES))
    times = [time["duration_ns"] for time in row["times"]]
    assert times == [FRAME_NS + STALL_NS * (number == SLOW_FRAME) for number in span(1, FRAMES)]
    assert [row["min_ns"], row["max_ns"], row["total_ns"], row["mean_ns"]] == [
        min(times), max(times), sum(times), statistics.mean(times)]
    assert row["p50_ns"] == pytest.approx(FRAME_NS, rel=0.02)
    assert (row["bound"], row["gpu_p50_ns"], row["gpu_zone"]) == ("cpu", None, None)

    (frame,) = row["worst"]
    assert row["worst_frame"] == frame["number"] == SLOW_FRAME and frame["cpu_ns"] == FRAME_NS
    assert_is_the_stall(frame, "render" if "plain" in way else "wait_for_disk")

    report = box.report()
    assert report.warnings == [] and report.calls("*", "swap") == FRAMES + 1
    assert not [edge for edge in report.edges if re.search("render|cygprof", edge["function"])]
    report.assert_times_add_up()


@real_clock_unsampled
def test_frames_on_the_real_clock(box, loop):
    box.profile(loop(), "blocked")
    row = frames_of(box)["render"]
    assert numbers(row) == span(1, FRAMES) and row["min_ns"] > 0.99 * FRAME_NS
    assert_has_a_real_stall(row)
    durations = [frame["duration_ns"] for frame in row["worst"]]
    assert durations == sorted(durations, reverse=True) and durations[0] == max(
        time["duration_ns"] for time in row["times"])


def test_a_frame_of_more_calls(box, loop):
    box.profile(loop(), "more-calls")
    frame = worst(frames_of(box)["render"], SLOW_FRAME)
    assert (frame["culprit"], frame["cause"], frame["duration_ns"]) == ("find_path", "more-calls", STALL_NS + 10_000)
    (child,) = (child for child in frame["children"] if child["function"] == "find_path")
    assert child["parent"] == "update" and 1490 < child["calls"] <= 1500 and round(child["usual_calls"]) == 2


@ways(PLAIN)
def test_time_outside_any_zone_is_the_frames_own(box, loop, way):
    box.profile(loop(way), "paced")
    row = frames_of(box)["render"]
    frame = worst(row, SLOW_FRAME)
    assert (frame["culprit"], frame["cause"], frame["cpu_ns"]) == ("render", "cpu", STALL_NS + FRAME_NS)
    assert row["bound"] is None
    assert [row["cpu_p50_ns"], row["blocked_p50_ns"]] == pytest.approx([FRAME_NS, 3e6], rel=0.02)
    assert "GPU zones would tell" in text_of(box)


def test_text_and_csv(box, loop):
    box.profile(loop(), "blocked")
    text = text_of(box, "--limit", "0")
    assert "render: 40 frames" in text and "Bound by the CPU." in text and re.search("1 [▁-█]{40} 40", text)
    assert re.search(r"Frame 25 took 150 ms \(usually 2[01]\d µs\): 150 ms blocked in wait_for_disk, under update",
                     text)
    assert text_of(box, "--limit", "1").count(" took ") == 1
    for width in (40, 80):
        assert max(map(len, box.read("--view", "frames", env={"COLUMNS": width}).out.splitlines())) <= width
    (row,) = csv.DictReader(box.read("--view", "frames", "--format", "csv").out.splitlines())
    assert (row["name"], row["frames"], row["bound"], row["gpu_p50_ns"]) == ("render", "40", "cpu", "")


@pytest.mark.parametrize("way, mode, count, longest", [(HOOKED, "blocked", "40", 25), (PLAIN, "long", "200,000", 3)])
def test_the_summary_points_to_the_frames(box, loop, way, mode, count, longest):
    box.profile(loop(way), mode)
    text = " ".join(box.read().out.split())
    assert f"Frames: --view frames has more render: {count} frames" in text and "No calls" not in text
    assert f"bound by the CPU. The longest, frame {longest}, took 150 ms" in text


def test_a_program_with_no_frames(box, made):
    assert "--view frames" not in box.cygprof("run", "--", made("zones")).err
    assert frames_of(box) == {} and "CYGPROF_FRAME" in text_of(box)


def test_a_long_run_keeps_its_spikes_in_bounded_space(box, loop):
    box.profile(loop(PLAIN), "long")
    row = frames_of(box)["render"]
    assert row["frames"] == 200000 and box.dump_bytes() < 300_000
    assert len(row["times"]) <= 1013 and numbers(row)[-500:] == span(199501, 200000)
    for number in (3, 70001, 199990):
        assert_is_the_stall(worst(row, number), "render")
        assert number in numbers(row)


def test_each_name_and_thread_has_its_own_numbers(box, loop):
    box.profile(loop(), "threads")
    rows = frames_of(box)
    assert (numbers(rows["render"]), numbers(rows["physics"])) == (span(1, FRAMES) * 2, span(1, 122) * 2)
    calm, stalled = (str(rows["render"]["times"][index]["tid"]) for index in (0, -1))
    rows = frames_of(box, "--thread", stalled)
    assert_is_the_stall(worst(rows["render"], SLOW_FRAME))
    assert_is_the_stall(worst(rows["physics"], 74))
    row = frames_of(box, "--thread", calm)["render"]
    assert row["frames"] == FRAMES and "wait_for_disk" not in str(row)
    assert list(frames_of(box, "--function", "phys*")) == ["physics"]
    assert "No frames match" in text_of(box, "--function", "update")


def test_threads_that_come_and_go(box, loop):
    box.profile(loop(PLAIN), "many-threads")
    row = frames_of(box)["render"]
    assert (row["frames"], numbers(row)) == (200, [1, 2] * 100)


def test_hide_and_under_change_only_the_explanation(box, loop):
    box.profile(loop(), "blocked")
    whole = frames_of(box)["render"]
    for arguments, culprit in ((["--hide", "wait_for_disk"], "update"), (["--hide", "main,play"], "wait_for_disk"),
                               (["--under", "update"], "wait_for_disk"), (["--under", "present"], None)):
        row = frames_of(box, *arguments)["render"]
        assert {**row, "worst": None} == {**whole, "worst": None}
        assert_is_the_stall(worst(row, SLOW_FRAME), culprit)
    assert "change only how the worst frames are explained" in text_of(box, "--hide", "update")


def test_too_many_names(box, loop):
    box.profile(loop(PLAIN), "names")
    assert {name: row["frames"] for name, row in frames_of(box).items()} == {
        f"{letter}{digit}": 1 for letter in "abcd" for digit in "1234"}
    assert box.report().warns("8 frame marks went unrecorded", "16 names")


def test_numbers_go_on_while_stopped(box, loop):
    box.profile(loop(), "stop")
    row = frames_of(box)["render"]
    assert (row["frames"], numbers(row)) == (29, span(1, 9) + span(21, FRAMES))
    assert_is_the_stall(worst(row, SLOW_FRAME))


def test_a_clear_forgets_the_frames(box, loop):
    box.profile(loop(), "clear")
    row = frames_of(box)["render"]
    assert (row["frames"], numbers(row)) == (10, span(31, FRAMES))
    assert [frame["number"] > 30 for frame in row["worst"]] == [True] and row["max_ns"] == FRAME_NS


def take_turns(box, loop, first, second):
    process = box.start(loop(), "turns")
    for command in first, second:
        assert read_line(process) == "ready"
        if command:
            assert box.cygprof(*(process.pid if word == "PID" else word for word in command.split())).status == 0
        process.stdin.write(b"\n")
    assert wait(process) == 0


@pytest.mark.parametrize("first, second, kept", [("ctl PID stop", "ctl PID start", span(1, 9) + span(21, FRAMES)),
                                                 ("", "ctl PID clear", span(21, FRAMES))])
@real_clock
def test_ctl(box, loop, first, second, kept):
    take_turns(box, loop, first, second)
    row = frames_of(box)["render"]
    assert (row["frames"], numbers(row)) == (len(kept), kept)
    assert_has_a_real_stall(row)


@real_clock
def test_since_a_live_snapshot(box, loop):
    take_turns(box, loop, "", "merge -o then")
    assert numbers(frames_of(box, "then")["render"]) == span(1, 19)
    row = frames_of(box, "--since", "then", *box.dumps())["render"]
    assert (row["frames"], numbers(row)) == (21, span(20, FRAMES))
    assert all(frame["number"] >= 20 for frame in row["worst"])
    assert_has_a_real_stall(row)
    assert "wait_for_disk" in str(row["worst"])


def test_a_child_goes_on_with_its_parents_numbers(box, loop):
    parent = str(box.profile(loop(), "fork").pid)
    row = frames_of(box)["render"]
    assert numbers(row) == span(1, 14) + span(11, FRAMES)
    assert numbers(frames_of(box, "--process", parent)["render"]) == span(1, 14)
    assert_is_the_stall(worst(row, SLOW_FRAME))
    assert str(worst(row, SLOW_FRAME)["pid"]) != parent


def test_a_kill_loses_only_the_frame_under_way(box, loop):
    box.profile(loop(), "kill", status=-signal.SIGKILL)
    row = frames_of(box)["render"]
    assert numbers(row) == span(1, FRAMES)
    assert_is_the_stall(worst(row, SLOW_FRAME))


def test_a_merged_dump_says_the_same(box, loop):
    box.profile(loop(), "threads")
    box.profile(loop(), "blocked")
    assert box.cygprof("merge", "-o", "merged", ".").status == 0
    assert frames_of(box, "merged") == frames_of(box, ".")
    assert frames_of(box, "merged")["render"]["frames"] == 3 * FRAMES


def test_pooled_processes(box, loop):
    box.profile(loop(), "blocked")
    (dump,) = box.dumps()
    one = frames_of(box)["render"]
    for i in range(299):
        shutil.copy(dump, box.folder / f"{i}.dump")
    assert "pooled" in box.cygprof("merge", "-o", "merged", ".").err
    row = frames_of(box, "merged")["render"]
    assert (row["frames"], row["max_ns"], row["worst_frame"]) == (300 * FRAMES, one["max_ns"], one["worst_frame"])
    assert row["worst"][0]["culprit"] == one["worst"][0]["culprit"] and len(row["times"]) <= 2026


@ways(PLAIN, HOOKED)
def test_disabled_it_leaves_no_trace(box, way):
    box.build(f"{command_for(way, 'frames.c')} -g0 -DCYGPROF_DISABLE -c -o disabled.o")
    assert not re.search(b"(?i)(?<!__)cygprof|render|physics", (box.folder / "disabled.o").read_bytes())
