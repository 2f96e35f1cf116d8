"""Opens each export in the program that people read it with, and returns what that program made of it."""
import collections
import html
import json
import re
import subprocess
from pathlib import Path
from xml.etree import ElementTree

from harness import BUILD, ENVIRONMENT, ROOT, TIME_LIMIT_S

FETCHED = BUILD / "readers"
SVG = "{http://www.w3.org/2000/svg}"


def run(*command, stdin=b"", allowed="", folder=FETCHED):
    """Most of these readers only warn of what they cannot parse."""
    done = subprocess.run([str(word) for word in command], input=stdin, capture_output=True, env=ENVIRONMENT,
                          cwd=folder, timeout=TIME_LIMIT_S)
    assert (done.returncode, re.sub(allowed, "", done.stderr.decode())) == (0, "")
    return done.stdout


def pprof_stacks(path, value):
    """The value by stack, root first."""
    text = run("go", "tool", "pprof", "-traces", f"-sample_index={value}", "-unit=ns", path).decode()
    stacks = collections.Counter()
    for block in re.split(r"-+\+-+\n", text)[1:-1]:
        amount, frames = re.fullmatch(r" *(\d+)(?:ns)? +(.*)\n", block, re.S).groups()
        stacks[tuple(frame.strip() for frame in reversed(frames.split("\n")))] += int(amount)
    return +stacks


def pprof_top(path):
    """Self and total time by function, as pprof shows them when it is asked for no particular value."""
    text = run("go", "tool", "pprof", "-top", "-nodefraction=0", "-unit=ns", path).decode()
    rows = re.findall(r"^ *(\d+)(?:ns)? +\S+% +\S+% +(\d+)(?:ns)? +\S+% +(.*)$", text, re.M)
    return {name: (int(flat), int(cumulative)) for flat, cumulative, name in rows}


def flame_graph(path):
    """The width of each frame by stack, root first."""
    svg = run("perl", "/usr/share/perl5/Devel/NYTProf/flamegraph.pl", "--minwidth=0", "--countname=ns",
              "--width=100000000000", path)
    frames = []
    for group in ElementTree.fromstring(svg).iter(f"{SVG}g"):
        title, box = group.find(f"{SVG}title"), group.find(f"{SVG}rect")
        if title is not None and box is not None:
            name, ns = re.fullmatch(r"(.*) \(([\d,]+) ns, [\d.]+%\)", title.text).groups()
            frames.append((float(box.get("x")), -float(box.get("y")), name, int(ns.replace(",", ""))))
    levels = sorted({level for _, level, _, _ in frames})
    widths, stack = {}, []
    for _, level, name, ns in sorted(frames):
        stack[levels.index(level):] = [name]
        widths[tuple(stack[1:])] = ns
    del widths[()]
    return widths


def callgrind(path, inclusive):
    """The cost by function, and the calls by (caller, function). It runs above the sources, as people run it."""
    text = run("callgrind_annotate", "--auto=no", "--threshold=100", "--tree=caller", "--show-percs=no",
               f"--inclusive={'yes' if inclusive else 'no'}", path, folder=ROOT).decode()
    costs, calls, callers = {}, {}, {}
    row = r"^ *([\d,.]+) +([*<]) +[^:]*:(.*?)(?: \(([\d,]+)x\))?(?: \[[/?][^ ]*\])?$"
    for cost, kind, name, count in re.findall(row, text, re.M):
        if kind == "<":
            callers[name] = int(count.replace(",", ""))
        else:
            assert name not in costs
            costs[name] = int(re.sub("[,.]", "", cost) or 0)
            calls.update({(caller, name): count for caller, count in callers.items()})
            callers = {}
    return costs, calls


def graphviz(path):
    """The exact figures by function, and by (caller, function). Functions go by the text drawn in their boxes."""
    def figures(tooltip):
        return {key: int(value) for key, value in re.findall(r"(\w+)=(\d+)", html.unescape(tooltip))}

    graph = json.loads(run("dot", "-Tjson", path))
    names = [next((step["text"] for step in box.get("_ldraw_", []) if step["op"] == "T"), "")
             for box in graph["objects"]]
    return ({name: figures(box.get("tooltip", "")) for name, box in zip(names, graph["objects"]) if name},
            {(names[arrow["tail"]], names[arrow["head"]]): figures(arrow["tooltip"]) for arrow in graph["edges"]})


def promtool(path):
    run(FETCHED / "promtool", "check", "metrics", stdin=path.read_bytes())


def encode(fields):
    """A protocol buffer, from a value by field number."""
    def varint(value):
        return bytes([value & 127 | 128]) + varint(value >> 7) if value > 127 else bytes([value])

    return b"".join(varint(number << 3) + varint(value) if isinstance(value, int) else
                    varint(number << 3 | 2) + varint(len(value)) + value for number, value in fields.items())


def decode(message, *numbers):
    """Every bytes field that these field numbers lead to."""
    def varint():
        nonlocal at
        at += 1
        return message[at - 1] if message[at - 1] < 128 else message[at - 1] & 127 | varint() << 7

    at = 0
    while at < len(message):
        key, value = varint(), varint()
        if key & 7 == 2:
            field, at = message[at:at + value], at + value
            if key >> 3 == numbers[0]:
                yield from decode(field, *numbers[1:]) if numbers[1:] else [field]


Slice = collections.namedtuple("Slice", "stack category start_ns ns pid tid group track args")

SLICES = """
    select slice.id || char(9) || ifnull(slice.parent_id, '') || char(9) || slice.name || char(9) || category || char(9)
        || ts || char(9) || dur || char(9) || ifnull(pid, 0) || char(9) || ifnull(tid, 0) || char(9)
        || ifnull(process.name, '') || char(9) || ifnull(thread.name, '') || char(9) || ifnull(
            (select group_concat(substr(key, 6) || '=' || display_value, char(10)) from args
             where args.arg_set_id = slice.arg_set_id), '')
    from slice left join thread_track on track_id = thread_track.id left join thread using (utid)
        left join process using (upid)
    union all select 'fault ' || name from stats where value > 0 and severity != 'info'
        or value > 0 and name like '%slice%'"""


def perfetto(path):
    """The slices, in order of time. A stack is the names from the root to the slice, as Perfetto nested them."""
    append, finish, query = 1, 2, 3
    requests = [{2: append, 101: path.read_bytes()}, {2: finish}, {2: query, 103: encode({1: SLICES.encode()})}]
    stream = b"".join(encode({1: encode({1: serial, **request})}) for serial, request in enumerate(requests))
    replies = run("node", Path(__file__).with_name("perfetto.js"), FETCHED, allowed=r"\rLoading trace .*\n",
                  stdin=stream)
    assert not any(decode(replies, 1, 201, 2)) and not any(decode(replies, 1, 203, 2))
    rows = b"".join(decode(replies, 1, 203, 3, 5)).decode().split("\0")[:-1]
    assert not [row for row in rows if row.startswith("fault")]
    slices = {}
    for row in sorted(rows, key=lambda row: int(row.split("\t")[0])):
        key, parent, name, category, *numbers, group, track, args = row.split("\t")
        slices[key] = Slice((*(slices[parent].stack if parent else ()), name), category, *map(int, numbers), group,
                            track, dict(line.split("=", 1) for line in args.splitlines()))
    return list(slices.values())
