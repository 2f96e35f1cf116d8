"""CYGPROF_START=off, and cygprof ctl from outside."""
import json
import os
import re
import signal
from pathlib import Path

import pytest

from harness import CYGPROF, OPTIMISED, needs_root, read_line, scripted_with_hook_cost
from zoning import INCLUDE


def test_a_paused_run_records_nothing_and_says_why(box, build):
    assert box.profile(build("simple.c"), env={"CYGPROF_START": "OFF"}).out == "done\n"
    report = box.report()
    assert report.counts() == {} and report.warns("has recording off")


@pytest.mark.parametrize("variant", OPTIMISED)
def test_only_calls_between_start_and_stop_count(start_puppet, variant):
    puppet = start_puppet(variant, START="off")
    puppet.tell("work 1")
    assert "is idle. It takes the change at its next hook" in puppet.ctl("start")
    puppet.tell("work 20")
    assert "has stopped" in puppet.ctl("stop")
    puppet.tell("work 300")
    assert "had already stopped" in puppet.ctl("stop")
    assert puppet.report().counts() == {("", "work"): 20}
    puppet.ctl("start")
    puppet.tell("work 4000")
    report = puppet.finish()
    assert report.counts() == {("", "work"): 4020}
    assert len(report.warnings) == 1 and report.warns("had recording off")


def test_a_pid_stands_for_the_dump(box, start_puppet):
    puppet = start_puppet(START="off")
    for words, calls in [(["start"], 1), (["clear"], 1), (["set", "skip=work"], 1), (["set", "skip="], 2),
                         (["stop"], 2)]:
        outcome = box.cygprof("ctl", puppet.pid, *words)
        assert outcome.status == 0 and f"pid {puppet.pid} " in outcome.out
        puppet.tell("serve 1", "work 1")
        assert puppet.report().calls("*", "work") == calls, words
    assert box.cygprof("merge", "-o", "snapshot", puppet.pid).status == 0
    assert box.report(puppet.pid).counts() == box.report("snapshot").counts() == puppet.report().counts()


@pytest.mark.parametrize("words, answer", [(["start"], "was already recording"), (["clear"], "has cleared"),
                                           (["set", "CYGPROF_KEEP=tiny"], "has the new settings")])
def test_a_busy_program_confirms_the_change(build, start_puppet, words, answer):
    puppet = start_puppet()
    puppet.tell("threads 1", "rounds 1")
    # However long the thread waits for a core, it cannot pass for idle.
    patient = {"LD_PRELOAD": build("stopped_clock.c", "-shared -fPIC -fno-instrument-functions")}
    outcome = puppet.box.cygprof("ctl", puppet.dump, *words, env=patient)
    assert (outcome.status, outcome.err) == (0, "") and answer in outcome.out


def test_a_folder_stands_for_its_running_processes(box, build, start_puppet):
    puppet = start_puppet()
    child = puppet.tell("fork")
    puppet.tell("work 1")
    ended = box.profile(build("simple.c"))
    outcome = box.cygprof("ctl", ".", "stop")
    assert outcome.status == 0 and f"pid {ended.pid} " not in outcome.out
    assert all(f"pid {pid} has stopped" in outcome.out for pid in (puppet.pid, child))
    puppet.tell("work 20", "return", "work 300")
    assert box.report(".").calls("*", "work") == 1


def test_the_other_processes_of_a_run_are_mentioned(start_puppet):
    puppet = start_puppet()
    assert "folder" not in puppet.ctl("start")
    puppet.tell("fork", "work 1")
    assert "has 2 processes running" in puppet.ctl("stop")


@needs_root
def test_a_process_that_drops_its_uid_while_paused_can_be_started(start_puppet):
    puppet = start_puppet(START="off")
    assert puppet.tell("become 65534") == 0
    size = puppet.dump.stat().st_blocks
    puppet.ctl("start")
    puppet.tell("threads 8", "rounds 100000")
    rounds = puppet.tell("join")
    assert puppet.finish().calls("outer", "kept") == rounds and puppet.dump.stat().st_blocks > size


def test_settings_wait_while_recording_is_off(start_puppet):
    puppet = start_puppet(START="off")
    assert "is not recording" in puppet.ctl("set", "CYGPROF_SKIP=tiny,query")
    puppet.ctl("set", "CYGPROF_KEEP=query")
    puppet.ctl("start")
    puppet.tell("serve 1")
    assert puppet.finish().counts() == {("", "handle_request"): 1, ("handle_request", "query"): 10}


@pytest.mark.parametrize("change", ["CYGPROF_KEEP=tiny", "CYGPROF_OVERHEAD=off", "CYGPROF_OVERHEAD="])
@scripted_with_hook_cost
def test_set_gives_a_budget_and_brings_back_what_it_retired(start_puppet, change):
    puppet = start_puppet()
    puppet.ctl("set", "CYGPROF_OVERHEAD=3%")
    puppet.retire("serve", "tiny")
    before = puppet.report().calls("*", "tiny")
    puppet.ctl("set", change)
    puppet.tell("serve 200")
    report = puppet.finish()
    assert report.calls("*", "tiny") == before + 200 * 2000 and "tiny" not in report.retired()


@pytest.mark.parametrize("variant", OPTIMISED)
def test_clear_forgets_calls_but_keeps_open_ones_as_parents(start_puppet, variant):
    puppet = start_puppet(variant)
    puppet.tell("serve 1", "nest", "work 1")
    puppet.ctl("clear")
    assert puppet.report().counts() == {}
    puppet.tell("work 20", "return", "work 300")
    report = puppet.finish()
    assert report.counts() == {("nested", "work"): 20, ("main", "work"): 300} and report.warnings == []
    report.assert_times_add_up()


def test_clear_forgets_threads_that_have_ended(start_puppet):
    puppet = start_puppet()
    puppet.tell("threads 4", "rounds 100", "join")
    puppet.ctl("clear")
    puppet.tell("work 20")
    assert puppet.finish().counts() == {("main", "work"): 20}


@pytest.mark.parametrize("variant", OPTIMISED)
def test_calls_that_are_open_across_a_switch(start_puppet, variant):
    puppet = start_puppet(variant)
    puppet.tell("nest", "work 1")
    puppet.ctl("stop")
    at_stop = puppet.report().edge("main", "nested")["total_ns"]
    puppet.tell("return", "doze 20", "nest", "nest")
    puppet.ctl("start")
    puppet.tell("work 20", "return", "nest", "work 300", "return", "return", "work 4000")
    report = puppet.finish()
    assert report.counts() == {("", "main"): 1, ("main", "nested"): 1, ("nested", "work"): 301, ("", "nested"): 1,
                               ("", "work"): 4020}
    assert report.edge("main", "nested")["total_ns"] == pytest.approx(at_stop, rel=0.01)
    assert len(report.warnings) == 1 and report.warns("had recording off")
    report.assert_times_add_up()


@pytest.mark.parametrize("variant", OPTIMISED)
@pytest.mark.parametrize("switch", ["pause", "clear", "skip"])
def test_fibers_that_are_parked_across_a_switch(start_puppet, variant, switch):
    puppet = start_puppet(variant)
    turns = ["fiber 0", "fiber 1"]
    puppet.tell(*turns * 2)
    if switch == "pause":
        puppet.ctl("stop")
        puppet.tell(*turns)
    puppet.ctl(*{"pause": ["start"], "clear": ["clear"], "skip": ["set", "SKIP=fiber_step"]}[switch])
    puppet.tell(*turns * 5, "serve 1")
    assert puppet.end() == ""
    report = puppet.report()
    assert report.calls("*", "work") == report.calls("*", "resume") == (10 if switch == "clear" else 14)
    assert report.calls("fiber_step", "work") == {"pause": 14, "clear": 10, "skip": 4}[switch]
    assert report.calls("" if switch == "pause" else "main", "handle_request") == 1
    assert report.calls("fiber_step", "fiber_step") == report.calls("resume", "resume") == 0
    assert [warning for warning in report.warnings if "had recording off" not in warning] == []
    report.assert_times_add_up()


def test_switches_while_eight_threads_run(start_puppet):
    puppet = start_puppet("cc-gcc-O2")
    puppet.tell("threads 8")
    for action in ["stop", "start", "clear"] * 4:
        puppet.ctl(action)
        puppet.tell("rounds 5000")
    rounds = puppet.tell("join")
    report = puppet.finish()
    assert 0 < report.calls("*", "kept") < rounds
    order = ["", "main", "worker", "outer", "kept", "inner", "tiny"]
    assert all(order.index(parent) < order.index(function) for parent, function in report.counts())
    assert [warning for warning in report.warnings if "had recording off" not in warning] == []


@scripted_with_hook_cost
def test_no_signal_socket_or_thread_is_taken(box, build, start_puppet):
    def holdings(pid):
        status = Path(f"/proc/{pid}/status").read_text()
        # SIGBUS guards against a dump that someone truncates, and 33 is glibc's own, which no program can have.
        caught = int(re.search(r"^SigCgt:(.*)", status, re.M)[1], 16) & ~(1 << signal.SIGBUS - 1 | 1 << 33 - 1)
        return re.findall(r"^(?:Threads|SigBlk|SigIgn):.*", status, re.M), caught, os.listdir(f"/proc/{pid}/fd")

    plain = box.start(build("puppet.c"), preload=False)
    read_line(plain)
    puppet = start_puppet(START="off", OVERHEAD="3%")
    puppet.ctl("start")
    puppet.retire("serve", "tiny")
    assert holdings(puppet.pid) == holdings(plain.pid)


@pytest.mark.parametrize("words, phrase", [
    ([], "what to do"), (["pause"], "no action 'pause'"), (["stop", "now"], "takes nothing after it"),
    (["set"], "set what"), (["set", "CYGPROF_SKIP"], "NAME=VALUE"), (["set", "CYGPROF_OVERHEAD=3"], "such as 3%"),
    (["set", "SAMPLE=often"], "such as 250"), (["set", "TRACE=10"], "such as 10us"),
    (["set", "CYGPROF_SKIP=work", "CYGPROF_OUTPUT=x"], "CYGPROF_OUTPUT cannot be changed"),
    (["set", "CYGPROF_SKIP=" + "work," * 5000], "Use a wider glob")], ids=lambda value: str(value)[:30])
def test_a_wrong_request_is_explained_and_changes_nothing(box, start_puppet, words, phrase):
    puppet = start_puppet()
    outcome = box.cygprof("ctl", puppet.dump, *words)
    assert (outcome.status, outcome.out) == (2, "") and phrase in outcome.err
    puppet.tell("work 20")
    assert puppet.finish().calls("main", "work") == 20


def test_a_wrong_target_is_explained(box, build):
    ended = box.profile(build("simple.c"))
    unprofiled = box.start(build("puppet.c"), preload=False)
    read_line(unprofiled)
    (box.folder / "notes").write_text("text\n" * 5000)
    for target, phrase in [(box.dumps()[0], "has ended"), (ended.pid, "there is no process"), ("notes", "notes"),
                           (unprofiled.pid, "has no dump"), ("missing.dump", "missing.dump")]:
        outcome = box.cygprof("ctl", target, "stop")
        assert (outcome.status, outcome.out) == (2, "") and phrase in outcome.err
    assert (box.folder / "notes").read_text() == "text\n" * 5000


def test_a_pid_is_not_looked_up_in_another_namespaces_proc(box, start_puppet):
    unshare = ["unshare", "-r", "--pid", "--fork"]
    if box.run(*unshare, "true", preload=False).status:
        pytest.skip("this machine allows no pid namespace")
    puppet = start_puppet()
    outcome = box.run(*unshare, CYGPROF, "ctl", puppet.pid, "stop", preload=False)
    assert outcome.status == 2 and "another pid namespace" in outcome.err
    assert not puppet.report().warns("recording off")


@pytest.mark.parametrize("variant", OPTIMISED)
def test_frequent_hooks_are_off_while_stopped_and_all_are_back_at_the_start(start_puppet, variant):
    puppet = start_puppet(variant)
    original = puppet.tell("work 1", "code")
    puppet.ctl("stop")
    assert puppet.tell("work 3000000", "code") != original
    puppet.ctl("start")
    assert puppet.tell("serve 1", "work 300", "code") == original
    assert puppet.finish().calls("*", "work") == 301


@pytest.mark.parametrize("setting, change", [({"SKIP": "*"}, ["set", "SKIP="]), ({"START": "off"}, ["start"])])
def test_ctl_reaches_a_program_that_runs_no_hook(start_puppet, setting, change):
    puppet = start_puppet("cc-gcc-O2", **setting)
    puppet.tell("work 3000000")
    puppet.ctl(*change)
    puppet.tell("work 100000000")
    assert puppet.finish().calls("*", "work") > 0


def test_samples_and_the_trace_go_on_and_off(box, start_puppet):
    def kept():
        events = json.loads(box.read("--format", "chrome", puppet.dump).out)["traceEvents"]
        return (sum(event.get("name") == "handle_request" for event in events),
                sum(row["samples"] for row in puppet.report("--view", "samples").json["samples"]))

    puppet = start_puppet()
    puppet.tell("serve 50")
    puppet.ctl("set", "TRACE=20us", "SAMPLE=250")
    puppet.tell("serve 1000")
    puppet.ctl("set", "TRACE=off", "SAMPLE=off")
    puppet.tell("serve 1")
    traced, samples = kept()
    puppet.tell("serve 500")
    assert traced == 1000 and samples > 0 and kept() == (traced, samples)


@pytest.mark.parametrize("has_library", [False, True])
def test_a_start_from_within_switches_the_hooks_back_on_at_once(box, build, has_library):
    library = [build("switched.c", f"{INCLUDE} -shared -fPIC", "cc-gcc-O2")] * has_library
    box.profile(build("switched.c", INCLUDE, "cc-gcc-O2"), *library)
    assert box.report().calls("*", "frequent") == 1000
