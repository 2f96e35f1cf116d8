"""CYGPROF_SAMPLE: what it shows, and that the program cannot tell."""
import random
import re
import shutil
import signal
import struct
from pathlib import Path

import pytest

from harness import FAST_READER, KIB, OPTIMISED, PROGRAMS, needs_root, real_clock, scripted

pytestmark = scripted
SAMPLE = {"CYGPROF_SAMPLE": "250"}
MS = 1e6
STACK_KIND, REGISTERS_OFFSET, WORDS_OFFSET = 2, 56, 320


def line_of(comment):
    lines = (PROGRAMS / "native.c").read_text().splitlines()
    (number,) = (number for number, line in enumerate(lines, 1) if f"/* {comment} */" in line)
    return number


def samples(box, *arguments, **how):
    report = box.report("--view", "samples", *arguments, **how)
    report.rows = report.json["samples"]
    return report


def cpu_ms(report, function, native=".*", **fields):
    return sum(row["cpu_ns"] for row in report.rows
               if row["function"] == function and re.fullmatch(native, row["native"] or "")
               and fields.items() <= row.items()) / MS


def about(ms):
    """A phase gets exactly its samples, but it is chance that puts each in the code that is asked about."""
    return pytest.approx(ms, rel=0.15, abs=8)


def whole(ms):
    """For all the samples of a function. One may fall just as a phase ends."""
    return pytest.approx(ms, abs=4)


def libc_without_debug_data(box):
    """A copy with another build id, which no debug package has."""
    libc = re.search(r"/\S*/libc\.so\.6", Path("/proc/self/maps").read_text())[0]
    image = bytearray(Path(libc).read_bytes())
    image[image.index(b"\x14\0\0\0\x03\0\0\0GNU\0") + 16] ^= 0xff
    (box.folder / "libc.so.6").write_bytes(image)
    return {"LD_LIBRARY_PATH": box.folder}


@pytest.mark.parametrize("variant, flags", [
    ("gcc-O2", ""),
    *(pytest.param(variant, "", marks=pytest.mark.slow) for variant in [*OPTIMISED[1:], "gcc-O0"]),
    *(pytest.param("gcc-O2", flags, marks=pytest.mark.slow)
      for flags in ["-fno-plt", "-no-pie -fno-pie", "-fcf-protection -Wl,-z,ibtplt", "-fuse-ld=lld"])])
def test_qsort_and_memcpy_show_without_debug_packages(box, build, variant, flags):
    box.profile(build("native.c", flags, variant), "sort,compute", 160, env={**SAMPLE, **libc_without_debug_data(box)})
    report = samples(box)
    assert [cpu_ms(report, "sort_and_copy"), cpu_ms(report, "compute")] == whole([320, 160])
    assert cpu_ms(report, "sort_and_copy", "qsort.*", line=line_of("sorts")) == about(152)
    assert cpu_ms(report, "sort_and_copy", "memcpy", line=line_of("copies"), native_file=None) == about(160)
    assert cpu_ms(report, "sort_and_copy", "qsort > .*by_value", native_file=str(PROGRAMS / "native.c")) > 0
    assert cpu_ms(report, "compute", "", file=str(PROGRAMS / "native.c"), line=line_of("computes")) > 50
    assert not any("0x" in (row["native"] or "") for row in report.rows)
    text = box.read("--view", "samples", env={"COLUMNS": 80}).out
    assert re.search(rf"sort_and_copy +native.c:{line_of('sorts')} +qsort", text) and "per CPU second" in text


def test_callers_clocks_and_hooks(box, build):
    box.profile(build("native.c"), "ways,clocks,calls", 60, env={"CYGPROF_SAMPLE": "100 kHz"})
    report = samples(box)
    assert cpu_ms(report, "two_ways", "by_left > spin", native_line=line_of("spins")) == about(60)
    assert cpu_ms(report, "two_ways", "by_right > spin") == about(180)
    assert cpu_ms(report, "read_clocks", "clock_gettime.*") > 30
    assert cpu_ms(report, "call_often", r"\(cygprof's hooks\)") + cpu_ms(report, "tiny", r"\(cygprof's hooks\)") > 20
    assert "(cygprof's hooks)" in box.read("--view", "samples", "--limit", "0").out
    crowded = box.read("--view", "samples", env={"LINES": 12}).out
    assert "(cygprof's hooks)" not in crowded and re.search(r"hooks, with [\d.]+% together, are left out", crowded)
    assert report.warns("asked for 100,000 samples", "tick allows") and not report.warns("estimated")
    assert {row["function"] for row in samples(box, "--under", "two_ways").rows} == {"two_ways"}
    assert cpu_ms(samples(box, "--hide", "two_ways"), "main", "by_right > spin") == about(180)


def test_a_small_dump_estimates_callers_and_keeps_its_tree(box, build):
    box.profile(build("native.c"), "ways,sort,kill", 100, status=-signal.SIGKILL,
                env={**SAMPLE, "CYGPROF_MAX_SIZE": "256K"})
    report = samples(box)
    assert cpu_ms(report, "two_ways") == whole(400) and cpu_ms(report, "sort_and_copy") == whole(200)
    assert cpu_ms(report, "two_ways", ".*spin") > 300 and report.warns("callers between are estimated")
    assert box.dump_bytes() < 80 * KIB and box.report().calls("main", "two_ways") == 1


@pytest.mark.slow
def test_stacks_are_thinned_fairly(box, build):
    box.profile(build("native.c"), "ways", 700, env={**SAMPLE, "CYGPROF_MAX_SIZE": "2M"})
    report = samples(box)
    assert report.warns("estimated") and box.dump_bytes() < 2048 * KIB / 8
    assert cpu_ms(report, "two_ways", "by_right.*") / cpu_ms(report, "two_ways") == pytest.approx(0.75, abs=0.17)


def test_garbage_in_registers_and_stacks(box, build):
    box.profile(build("native.c"), "sort", 60,
                env={**SAMPLE, "CYGPROF_OUTPUT": "good", **libc_without_debug_data(box)})
    dump = (box.folder / "good").read_bytes()
    head = struct.pack("<I", STACK_KIND) + rb".{4}\x00[\x02\x08]\x00\x00"  # a serial, and room for 512 or 2,048 bytes
    stacks = [found.start() - 4 for found in re.finditer(head, dump, re.S) if found.start() % 8 == 4]
    chance = random.Random(1)
    for number in range(30):
        damaged = bytearray(dump)
        for start in stacks:
            for _ in range(1 + number):
                damaged[start + chance.choice([chance.randrange(REGISTERS_OFFSET, REGISTERS_OFFSET + 17 * 8),
                                               WORDS_OFFSET + chance.randrange(512)])] = chance.randrange(256)
        (box.folder / f"{number}.dump").write_bytes(damaged)
    report = samples(box, ".")
    good_ms = cpu_ms(samples(box, "good"), "sort_and_copy")
    assert cpu_ms(report, "sort_and_copy") == pytest.approx(30 * good_ms, rel=0.01)
    assert cpu_ms(report, "sort_and_copy", r"\.\.\. > .*") > 0


@pytest.mark.slow
def test_no_room_for_addresses(box, build):
    box.profile(build("native.c"), "sprawl", 800, env={**SAMPLE, "CYGPROF_MAX_SIZE": "16K"})
    report = samples(box)
    assert cpu_ms(report, "sprawl") == whole(800)
    assert cpu_ms(report, "sprawl", r"\.\.\.") > 0 and report.warns("no room for the addresses")


@real_clock  # a sample in the scripted machine would have its names
def test_a_rebuilt_library_loses_names_and_gives_no_wrong_ones(box, build):
    shutil.copy(build("native.c"), box.folder)
    box.profile("./native", "sort,ways", 40, env={**SAMPLE, **libc_without_debug_data(box)})
    shutil.copy(build("sampled.c"), box.folder / "native")
    (box.folder / "libc.so.6").unlink()
    report = samples(box)
    assert report.warns("libc.so.6 is gone", "no names") and report.warns("native has been rebuilt")
    names = {name for row in report.rows for name in (row["native"] or "...").split(" > ")}
    names -= {name for name in names if "vdso" in name} | {"clock_gettime", "(cygprof's hooks)"}
    assert names == {"...", "native", "libc.so.6"}
    assert cpu_ms(report, "two_ways") == whole(160) and not any(row["line"] for row in report.rows)


@pytest.mark.parametrize("act, function, least_ms", [
    ("waits", "work", 40), ("signals", "work", 40), ("cancel", "work", 80), ("fork", "work", 80),
    ("exec", "work", 40), ("churn", "short_job", 60), ("tiny-stack", "work", 40), ("altstack", "work", 80),
    pytest.param("user", "change_user", 40, marks=needs_root)])
@real_clock
def test_the_program_cannot_tell(box, build, act, function, least_ms):
    box.profile(build("sampled.c", "-Wl,-z,now"), act, env=SAMPLE)
    assert cpu_ms(samples(box, reader=FAST_READER), function, "spin_us.*") >= least_ms


@real_clock
def test_no_timer_to_be_had(box, build):
    outcome = box.run("prlimit", "--sigpending=0", build("sampled.c", "-Wl,-z,now"), "churn", env=SAMPLE)
    assert (outcome.status, outcome.err.count("CYGPROF_SAMPLE")) == (0, 1)
    assert samples(box).warns("got no timer")


@real_clock
def test_clear_and_stop(start_puppet):
    puppet = start_puppet(SAMPLE="on")

    def work_until_sampled():
        while not samples(puppet.box, reader=FAST_READER).rows:
            puppet.tell("serve 100")

    work_until_sampled()
    puppet.ctl("stop")
    puppet.ctl("clear")
    puppet.tell("serve 1000")
    assert samples(puppet.box).rows == []
    puppet.ctl("start")
    work_until_sampled()


@real_clock
def test_the_options_of_run(box, build):
    outcome = box.cygprof("run", "--sample", "250", "--events", "page-faults", "--", build("native.c"), "compute", 30)
    assert "page-faults" in outcome.err and "--view samples" in outcome.err
    assert cpu_ms(samples(box), "compute") > 0


@real_clock
def test_without_samples(box, build):
    outcome = box.run(build("native.c"), "compute", 1, env={"CYGPROF_SAMPLE": "often"})
    assert (outcome.status, outcome.err.count("CYGPROF_SAMPLE=often")) == (0, 1)
    assert "CYGPROF_SAMPLE=250" in box.read("--view", "samples").out
