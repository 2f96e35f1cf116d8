"""Each export must say what the JSON says. The tests marked slow ask the format's real reader."""
import collections
import json
import re

import pytest

import viewers
from exporting import column, each_filter, edges, export, functions, paths
from harness import FAST_READER

slow = pytest.mark.slow
EXPORTS = ["chrome", "pprof", "callgrind", "folded", "dot", "prometheus"]
NAMES = {"Key::operator<", 'operator"" _km', "größe<char const*>", "[u8; 4] &lt; {a|b}", "(1) step 2",
         "overloaded(int)", "overloaded(double)"}
UNSPLIT = "[not split by path]"


@pytest.fixture
def ran(box, build):
    return box.profile(build("exported.cpp"))


def widths(rows):
    """Each frame of a flame graph."""
    frames = collections.Counter()
    for stack, row in rows.items():
        frames.update({stack[:depth + 1]: row["self_ns"] for depth in range(len(stack))})
    return +frames


def unfold(frames):
    return tuple(frame.replace("；", ";").replace("\u00a0", " ") for frame in frames)


def folded_stacks(path):
    lines = [line.rsplit(" ", 1) for line in path.read_text().splitlines()]
    stacks = {unfold(stack.split(";")): int(ns) for stack, ns in lines}
    assert len(stacks) == len(lines)
    return stacks


def metrics(path):
    """The value by (name, parent, function, le). promtool lets duplicates pass, so this does not."""
    values = {}
    for line in path.read_text().splitlines():
        if not line.startswith("#"):
            name, inside, value = re.fullmatch(r"cygprof_(\w+)(?:\{(.*)\})? (\S+)", line).groups()
            tags = {key: json.loads(text) for key, text in re.findall(r'(\w+)=("(?:\\.|[^"\\])*")', inside or "")}
            key = name, tags.get("parent"), tags.get("function"), tags.get("le")
            assert key not in values
            values[key] = float(value)
    return values


def test_the_program_has_the_hard_names_and_folded_recursion(box, ran):
    assert NAMES <= functions(box).keys()
    assert any(row["folded"] for row in paths(box).values())


@each_filter
def test_folded_stacks_are_the_tree(box, ran, options):
    assert folded_stacks(export(box, "folded", *options)[0]) == column(paths(box, *options), "self_ns")


@slow
@each_filter
def test_flamegraph_pl_draws_the_tree(box, ran, options):
    drawn = viewers.flame_graph(export(box, "folded", *options)[0])
    # It draws every angle bracket as a round one.
    expected = {tuple(name.translate(str.maketrans("<>", "()")) for name in stack): ns
                for stack, ns in widths(paths(box, *options)).items()}
    assert {unfold(stack): ns for stack, ns in drawn.items()} == expected


@slow
@each_filter
def test_pprof_reads_the_tree(box, ran, options):
    path, rows = export(box, "pprof", *options)[0], paths(box, *options)
    assert viewers.pprof_stacks(path, "wall") == column(rows, "self_ns")
    assert viewers.pprof_stacks(path, "calls") == column(rows, "calls")


@slow
def test_pprof_shows_each_functions_times(box, ran):
    top, rows = viewers.pprof_top(export(box, "pprof")[0]), functions(box)
    assert top.keys() == rows.keys()
    for name, row in rows.items():
        assert top[name] == pytest.approx((row["self_ns"], row["total_ns"]), abs=32)


@slow
def test_pprof_has_the_time_off_the_cpu(box, ran):
    off_ns = viewers.pprof_stacks(export(box, "pprof")[0], "off_cpu")["main", "serve", "stall"]
    assert off_ns == edges(box)["serve", "stall"]["off_cpu_ns"] > 15e6


@slow
@each_filter
def test_callgrind_annotate_reads_the_edges(box, ran, options):
    path, rows = export(box, "callgrind", *options)[0], edges(box, *options)
    costs, calls = viewers.callgrind(path, inclusive=False)
    assert calls == {(parent or "[no caller]", name): row["calls"] for (parent, name), row in rows.items()}
    assert costs == {name: sum(row["self_ns"] for pair, row in rows.items() if pair[1] == name) for name in costs}
    if "--parent" not in options:
        totals = column(functions(box, *options), "total_ns")
        costs, _ = viewers.callgrind(path, inclusive=True)
        assert {name: costs[name] for name in totals} == pytest.approx(totals, abs=len(rows))


@slow
@each_filter
def test_graphviz_draws_the_edges(box, ran, options):
    boxes, arrows = viewers.graphviz(export(box, "dot", *options)[0])
    fields = "calls", "total_ns", "self_ns"
    assert arrows == {pair: {field: row[field] for field in fields} for pair, row in edges(box, *options).items()}
    for name, row in functions(box, *([] if "--parent" in options else options)).items():
        if name in boxes or not options:
            assert boxes[name] == {field: row[field] for field in fields}


@slow
def test_promtool_accepts_the_metrics(box, ran):
    viewers.promtool(export(box, "prometheus", "--limit", 20)[0])
    viewers.promtool(export(box, "prometheus")[0])


@each_filter
def test_prometheus_has_each_edges_histogram(box, ran, options):
    values, rows = metrics(export(box, "prometheus", *options)[0]), edges(box, *options)
    assert {key[1:3] for key in values if key[0] == "calls_total"} == rows.keys()
    for pair, row in rows.items():
        own = {key[0]: value for key, value in values.items() if key[1:3] == pair}
        finished = row["calls"] - row["open_calls"]
        assert (own["calls_total"], own["call_duration_seconds_count"]) == (row["calls"], finished)
        assert round(own["inclusive_seconds_total"] * 1e9) == row["total_ns"]
        assert round(own["self_seconds_total"] * 1e9) == row["self_ns"]
        assert own["call_duration_seconds_sum"] * 1e9 == pytest.approx((row["mean_ns"] or 0) * finished, abs=finished)
        buckets = {float(key[3]) * 1e9: value for key, value in values.items() if key[1:3] == pair and key[3]}
        assert len(buckets) == 26 and list(buckets) == sorted(buckets)
        assert list(buckets.values()) == sorted(buckets.values()) and buckets[float("inf")] == finished
        for bound, count in buckets.items() if finished else ():
            assert count == 0 or bound > row["min_ns"] * 0.98
            assert count == finished or bound < row["max_ns"] * 1.02
            assert count < finished / 2 or bound > row["p50_ns"] * 0.98
            assert count >= finished / 2 or bound < row["p50_ns"] * 1.02


def test_a_prometheus_series_never_falls_when_a_process_dies_or_its_dump_goes(box, build, start_puppet):
    def scrape():
        lines = export(box, "prometheus", ".")[0].read_text().splitlines()
        return {series: float(value) for series, value in (line.rsplit(" ", 1) for line in lines if line[0] != "#")}

    puppet = start_puppet()
    puppet.tell("serve 5")
    others = [box.profile(build("puppet.c")) for _ in range(2)]
    before = scrape()
    puppet.process.kill()
    puppet.process.wait()
    next(box.folder.glob(f"*.{others[0].pid}.dump")).unlink()
    after = scrape()
    assert after.keys() == {series for series in before if f'pid="{others[0].pid}"' not in series} != before.keys()
    assert all(value >= before[series] for series, value in after.items())


def test_a_limit_keeps_the_heaviest_edges_and_says_so(box, ran):
    rows = edges(box, "--sort", "total")
    path, said = export(box, "prometheus", "--limit", 3)
    values = metrics(path)
    assert [key[1:3] for key in values if key[0] == "calls_total"] == list(rows)[:3]
    assert values["omitted_edges", None, None, None] == len(rows) - 3
    assert f"first 3 of {len(rows)} edges" in said
    path, said = export(box, "dot", "--limit", 3)
    assert path.read_text().count(" -> ") == 3 and "first 3 of" in said and "first 3 of" in path.read_text()


def test_prometheus_has_no_histogram_of_calls_that_a_full_dump_could_not_place(box, build):
    assert "cannot grow" in box.run(build("paths.c"), 20000, env={"CYGPROF_MAX_SIZE": "128K"}).err
    path, said = export(box, "prometheus", reader=FAST_READER)
    values = metrics(path)
    counted, placed = ({key[1:3] for key in values if key[0] == name}
                       for name in ("calls_total", "call_duration_seconds_count"))
    assert placed < counted and f"no histogram for {len(counted - placed)} edge" in said
    assert all(values["call_duration_seconds_bucket", *pair, "10"] == values["call_duration_seconds_count", *pair, None]
               for pair in placed)


def test_a_long_name_in_a_box_loses_its_template_arguments_first(box):
    (box.folder / "long.cpp").write_text(f"""struct {'A' * 99} {{}};
        namespace shop {{ template <class T> void find_the_cheapest_offer_among_all_those_still_open() {{}} }}
        int main() {{ shop::find_the_cheapest_offer_among_all_those_still_open<{'A' * 99}>(); }}""")
    box.build("g++ -finstrument-functions long.cpp")
    box.profile("./a.out")
    text = export(box, "dot")[0].read_text()
    assert 'label="shop::find_the_cheapest_offer_among_all_those_still_open<…>' in text and "A" * 99 in text


def test_prometheus_bounds_its_series(box):
    count = 2100
    (box.folder / "wide.c").write_text("".join(f"void f{i}(void) {{}}\n" for i in range(count)) +
                                       "int main(void) {" + "".join(f"f{i}();" for i in range(count)) + "}")
    box.build("gcc -finstrument-functions wide.c -o wide")
    box.profile("./wide")
    for options, omitted in ([], count + 1 - 2000), (["--limit", 0], 0):
        text = export(box, "prometheus", *options, reader=FAST_READER)[0].read_text()
        assert text.endswith(f"cygprof_omitted_edges {omitted}\n")
        assert text.count("\ncygprof_calls_total") == count + 1 - omitted


@slow
@pytest.mark.parametrize("options", [[], ["--function", "work", "--hide", "serve"]], ids=" ".join)
def test_perfetto_nests_the_totals_as_the_tree(box, ran, options):
    rows = paths(box, *options)
    slices = [one for one in viewers.perfetto(export(box, "chrome", *options)[0]) if one.category == "total"]
    assert all("not a timeline" in one.group and "laid out" in one.track for one in slices)
    assert {one.stack: int(one.args["calls"]) for one in slices if one.args} == column(rows, "calls")
    assert {one.stack: one.ns for one in slices} == pytest.approx(widths(rows), abs=5 * len(slices))


@slow
def test_perfetto_shows_a_slow_call_when_it_happened(box, ran):
    slices = viewers.perfetto(export(box, "chrome", "--function", "serve")[0])
    serve = max((one for one in slices if one.category == "slow"), key=lambda one: one.ns)
    assert (serve.stack, serve.pid) == (("serve",), ran.pid) and "slow calls" in serve.track
    assert serve.ns == pytest.approx(edges(box)["main", "serve"]["max_ns"], abs=64) and "stall" in serve.args["verdict"]
    (stall,) = (one for one in slices if one.stack == ("serve", "stall"))
    assert stall.ns > 19e6 and stall.args["laid_out"] == "true"
    main, leave = (one for one in viewers.perfetto(export(box, "chrome")[0]) if one.category == "open")
    assert leave.stack == ("main", "leave") and serve.start_ns + serve.ns < leave.start_ns
    assert main.ns == pytest.approx(edges(box)["", "main"]["total_ns"], abs=64)


def test_calls_past_the_cap_are_set_apart_and_none_is_lost(box, build):
    box.profile(build("paths.c"), 20000)
    path, said = export(box, "folded", reader=FAST_READER)
    stacks = folded_stacks(path)
    assert UNSPLIT in said and {stack[:2] for stack in stacks if UNSPLIT in stack} == {("main", UNSPLIT)}
    expected = column(functions(box), "self_ns")
    assert {stack[-1] for stack in stacks} == expected.keys()
    for name, self_ns in expected.items():
        lines = [ns for stack, ns in stacks.items() if stack[-1] == name]
        # Each is rounded, and where a tick is half a nanosecond they all err one way.
        assert sum(lines) == pytest.approx(self_ns, abs=(len(lines) + 1) / 2), name
    assert ";~" in export(box, "folded", "--under", "b3", reader=FAST_READER)[0].read_text()
    assert 'partial="true"' in export(box, "prometheus", "--under", "b3", reader=FAST_READER)[0].read_text()


def test_functions_of_one_name_stay_apart(box):
    for name in "left", "right":
        (box.folder / f"{name}.c").write_text(f"static void twin(void) {{}}\nvoid {name}(void) {{ twin(); }}\n")
    (box.folder / "main.c").write_text("void left(void), right(void);\nint main(void) { left(); right(); }\n")
    for flags, twins in ("-g", {"twin (left.c:1)", "twin (right.c:1)"}), ("", {"twin", "twin #2"}):
        box.build(f"gcc {flags} -finstrument-functions *.c")
        box.profile("./a.out")
        assert {key[2] for key in metrics(export(box, "prometheus")[0]) if key[1] in ("left", "right")} == twins


def test_a_retired_function_is_marked(box, start_puppet):
    puppet = start_puppet()
    puppet.tell("serve 1")
    puppet.ctl("set", "CYGPROF_SKIP=query")
    puppet.tell("serve 1")
    puppet.finish()
    for form in "chrome", "callgrind", "folded", "dot":
        path, said = export(box, form)
        assert set(re.findall(r"(\w+) †", path.read_text())) == {"query"} and "1 function had been retired" in said
    text = export(box, "prometheus")[0].read_text()
    assert set(re.findall(r'function="(\w+)".*retired="true"', text)) == {"query"}


@pytest.mark.parametrize("form", EXPORTS)
def test_warnings_reach_the_user(box, ran, form):
    assert "No function matches --under nothing" in export(box, form, "--under", "nothing")[1]


@pytest.mark.parametrize("options, message", [
    (["--format", "folded", "--view", "threads"], "cannot show --view threads"),
    (["--format", "pprof", "--limit", "5"], "--limit does not apply to --format pprof"),
    (["--format", "chrome", "--sort", "p99"], "--sort does not apply to --format chrome"),
], ids=lambda value: value[1] if isinstance(value, list) else "")
def test_options_that_cannot_apply_are_refused(box, options, message):
    (box.folder / "old").write_text("kept")
    outcome = box.read(*options, "-o", "old")
    assert outcome.status == 2 and message in outcome.err and (box.folder / "old").read_text() == "kept"


def test_binary_output_goes_to_a_pipe_but_not_to_a_terminal(box, ran):
    assert box.read("--format", "pprof").out.startswith("\x1f")
    on_terminal = box.run("script", "-qec", f"{FAST_READER} --format pprof", "/dev/null", preload=False)
    assert on_terminal.status == 2 and "binary" in on_terminal.out
