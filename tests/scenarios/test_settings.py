"""Variables are read as people type them, and a bad value costs one line and nothing else."""
import pytest

from harness import KIB, need_namespaces

CLOCK_SOURCES = "/sys/devices/system/clocksource/clocksource0/available_clocksource"


@pytest.mark.parametrize("value, size_kib", [
    ("256K", 256), ("256kb", 256), (" 256 KiB ", 256), ("262144", 256), ("0.5M", 512), (".25 mb", 256),
    ("1.5 MiB", 1536), ("0.0005G", 524)])
def test_sizes(box, build, value, size_kib):
    outcome = box.run(build("paths.c"), 50_000, env={"CYGPROF_MAX_SIZE": value})
    assert "CYGPROF_MAX_SIZE is reached" in outcome.err
    assert (size_kib - 8) * KIB <= box.dump_bytes() <= size_kib * KIB


@pytest.mark.parametrize("value", ["256M", "1.5 GiB", "2T", ""])
def test_ample_sizes_reserve_nothing(box, build, value):
    box.profile(build("simple.c"), env={"CYGPROF_MAX_SIZE": value})
    assert 0 < box.dump_bytes() <= 16 * KIB


@pytest.mark.parametrize("value, dumps", [("off", 1), ("OFF", 1), (" No ", 1), ("0", 1), ("false", 1),
                                          ("on", 3), ("Yes", 3), ("1", 3), ("", 3)])
def test_switches(box, build, value, dumps):
    box.profile(build("jobs.c"), 2, env={"CYGPROF_CHILDREN": value})
    assert len(box.dumps()) == dumps


@pytest.mark.parametrize("name, value", [
    ("CYGPROF_MAX_SIZE", "lots"), ("CYGPROF_MAX_SIZE", "-1"), ("CYGPROF_MAX_SIZE", "0"),
    ("CYGPROF_MAX_SIZE", "256"), ("CYGPROF_MAX_SIZE", "1,5G"), ("CYGPROF_MAX_SIZE", "10 ms"),
    ("CYGPROF_MAX_SIZE", "9" * 30), ("CYGPROF_CHILDREN", "maybe"), ("CYGPROF_CLOCK", "sundial"),
    ("CYGPROF_CLOCK", "two\nlines\033[2J"), ("CYGPROF_OUTPUT", "%q.dump"), ("CYGPROF_OUTPUT", "50%"),
    ("CYGPROF_SLOWER_THAN", "job"), ("CYGPROF_SLOWER_THAN", "job=2"), ("CYGPROF_TRACE", "10"),
    ("CYGPROF_TRACE", "some")])
def test_a_bad_value_gets_one_line_and_the_default(box, build, name, value):
    outcome = box.run(build("jobs.c"), 2, env={name: value})
    (line,) = outcome.err.splitlines()
    assert outcome.status == 0 and name in line and line.isprintable()
    assert [dump.name.startswith("cygprof.jobs.") for dump in box.dumps()] == [True] * 3
    assert box.report().calls("job", "work") == 10


@pytest.mark.parametrize("name, meant", [
    ("MAXSIZE", "MAX_SIZE"), ("SAMPLES", "SAMPLE"), ("OUT", "OUTPUT"), ("HOME", None)])
def test_a_misspelt_name_gets_one_line(box, build, name, meant):
    outcome = box.run(build("jobs.c"), 2, env={f"CYGPROF_{name}": "1"})
    line = f"cygprof: CYGPROF_{name}=1 has no effect. Is it meant to be CYGPROF_{meant}?\n"
    assert (outcome.status, outcome.err) == (0, line if meant else "")


@pytest.mark.parametrize("sources, value, warning", [
    ("kvm-clock tsc acpi_pm", "", None), ("hpet acpi_pm", "", "slower monotonic clock"),
    ("hpet acpi_pm", "TSC", "times may be wrong"), ("hpet acpi_pm", " Monotonic", None)])
def test_the_report_says_when_the_kernel_distrusts_the_counter(box, build, sources, value, warning):
    need_namespaces()
    (box.folder / "sources").write_text(sources + " \n")
    script = f'mount -t tmpfs none /sys && install -D sources {CLOCK_SOURCES} && exec "$0"'
    box.profile("unshare", "-rm", "sh", "-c", script, build("simple.c"), env={"CYGPROF_CLOCK": value})
    report = box.report()
    assert report.warns(warning) if warning else report.warnings == []
    assert report.calls("twice", "leaf") == 20
