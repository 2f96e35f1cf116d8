"""However a process ends, or while it has not, its dump holds every call and shows the open ones."""
import re
import signal

import pytest

from harness import read_line, wait

ENDINGS = {"exit": 3, "_exit": 3, "quick_exit": 3, "abort": -signal.SIGABRT, "segv": -signal.SIGSEGV,
           "term": -signal.SIGTERM, "kill": -signal.SIGKILL}
OPEN = {("", "main"): 1, ("main", "run"): 1, ("run", "end"): 1, ("", "bystander"): 1,
        ("bystander", "idle"): 1}
FINISHED = {("run", "work"): 300, ("run", "timed"): 1, ("bystander", "work"): 1}


@pytest.mark.parametrize("how, status", ENDINGS.items())
def test_every_call_is_kept_and_open_ones_are_shown(box, build, how, status):
    inside_ns = int(box.profile(build("endings.c"), how, status=status).out.split()[0])
    report = box.report()
    assert report.counts() == {**OPEN, **FINISHED}
    assert report.counts("open_calls") == OPEN
    assert report.states == ["cut-short" if status < 0 else "exited"]
    assert report.warns("cut short") == (status < 0)
    still_open = report.edge("main", "run")
    paused_ns = report.json["run"]["pauses"]["sum_ns"]
    assert still_open["total_ns"] + paused_ns >= 0.99 * inside_ns and still_open["p50_ns"] is None
    report.assert_times_add_up()

    text = box.read().out
    assert re.search(r"end \(.*s\) ← run ← main\n", text) and re.search(r"idle \(.*s\) ← bystander\n", text)


def ask(server):
    server.stdin.write(b"\n")
    assert read_line(server) == "ok"


def test_a_live_dump_follows_its_process_to_the_end(box, build):
    server = box.start(build("server.c"), "idle")
    read_line(server)
    for requests in 1, 2:
        ask(server)
        report = box.report()
        assert (report.states, report.warnings) == (["running"], [])
        assert report.calls("serve", "work") == 10 * requests
        assert report.counts("open_calls") == {("", "main"): 1, ("main", "serve"): 1}
    server.stdin.close()
    assert wait(server) == 0
    report = box.report()
    assert (report.states, report.counts("open_calls")) == (["exited"], {})


def assert_steady(report):
    """Each of the two spinners may be anywhere in one round."""
    pairs, firsts, seconds = (report.calls("*", name) for name in ("pair", "first", "second"))
    assert pairs >= firsts >= seconds >= pairs - 2
    assert all(0 <= edge["open_calls"] <= 2 for edge in report.edges)
    return pairs


def test_a_busy_dump_is_off_by_no_more_than_the_calls_in_flight(box, build):
    server = box.start(build("server.c"), "busy")
    read_line(server)
    counts = []
    for _ in range(15):
        report = box.report()
        assert (report.states, report.warnings) == (["running"], [])
        counts.append(assert_steady(report))
    assert counts == sorted(counts) and counts[0] < counts[-1]
    server.stdin.close()
    assert wait(server) == 0
    report = box.report()
    assert report.calls("*", "pair") == report.calls("*", "second") >= counts[-1]
    report.assert_times_add_up()


@pytest.mark.parametrize("attempt", range(3))
def test_a_kill_in_the_middle_of_a_hook_leaves_a_sound_dump(box, build, attempt):
    server = box.start(build("server.c"), "busy")
    read_line(server)
    for _ in range(attempt):
        ask(server)
    server.kill()
    wait(server)
    report = box.report()
    assert report.states == ["cut-short"]
    assert assert_steady(report) >= 2
    assert report.calls("serve", "work") == 10 * attempt
