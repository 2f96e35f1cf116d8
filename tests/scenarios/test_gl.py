"""GPU zones: on a made-up driver whose times are exact, and on Mesa's llvmpipe."""
import functools
import json
import re
import signal

import pytest

from framing import GL_LIBRARIES, command_for, frames_of, numbers, span, text_of, ways, worst
from harness import ROOT, real_clock, scripted_with_hook_cost, shell

pytestmark = scripted_with_hook_cost
MS, FRAMES, SLOW_FRAME = 1e6, 30, 12
PLAIN, HOOKED = "gcc-plain-O2:c", "clang-hooks-O2-g:c++"
MESA = {"LIBGL_ALWAYS_SOFTWARE": "1", "GALLIUM_DRIVER": "llvmpipe", "MESA_SHADER_CACHE_DISABLE": "true"}


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    @functools.cache
    def make(source="fake_gl.c", way=PLAIN):
        folder = tmp_path_factory.mktemp("gl")
        shell(f"{command_for(way, source)} {'' if source == 'fake_gl.c' else GL_LIBRARIES} -o program", folder)
        return folder / "program"
    return make


def zones_of(box, *arguments):
    return {(zone["parent"], zone["function"]): zone
            for zone in box.report("--view", "frames", *arguments).json["gpu_zones"]}


def shadows_ms(frame):
    return 400 if frame == SLOW_FRAME else frame - 1


def assert_has_gpu_times(box, frames, *arguments, draws=1):
    """Just these frames have a GPU time, and it is what the made-up driver took for each."""
    times = frames_of(box, *arguments)["render"]["times"]
    assert {time["number"]: time["gpu_ns"] / MS for time in times if time["gpu_ns"] is not None} == {
        frame: draws * (32 + shadows_ms(frame)) for frame in frames}


def assert_has_zones(box, frames, *arguments):
    """The zones are those of these frames."""
    zones, count, shadows = zones_of(box, *arguments), len(frames), sum(map(shadows_ms, frames))
    assert {key: [zone["calls"], zone["total_ns"] / MS, zone["self_ns"] / MS] for key, zone in zones.items()} == {
        (None, "scene"): [count, 32 * count + shadows, 2 * count],
        ("scene", "mesh"): [3 * count, 30 * count, 30 * count],
        ("scene", "shadows"): [count, shadows, shadows]}


@ways(PLAIN, HOOKED)
def test_late_results_reach_their_frames_without_a_wait(box, program, way):
    assert box.profile(program(way=way), preload=False).out == "0\n" and not box.dumps()
    box.profile(program(way=way))
    assert_has_gpu_times(box, span(1, FRAMES))
    assert_has_zones(box, span(1, FRAMES))
    assert {zone["mean_vertices"] for zone in zones_of(box).values()} == {None}
    row = frames_of(box)["render"]
    assert row["gpu_zone"] == "mesh" and row["gpu_p50_ns"] == pytest.approx(47 * MS, rel=0.03)
    assert [time["number"] for time in row["times"] if time["gpu_zone"] != "mesh"] == [SLOW_FRAME]
    assert re.search(r"; the GPU took 432 ms \(usually 4\d\.\d ms\), 400 ms of it in shadows$",
                     worst(row, SLOW_FRAME)["summary"])
    assert "The costliest GPU zone is mesh, with about 50.4% of the GPU's time." in text_of(box)
    report = box.report()
    assert report.warnings == []
    assert not [edge for edge in report.edges if re.search("cygprof|scene|mesh|shadows", edge["function"])]


@pytest.mark.parametrize("mode, zone", [("upload", "upload"), ("warm-up", "shadows")])
def test_work_before_the_first_frame_is_not_the_frames_costliest(box, program, mode, zone):
    box.profile(program(), mode)
    assert max(zones_of(box).values(), key=lambda row: row["self_ns"])["function"] == zone
    assert frames_of(box)["render"]["gpu_zone"] == "mesh"
    assert re.search(r"The costliest GPU zone is mesh, with about 50\.\d% of the GPU's time", text_of(box))


def test_a_frame_may_wait_for_an_earlier_one(box, program):
    box.profile(program(), "late")
    assert "the GPU took 432 ms for frame 12 " in worst(frames_of(box)["render"], SLOW_FRAME + 2)["summary"]


@pytest.mark.parametrize("mode, bound, words", [
    ("compute=0.1", "cpu", "Bound by the CPU. The costliest"),
    ("compute=1", "cpu", "Bound by the CPU. But GPU zones fill the frame too"),
    ("compute=3", "gpu", "Bound by the GPU."),
    ("sleep=1", "gpu", "Bound by the GPU."),
    ("sleep=0.05", "neither", "Bound by neither"),
])
def test_what_bounds_a_frame(box, program, mode, bound, words):
    box.profile(program(), mode)
    assert frames_of(box)["render"]["bound"] == bound and words in text_of(box)


def test_the_gpu_times_of_a_few_frames_give_no_verdict(box, program):
    box.profile(program(), "seldom")
    assert_has_gpu_times(box, range(4, FRAMES, 4))
    assert frames_of(box)["render"]["bound"] is None and "23 frames have no GPU time" in text_of(box)


def test_categories(box, program):
    assert box.profile(program(), env={"CYGPROF_CATEGORIES": "-gpu"}).out == "0\n"
    assert zones_of(box) == {} and box.report().warnings == []
    box.profile(program(), env={"CYGPROF_CATEGORIES": "debug.gl"})
    assert set(zones_of(box)) == {(None, "scene"), ("scene", "mesh"), ("scene", "all shadows"),
                                  ("all shadows", "shadows")}
    assert_has_gpu_times(box, span(1, FRAMES))


def test_filters_and_list(box, program):
    box.profile(program())
    assert set(zones_of(box, "--function", "mesh")) == {("scene", "mesh")}
    assert set(zones_of(box, "--parent", "scene")) == {("scene", "mesh"), ("scene", "shadows")}
    sites = json.loads(box.cygprof("list", "--format", "json", program()).out)["sites"]
    assert {("mesh", "gpu"), ("all shadows", "debug.gl")} <= {(site["name"], site["category"]) for site in sites}


def test_zones_need_no_frames(box, program):
    box.profile(program(), "unmarked")
    assert frames_of(box) == {}
    assert_has_zones(box, span(1, FRAMES))
    assert "900ms mesh scene 90" in text_of(box)
    assert "GPU zones: --view frames has more\nThe costliest is mesh: 900 ms" in box.read().out


@pytest.mark.parametrize("mode, draws, shadows", [("contexts", 2, "800 ms"), ("ticks", 3, "1.20 s")])
def test_a_frame_has_all_its_contexts_and_inner_frames(box, program, mode, draws, shadows):
    box.profile(program(), mode)
    assert_has_gpu_times(box, span(1, FRAMES), draws=draws)
    assert worst(frames_of(box)["render"], SLOW_FRAME)["summary"].endswith(f"{shadows} of it in shadows")


def test_zones_are_dropped_rather_than_wait(box, program):
    box.profile(program(), "flood")
    assert_has_gpu_times(box, span(1, 4) + span(7, FRAMES))
    zones = zones_of(box)
    assert {name for parent, name in zones if not parent} == {"scene", "sprite"}
    dropped = 20000 + 5 * FRAMES - sum(zone["calls"] for zone in zones.values())
    assert box.report().warns(f"{dropped:,} GPU zones went untimed", "16,384")


@pytest.mark.parametrize("arguments, untimed, lacking", [
    (["unnamed"], 150, span(1, FRAMES)),
    (["", "2.1"], 150, span(1, FRAMES)),
    (["", "3.2"], 150, span(1, FRAMES)),
    (["", "OpenGL ES 3.2"], 150, span(1, FRAMES)),
    (["jump"], 2, [5, 7]),
    (["reborn"], 15, [17, 18, 19]),
])
def test_a_frame_with_an_untimed_zone_has_no_gpu_time(box, program, arguments, untimed, lacking):
    box.profile(program(), *arguments)
    assert_has_gpu_times(box, set(span(1, FRAMES)) - set(lacking))
    (warning,) = box.report().warnings
    assert warning.startswith(f"{untimed} GPU zones went untimed")


@pytest.mark.parametrize("mode, status, last, timed",
                         [("unfinished", 0, FRAMES, 27), ("kill", -signal.SIGKILL, 19, 16)])
def test_an_early_end_loses_only_the_results_still_to_come(box, program, mode, status, last, timed):
    box.profile(program(), mode, status=status)
    assert numbers(frames_of(box)["render"]) == span(1, last)
    assert_has_gpu_times(box, span(1, timed))
    assert_has_zones(box, span(1, timed))
    assert "3 frames have no GPU time" in text_of(box)


def test_stop_and_start(box, program):
    box.profile(program(), "stop")
    assert_has_gpu_times(box, span(1, 9) + span(21, FRAMES))
    assert_has_zones(box, span(1, 9) + span(20, FRAMES))


def test_results_from_before_a_clear_stay_out(box, program):
    box.profile(program(), "clear")
    assert_has_gpu_times(box, span(21, FRAMES))
    assert_has_zones(box, span(20, FRAMES))


def test_a_child_does_not_count_its_parents_results(box, program):
    parent = box.profile(program(), "fork").pid
    (child,) = (dump for dump in box.dumps() if str(parent) not in dump.name)
    assert_has_gpu_times(box, span(21, FRAMES), child)
    assert_has_zones(box, span(20, FRAMES), child)
    assert_has_zones(box, span(1, FRAMES), "--process", parent)


def test_merge_and_since(box, program):
    box.profile(program(), "snapshot")
    assert box.cygprof("merge", "-o", "merged", *box.dumps()).status == 0
    assert frames_of(box, "merged") == frames_of(box, *box.dumps())
    assert_has_zones(box, span(1, FRAMES), "merged")
    assert frames_of(box, "--since", "then", "merged")["render"]["times"][0]["start_ns"] == 0
    assert_has_gpu_times(box, span(20, FRAMES), "--since", "then", "merged")
    assert_has_zones(box, span(17, FRAMES), "--since", "then", "merged")


@ways(PLAIN, HOOKED)
def test_disabled_it_leaves_no_trace(box, way):
    box.build(f"{command_for(way, 'fake_gl.c')} -g0 -DCYGPROF_DISABLE -c -o disabled.o")
    assert not re.search(b"(?i)(?<!__)cygprof|shadows|glBeginQuery", (box.folder / "disabled.o").read_bytes())


@pytest.mark.parametrize("compiler", ["gcc -std=c99 -x c", "clang -std=c99 -x c",
                                      "g++ -std=c++11 -Wold-style-cast -Wzero-as-null-pointer-constant -x c++",
                                      "clang++ -std=c++11 -Wold-style-cast -Wzero-as-null-pointer-constant -x c++"])
def test_the_header_stands_alone_under_strict_warnings(box, compiler):
    (box.folder / "unused").write_text("#include <cygprof_gl.h>\nint nothing;\n")
    (box.folder / "used").write_text("""#include <cygprof_gl.h>
        void *find(const char *name);
        void use(void *context) {
            cygprof_gl_context(context, find, 0);
            { CYGPROF_GL_ZONE("a"); CYGPROF_GL_ZONE_IN("b", "c"); }
            cygprof_gl_finish();
        }\n""")
    box.build(*(f'{compiler} -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Werror -I"{ROOT}/include" {flags} '
                "-fsyntax-only unused used" for flags in ("", "-DCYGPROF_DISABLE")))


def statistics_of(box, *arguments):
    return {name: (zone["mean_vertices"], zone["mean_primitives"], zone["mean_fragments"])
            for (_, name), zone in zones_of(box, *arguments).items()}


@ways(HOOKED)
@real_clock
def test_pipeline_statistics_on_mesa(box, program, way):
    box.profile(program("real_gl.c", way), env=MESA)
    row = frames_of(box)["render"]
    assert row["frames"] == 24 and all(time["gpu_ns"] for time in row["times"])
    # A driver may shade fragments beyond a triangle's edge.
    assert statistics_of(box) == {
        name: (3 * triangles, triangles, pytest.approx(1.05 * 64 * 64 * triangles, rel=0.05))
        for name, triangles in {"scene": 215, "light": 2, "heavy": 200, "after an error": 0}.items()}
    zones = zones_of(box)
    assert zones["scene", "heavy"]["min_ns"] > zones["scene", "light"]["min_ns"]
    assert box.report().warnings == [] and not [edge for edge in box.report().edges if "cygprof" in edge["function"]]
    assert box.cygprof("merge", "-o", "merged").status == 0
    assert statistics_of(box, "merged") == statistics_of(box)


@pytest.mark.parametrize("mode", ["inside", "around"])
@real_clock
def test_the_programs_own_statistics_come_first(box, program, mode):
    box.profile(program("real_gl.c", HOOKED), mode, env=MESA)
    assert statistics_of(box)["heavy"] == (None, None, None)
    assert zones_of(box)["scene", "heavy"]["calls"] == 24


@real_clock
def test_a_zone_stays_out_of_a_display_list(box, program):
    box.profile(program("real_gl.c", HOOKED), "lists", env=MESA)
    zones = zones_of(box)
    assert (None, "in a list") not in zones and (zones[None, "call"]["calls"], zones[None, "scene"]["calls"]) == (4, 24)
    assert box.report().warns("4 GPU zones went untimed")


@pytest.mark.parametrize("way", ["gcc-hooks-O2-g:c", pytest.param("clang-cc-O0-g:c", marks=pytest.mark.slow)])
@pytest.mark.parametrize("scene", ["cpu", "gpu"])
@real_clock
def test_the_example(box, program, way, scene):
    box.profile(program(ROOT / "examples" / "render.c", way), scene, env=MESA)
    row = frames_of(box)["render"]
    assert numbers(row) == span(1, 100) and all(time["gpu_ns"] for time in row["times"][:-1])
    assert zones_of(box)["scene", "lighting"]["calls"] == 100
    # Which side bounds the frames depends on the machine's load, so `make bench` checks that.
    assert row["times"][59]["duration_ns"] - row["times"][59]["cpu_ns"] > 190 * MS
    assert re.search(r"Frame \d+ took ", text_of(box, "--limit", "0"))
