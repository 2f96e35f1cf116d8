// One name's frames: what bounds them, their times as bars, and one of them drawn and explained.
import { fill, html } from "../base/dom.js";
import { framesOf } from "../base/frames.js";
import { count, counted, duration, sum } from "../base/numbers.js";
import { placeGet, placeLink, placeSet } from "../base/place.js";
import { barsChart, ceilingOf } from "../parts/bars.js";
import { empty, legend, missing, notice, section, stepper, tiles } from "../parts/blocks.js";
import {
    CAUSE,
    CALLS,
    PERCENTILES,
    TOTAL,
    numberColumn,
    shareColumn,
    textColumn,
    timeColumn,
} from "../parts/columns.js";
import { marksOf, nameText } from "../parts/names.js";
import { sparkColumn } from "../parts/spark.js";
import { table } from "../parts/table.js";
import { card, explanation, facts } from "./slow.js";

/** @import {Frame} from "../base/frames.js" */
/** @import {Distribution, FrameSet, GpuZone, Profile, WorstFrame} from "../base/profile.js" */
/** @import {Column} from "../parts/table.js" */

const BOUNDS = { cpu: "CPU", gpu: "GPU", neither: "neither" };

/**
 * A row for each name.
 * @param {Profile} profile
 * @param {FrameSet} [current]
 */
export function framesTable({ frame_sets }, current) {
    const rows = frame_sets.map((set) => ({ ...set.whole, set }));
    /** @type {Column<(typeof rows)[0]>[]} */
    const columns = [
        {
            title: "Name",
            style: "text rest",
            value: ({ set }) => set.func.name,
            cell: ({ set }) =>
                html(
                    "a",
                    { class: "name", href: placeLink({ view: "frames", id: set.func.id }) },
                    html("span", { class: "base" }, set.func.name),
                ),
        },
        { ...CALLS, title: "Frames" },
        ...PERCENTILES,
        textColumn("Bound by", ({ set }) => (set.bound ? BOUNDS[set.bound] : ""), "cause"),
        sparkColumn(rows),
    ];
    const first = Math.max(current ? frame_sets.indexOf(current) + 1 : 0, 5);
    return table(columns, rows, { first, isCurrent: ({ set }) => set === current });
}

/**
 * @param {FrameSet} set
 * @param {Frame} frame
 */
function placeOf(set, frame) {
    return { view: "frames", id: set.func.id, lane: frame.lane || null, frame: frame.number };
}

/**
 * @param {FrameSet} set
 * @param {Frame} frame
 * @param {Frame[]} worst those with a verdict, slowest first
 */
function frameCard(set, frame, worst) {
    const { verdict, gpu_zone } = frame;
    /** @param {"cpu" | "gpu"} side */
    const took = (side) =>
        frame[`${side}_ns`] !== null &&
        duration(frame[`${side}_ns`]) +
            (set[side].p50_ns === null ? "" : ` (usually ${duration(set[side].p50_ns)})`);
    const zone = gpu_zone ? `, ${duration(frame.gpu_zone_ns)} of it in ${gpu_zone.func.name}` : "";
    /** @type {[string, string | false][]} */
    const sides = [
        ["CPU", took("cpu")],
        ["GPU", took("gpu") ? took("gpu") + zone : set.gpu.calls > 0 && "Not known"],
    ];
    const rank = worst.indexOf(frame);
    const [previous, next] = [worst[rank - 1], worst[rank + 1]].map(
        (other) => other && placeLink(placeOf(set, other)),
    );
    const when = `${duration(frame.start_ns)} into process ${frame.pid}, on thread ${frame.thread}`;
    return card(
        `Frame ${frame.number}`,
        { duration_ns: frame.duration_ns, p50_ns: verdict ? verdict.p50_ns : set.whole.p50_ns },
        worst.length > 0 && stepper(previous, next),
        verdict
            ? explanation(verdict, sides)
            : [
                  html(
                      "p",
                      { class: "faint" },
                      "What ran in it was not kept.",
                      worst.length > 0 && " For the frames with a triangle, it was.",
                  ),
                  facts([...sides, ["When", when]]),
              ],
    );
}

/**
 * @param {FrameSet} set
 * @param {Frame[]} worst
 * @param {Frame} chosen
 */
function worstTable(set, worst, chosen) {
    const rows = worst.map((frame) => ({ .../** @type {WorstFrame} */ (frame.verdict), frame }));
    /** @type {Column<(typeof rows)[0]>[]} */
    const columns = [
        {
            title: "Frame",
            style: "text",
            value: (row) => row.number,
            cell: ({ frame }) => html("a", { href: placeLink(placeOf(set, frame)) }, String(frame.number)),
        },
        timeColumn("Took", (row) => row.duration_ns, "strong"),
        timeColumn("CPU", ({ frame }) => frame.cpu_ns, "spare1"),
        ...(set.gpu.calls
            ? [timeColumn("GPU", (/** @type {(typeof rows)[0]} */ row) => row.frame.gpu_ns, "spare1")]
            : []),
        CAUSE,
        textColumn("Verdict", (row) => row.reason, "rest"),
        textColumn("Thread", ({ frame }) => frame.thread, "label spare3"),
    ];
    const first = Math.max(worst.indexOf(chosen) + 1, 5);
    return table(columns, rows, { sort: "Took", first, isCurrent: ({ frame }) => frame === chosen });
}

/**
 * @param {FrameSet} set
 * @param {Frame[]} frames not empty
 * @param {Frame | undefined} asked
 */
function singleFrames(set, frames, asked) {
    const longest = [...frames].sort((a, b) => b.duration_ns - a.duration_ns);
    const worst = longest.filter((frame) => frame.verdict);
    const [opened, listed] = [html("div"), html("div")];
    /** @param {Frame} frame */
    function show(frame) {
        fill(opened, [frameCard(set, frame, worst)]);
        fill(listed, [worst.length > 0 && section("Worst frames", null, worstTable(set, worst, frame))]);
    }
    const first = asked ?? worst[0] ?? longest[0];
    show(first);
    const chart = barsChart(frames, first, (frame) => {
        placeSet(placeOf(set, frame), "pushState");
        show(frame);
    });
    /** @type {[style: string, meaning: string, isUsed: boolean][]} */
    const keys = [
        ["frame", "frame", true],
        ["on-cpu stroke", "CPU", set.cpu.calls > 0],
        ["on-gpu stroke", "GPU", set.gpu.calls > 0],
        ["worst triangle", "explained", worst.length > 0],
        ["worst", "explained, and much longer than usual", worst.some((frame) => frame.verdict?.stands_out)],
        ["frame pointed", "taller than the axis", longest[0].duration_ns > ceilingOf(frames)],
        ["thinned", "thinned: frames are left out between these", frames.some((frame) => frame.skipped > 0)],
    ];
    const hint =
        frames.length < set.whole.calls
            ? `${count(frames.length)} of ${counted(set.whole.calls, "frame")}: the latest, and the longest of each stretch of earlier ones. Click a bar to open it.`
            : "Click a bar to open it.";
    const used = keys.filter(([, , isUsed]) => isUsed);
    return [
        section("Frame times", hint, chart, html("div", { class: "foot" }, legend(used))),
        opened,
        listed,
    ];
}

/** @param {FrameSet} set */
function measures({ whole, cpu, blocked, gpu }) {
    const rows = [
        { ...whole, label: "Whole frame" },
        { ...cpu, label: "CPU" },
        { ...blocked, label: "Blocked" },
        { ...gpu, label: "GPU" },
    ].filter(({ calls }) => calls > 0);
    /** @type {Column<Distribution & {label: string}>[]} */
    const columns = [
        textColumn("Time", (row) => row.label, "rest"),
        { ...CALLS, title: "Frames" },
        timeColumn("Mean", (row) => row.mean_ns, "spare1"),
        ...PERCENTILES,
        sparkColumn(rows),
    ];
    const hint = "Over every frame. The CPU and the GPU may work at once, so the parts need not add up.";
    return section("CPU and GPU", hint, table(columns, rows));
}

/** @param {GpuZone[]} zones */
function gpuZones(zones) {
    const counts = /** @type {const} */ (["vertices", "primitives", "fragments"])
        .filter((key) => zones.some((zone) => zone[`mean_${key}`] !== null))
        .map((key) => ({
            ...numberColumn(
                key[0].toUpperCase() + key.slice(1),
                (/** @type {GpuZone} */ zone) => zone[`mean_${key}`],
                count,
            ),
            style: "roomy spare2",
            hint: "The mean of one call, with the zones inside it",
        }));
    /** @type {Column<GpuZone>[]} */
    const columns = [
        {
            title: "Zone",
            style: "text rest",
            value: (zone) => zone.func.name,
            cell: (zone) => nameText(zone.func),
        },
        {
            title: "Inside",
            style: "text rest parent spare1",
            cell: ({ parent }) => parent && nameText(parent),
        },
        shareColumn(
            null,
            "Self",
            (zone) => zone.self_ns,
            sum(zones, (zone) => zone.self_ns),
            "Less the zones inside it",
        ),
        { ...TOTAL, hint: "With the zones inside it", style: "spare3" },
        CALLS,
        ...PERCENTILES.filter(({ style }) => style === "" || style === "spare1"),
        ...counts,
        sparkColumn(zones),
    ];
    return section(
        "GPU zones",
        "Over the whole profile.",
        table(columns, zones, { sort: "Self", first: 10 }),
    );
}

/** @param {Profile} profile */
export function framesView(profile) {
    const { frame_sets: sets, gpu_zones: zones } = profile;
    const set = sets.find(({ func }) => [null, String(func.id)].includes(placeGet("id")));
    if (!set && (placeGet("id") ?? placeGet("frame")) !== null) return missing("such frame", "frames");
    if (!set) return [empty("No frames to show."), zones.length > 0 && gpuZones(zones)];
    const { whole, cpu, gpu } = set;
    const frames = framesOf(profile, set);
    const asked = frames.find(
        ({ lane, number }) =>
            String(number) === placeGet("frame") && String(lane) === (placeGet("lane") ?? "0"),
    );
    if (placeGet("frame") !== null && !asked)
        return missing(
            `such frame${frames.length < whole.calls ? " among those that were kept" : ""}`,
            "frames",
        );
    const lanes = new Set(frames.map((frame) => frame.lane)).size;
    const rate = 1e9 / Math.max(whole.mean_ns ?? 0, 1);
    return [
        ["under", "hide"].some((filter) => filter in profile.run.filters) &&
            notice("--under and --hide change only how the worst frames are explained."),
        sets.length > 1 && framesTable(profile, set),
        html(
            "div",
            { class: "title" },
            html("h1", {}, set.func.name),
            html("p", { class: "bound" }, html("span", {}, set.bound_words)),
        ),
        ...marksOf(set.func, { partial: whole.partial }).map(([sign, meaning]) =>
            notice(`${sign} ${meaning}.`),
        ),
        tiles(
            [
                ["Frames", count(whole.calls)],
                ["Per second", rate < 100 ? rate.toPrecision(3) : count(rate)],
                ["p50", duration(whole.p50_ns)],
                ["p99", duration(whole.p99_ns)],
                ["Max", duration(whole.max_ns)],
                ["CPU p50", duration(cpu.p50_ns), set.bound === "cpu" && "hot"],
                ["GPU p50", duration(gpu.p50_ns), set.bound === "gpu" && "hot"],
            ],
            `Every frame of this name${lanes > 1 ? ", in all threads" : ""}`,
        ),
        ...(frames.length ? singleFrames(set, frames, asked) : [empty("No single frame was kept.")]),
        measures(set),
        zones.length > 0 && gpuZones(zones),
    ];
}
