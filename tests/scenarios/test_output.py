"""What the commands write: which format, what it gives away, and what is left when writing fails."""
import gzip
import os
import resource
import stat
import zlib

import pytest

from harness import CYGPROF, FAST_READER, KIB, MIB, ROOT
from merging import choices, merge, refusal
from page import data_of, make_page

SECRET = "swordfish"
OLD_MERGED = ROOT / "tests" / "fixtures" / "merged-1.dump"


def contents(path):
    """With whatever is compressed in it unpacked."""
    data = path.read_bytes()
    if data.startswith(b"\177CYGMERG"):
        return zlib.decompress(data[16:])
    if data.startswith(b"\x1f\x8b"):
        return gzip.decompress(data)
    return repr(data_of(path)).encode() if b"application/zlib" in data else data


def test_what_is_made_to_be_shared_has_no_arguments_unless_asked(box, build):
    """Samples copy the stack, which holds the arguments and the environment."""
    box.profile(build("simple.c"), f"--password={SECRET}", env={"TOKEN": SECRET, "CYGPROF_SAMPLE": 1000})
    (dump,) = box.dumps()
    assert SECRET in box.report(dump).processes[0]["command"][1]
    merge(box, "kept", "--arguments", dump)
    assert box.report("kept").processes == box.report(dump).processes
    for source in dump, "kept":
        merge(box, "out", source)
        assert SECRET.encode() not in contents(box.folder / "out")
        assert box.report("out").processes[0]["command"] == [str(build("simple.c"))]
        for form in set(choices(box, "--format")) - {"text", "csv", "json"}:
            assert box.read("--format", form, "-o", "export", source).status == 0
            assert SECRET.encode() not in contents(box.folder / "export"), form
    assert SECRET.encode() in contents(make_page(box, "--arguments", dump))
    assert "different arguments" not in box.cygprof("diff", dump, "out").out


@pytest.mark.parametrize("name, form", [
    ("a.txt", "text"), ("a", "text"), ("a.csv", "csv"), ("a.json", "json"), ("a.HTML", "html"),
    ("a.trace.json", "chrome"), ("a.pb.gz", "pprof"), ("callgrind.out.7", "callgrind"), ("a.folded", "folded"),
    ("a.dot", "dot"), ("a.prom", "prometheus")])
def test_the_format_goes_by_the_files_name(box, name, form):
    assert box.read("-o", name, OLD_MERGED, reader=FAST_READER).status == 0
    assert box.read("-o", "told.csv", "--format", form, OLD_MERGED, reader=FAST_READER).status == 0
    assert contents(box.folder / name) == contents(box.folder / "told.csv")


def test_no_output_replaces_an_input_a_dump_or_a_program(box, build):
    box.profile(build("simple.c"))
    (dump,) = box.dumps()
    precious = {"later": dump.read_bytes()[:8] + b"\x63" * 5000, "program": build("simple.c").read_bytes(),
                "unreadable": b"not a dump"}
    for name, data in precious.items():
        (box.folder / name).write_bytes(data)
    for name, data in precious.items():
        assert "would overwrite" in refusal(box.read("-o", name, dump, "unreadable"))
        assert box.cygprof("merge", "-o", name, dump, *(["unreadable"] if name == "unreadable" else [])).status == 2
        assert (box.folder / name).read_bytes() == data


@pytest.mark.parametrize("command", ["report", "merge"])
def test_a_failed_write_leaves_the_earlier_file_whole(box, command):
    earlier = box.folder / "out.json"
    earlier.write_text("earlier")
    outcome = box.cygprof(command, "-o", earlier, OLD_MERGED, limits={resource.RLIMIT_FSIZE: KIB})
    assert "cannot write" in refusal(outcome) and "too large" in outcome.err
    assert earlier.read_text() == "earlier" and list(box.folder.iterdir()) == [earlier]


def test_links_modes_and_devices_outlast_a_report(box):
    (box.folder / "real").touch(0o640)
    (box.folder / "link").symlink_to("real")
    assert box.read("-o", "link", OLD_MERGED).status == 0
    assert (box.folder / "link").is_symlink() and stat.S_IMODE((box.folder / "real").stat().st_mode) == 0o640
    assert (box.folder / "real").read_text() == box.read("-o", "/dev/stdout", OLD_MERGED).out != ""
    os.mkfifo(box.folder / "pipe")
    piped = box.run("sh", "-c", f"{FAST_READER} -o pipe {OLD_MERGED} & cat pipe", preload=False)
    assert piped.out == (box.folder / "real").read_text()


@pytest.mark.parametrize("command", [["report", "--format", "json"], ["merge"]], ids=lambda words: words[0])
@pytest.mark.parametrize("rounds, step", [(20000, 3 * MIB), (10, MIB // 64)], ids=["heap", "stack"])
def test_out_of_memory_is_said_wherever_it_strikes(box, build, command, rounds, step):
    box.profile(build("paths.c"), rounds)
    (dump,) = box.dumps()
    said = []
    for limit in range(6 * MIB, 1024 * MIB, step):
        limits = {resource.RLIMIT_AS: limit}
        if box.run(CYGPROF, "--version", preload=False, limits=limits).status:
            continue
        outcome = box.cygprof(*command, "-o", "out", dump, limits=limits)
        if outcome.status == 0:
            break
        assert "memory" in refusal(outcome) and not (box.folder / "out").exists()
        said.append(outcome.err)
    assert outcome.status == 0 and any("out of memory" in message for message in said)
