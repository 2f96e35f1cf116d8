"""The reader trusts neither a dump's bytes nor the names in it."""
import csv
import io
import json
import random
import re
import struct

import pytest

from harness import Report

VIEWS = ["edges", "functions", "tree", "callers", "threads", "histogram"]
NAMES = ["\033]0;owned\a\033[2J", "=cmd|'/C calc'!A0", "@SUM(1,2)\n+1", '-2"quoted",\r', "\u202eevil\x9b31m",
         "\t=1\udcff\udcfe"]
CONTROL = re.compile("[\0-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\udc80-\udcff]")
VERSION_OFFSET = 8

DAMAGES = {
    "empty": (lambda dump: b"", "is empty"),
    "cut-in-header": (lambda dump: dump[:100], "truncated"),
    "cut-in-records": (lambda dump: dump[:4200], "truncated"),
    "foreign": (lambda dump: b"-- MySQL dump\n" * 500, "not a cygprof dump"),
    "newer": (lambda dump: dump[:VERSION_OFFSET] + struct.pack("<I", 1000) + dump[VERSION_OFFSET + 4:],
              "newer cygprof"),
    "overwritten": (lambda dump: dump[:4096] + b"\xff" * (len(dump) - 4096), "damaged"),
}


@pytest.fixture
def dump(box, build):
    box.profile(build("simple.c"), env={"CYGPROF_OUTPUT": "good.dump"})
    return (box.folder / "good.dump").read_bytes()


@pytest.mark.parametrize("kind", DAMAGES)
def test_a_bad_dump_is_named_and_hides_no_other(box, dump, kind):
    damage, cause = DAMAGES[kind]
    (box.folder / "bad.dump").write_bytes(damage(dump))
    alone = box.read("bad.dump")
    assert (alone.status, alone.out) == (2, "") and "bad.dump" in alone.err and cause in alone.err
    report = box.report(".")
    assert report.calls("twice", "leaf") == 20 and report.warns("bad.dump", cause)
    assert box.report().calls("twice", "leaf") == 20


@pytest.mark.parametrize("view", VIEWS)
def test_random_damage_gives_a_report_or_a_message(box, dump, view):
    chance = random.Random(view)
    used = [offset for offset, byte in enumerate(dump) if byte]
    for number in range(200):
        damaged = bytearray(dump)
        for offset in chance.sample(used, 2):
            damaged[offset + chance.randrange(2)] = chance.randrange(256)
        (box.folder / f"{number}.dump").write_bytes(damaged)
    report = box.report("--view", view, ".")
    assert report.json[view] and 1 < len(report.processes) < 201 and report.warns("damaged")


@pytest.fixture
def hostile(box, build):
    """Functions, a thread, a program and its arguments with names that a terminal or a sheet would act on."""
    renames = [f"--redefine-sym=victim{i}=victim{i}{'_' * 30}" for i in range(len(NAMES))]
    program = box.folder / "=\033[31mapp"
    box.profile("objcopy", *renames, build("hostile.c"), program, preload=False)
    image = program.read_bytes()
    for i, name in enumerate(NAMES):
        image = image.replace(f"victim{i}{'_' * 30}".encode(),
                              name.encode(errors="surrogateescape").ljust(37, b"\0"))
    program.write_bytes(image)
    box.profile(program, *NAMES)
    program.unlink()


@pytest.mark.parametrize("view", VIEWS)
def test_no_escape_gets_through_and_no_cell_is_a_formula(box, hostile, view):
    outcomes = {form: box.read("--view", view, "--format", form) for form in ("text", "csv", "json")}
    for outcome in outcomes.values():
        assert outcome.status == 0
        assert not CONTROL.search((outcome.out + outcome.err).replace("\r\n", "\n"))
    assert "\\x1b" in outcomes["text"].out
    assert not CONTROL.search(json.dumps(json.loads(outcomes["json"].out), ensure_ascii=False))
    assert "\\u001b" not in outcomes["json"].out

    header, *rows = csv.reader(io.StringIO(outcomes["csv"].out))
    assert len(rows) == len(Report(outcomes["json"].out).json[view])
    assert all(len(row) == len(header) for row in rows)
    cells = [cell for row in rows for cell in row]
    assert not any(cell.lstrip().startswith(("=", "+", "-", "@")) for cell in cells)
    assert any(cell.startswith("'=") for cell in cells)
