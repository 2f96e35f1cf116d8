// Single frames as bars, one thread's after another's, with the CPU's and the GPU's time as lines across them.
import { scaleLinear } from "d3-scale";
import { fill, html, onWidth, svg } from "../base/dom.js";
import { count, duration, most, roundDuration } from "../base/numbers.js";
import { tipFacts, tipHideOnLeaving, tipShow } from "../base/tip.js";

/** @import {Frame} from "../base/frames.js" */
/** @import {ScaleLinear} from "d3-scale" */
/** @typedef {ScaleLinear<number, number>} Axis */

// Where the parts lie, in pixels. style/charts.css has the height too.
const [LEFT, RIGHT, TOP, BOTTOM, HEIGHT] = [62, 14, 34, 214, 250];
const WIDEST_BAR_PX = 40;
const REACH_PX = 4;
const LETTER_PX = 6.6;

/** The axis ends at this many times the bars' p90, so that one stall does not flatten the rest. */
const HEADROOM = 2;

/** @param {Frame[]} frames */
export function ceilingOf(frames) {
    const tops = frames.map((frame) => Math.max(frame.duration_ns, frame.gpu_ns ?? 0)).sort((a, b) => a - b);
    const p90 = tops[Math.ceil(0.9 * tops.length) - 1];
    return Math.max(Math.min(tops[tops.length - 1], HEADROOM * p90), 5);
}

/**
 * Each label gives way to those before it, and stays inside the chart.
 * @param {{at: number, text: string}[]} wanted
 * @param {Axis} x
 * @param {number} y
 * @param {string} style
 */
function labels(wanted, x, y, style = "") {
    /** @type {{at: number, text: string, half: number}[]} */
    const placed = [];
    for (const { at: middle, text } of wanted) {
        const half = (text.length * LETTER_PX) / 2 + 5;
        const at = Math.max(Math.min(middle, x.range()[1] + RIGHT - half + 5), half);
        if (placed.every((other) => Math.abs(other.at - at) > other.half + half))
            placed.push({ at, text, half });
    }
    return placed.map(({ at, text }) => svg("text", { class: `middle ${style}`, x: at, y }, text));
}

/**
 * The stretches of neighbours that have the same key.
 * @param {Frame[]} frames
 * @param {(frame: Frame) => unknown} keyOf
 */
function stretches(frames, keyOf) {
    const starts = frames.filter((frame, i) => !i || keyOf(frame) !== keyOf(frames[i - 1]));
    return starts.map((first, i) => ({
        first,
        from: first.index,
        to: starts[i + 1]?.index ?? frames.length,
    }));
}

/**
 * @param {Frame[]} frames
 * @param {Axis} x
 * @param {Axis} y
 */
function axes(frames, x, y) {
    const threads = stretches(frames, (frame) => frame.lane);
    const room = (String(most(frames, (frame) => frame.number)).length + 8) * LETTER_PX;
    const isWide = (/** @type {(typeof threads)[0]} */ { from, to }) =>
        threads.length === 1 || x(to) - x(from) > room / 2;
    const numbered = threads.filter(isWide).flatMap(({ first, from, to }) => {
        const rounds = scaleLinear()
            .domain([first.number, first.number + to - from - 1])
            .ticks((x(to) - x(from)) / room);
        return [first, ...rounds.filter(Number.isInteger).map((at) => frames[from + at - first.number])];
    });
    const named = threads.filter(({ first, from, to }) => x(to) - x(from) > first.thread.length * LETTER_PX);
    return [
        ...y
            .ticks(4)
            .flatMap((ns) => [
                svg("path", { class: "grid", d: `M${LEFT},${y(ns)}H${x.range()[1]}` }),
                svg("text", { class: "end", x: LEFT - 6, y: y(ns) + 4 }, roundDuration(ns)),
            ]),
        svg("text", { class: "end", x: LEFT - 14, y: BOTTOM + 27 }, numbered.length ? "frame" : "threads"),
        ...labels(
            numbered.map(({ index, number }) => ({
                at: x(index + 0.5),
                text: String(number),
            })),
            x,
            BOTTOM + 27,
        ),
        ...threads.slice(1).map((thread, i) =>
            svg("path", {
                class: "rule",
                d: `M${x(thread.from)},${isWide(thread) || isWide(threads[i]) ? 0 : BOTTOM}V${BOTTOM + 12}`,
            }),
        ),
        ...(threads.length > 1 ? named : []).map(({ first, from }) =>
            svg("text", { x: x(from) + 5, y: 10 }, first.thread),
        ),
    ];
}

/**
 * @param {Frame[]} frames
 * @param {Axis} x
 * @param {Axis} y
 */
function shapes(frames, x, y) {
    const step = x(1) - x(0);
    const isThin = step < REACH_PX;
    const [width, weight] = isThin ? [Math.max(step, 1), "thin"] : [step - 1, ""];
    /** @param {Frame} frame */
    const bar = (frame) =>
        `M${x(frame.index)},${BOTTOM}V${Math.min(y(frame.duration_ns), BOTTOM - 1)}h${width}V${BOTTOM}z`;
    /** @param {"cpu_ns" | "gpu_ns"} side */
    const steps = (side) =>
        frames.map(({ index, [side]: ns }) => {
            const goesOn = index > 0 && (frames[index - 1][side] ?? Infinity) <= y.domain()[1] && isThin;
            return ns === null || ns > y.domain()[1]
                ? ""
                : `${goesOn ? "L" : "M"}${x(index)},${y(ns)}h${Math.min(step, width)}`;
        });
    const cut = frames
        .filter((frame) => frame.duration_ns > y.domain()[1])
        .sort((a, b) => b.duration_ns - a.duration_ns);
    /** @param {Frame[]} some */
    const tips = (some) =>
        cut
            .filter((frame) => some.includes(frame))
            .map(({ index }) => `M${x(index)},${TOP}l${width / 2},-7l${width / 2},7z`)
            .join("");
    const worst = frames.filter((frame) => frame.verdict?.stands_out);
    const pins = frames
        .filter((frame) => frame.verdict)
        .map(({ index }) => `M${x(index) + width / 2},${BOTTOM + 2}l5,9h-10z`);
    return [
        svg("path", { class: "frame", d: frames.map(bar).join("") + tips(frames) }),
        svg("path", { class: `worst ${weight}`, d: worst.map(bar).join("") + tips(worst) }),
        svg("path", { class: `side on-cpu ${weight}`, d: steps("cpu_ns").join("") }),
        svg("path", { class: `side on-gpu ${weight}`, d: steps("gpu_ns").join("") }),
        svg("g", { class: "pin" }, svg("path", { d: pins.join("") })),
        ...labels(
            cut.map((frame) => ({ at: x(frame.index + 0.5), text: duration(frame.duration_ns) })),
            x,
            TOP - 11,
            "value",
        ),
    ];
}

/**
 * @param {Frame[]} frames
 * @param {Axis} x
 */
function thinnedBands(frames, x) {
    return stretches(frames, (frame) => frame.skipped > 0)
        .filter(({ first }) => first.skipped > 0)
        .map(({ from, to }) => {
            const box = { x: x(from), y: TOP, width: x(to) - x(from), height: HEIGHT - TOP - 2 };
            return svg("rect", { class: "thinned", ...box });
        });
}

/** @param {Frame} frame */
function reading(frame) {
    return [
        html("b", {}, `Frame ${frame.number}`),
        tipFacts([
            ["Took", duration(frame.duration_ns)],
            ["CPU", duration(frame.cpu_ns)],
            ["GPU", duration(frame.gpu_ns)],
            ["Thread", frame.thread],
            ["Left out before it", count(frame.skipped || null)],
        ]),
        frame.verdict && html("p", {}, frame.verdict.reason),
    ];
}

/**
 * @param {Frame[]} frames not empty
 * @param {Frame} first the one that is open
 * @param {(frame: Frame) => void} open is called when the reader opens another
 */
export function barsChart(frames, first, open) {
    const x = scaleLinear().domain([0, frames.length]);
    const y = scaleLinear()
        .domain([0, ceilingOf(frames)])
        .range([BOTTOM, TOP])
        .clamp(true);
    const [chosenBox, cursorBox] = ["chosen", "cursor"].map((style) => svg("path", { class: style }));
    const chart = html("div", {
        class: "chart bars",
        tabindex: 0,
        role: "application",
        "aria-label": "Frame times. The left and right arrows move, and Enter opens a frame.",
    });
    let [chosen, cursor] = [first, first];

    function mark() {
        /** @param {Frame} frame */
        const around = ({ index, duration_ns }) =>
            `M${x(index) - 1.5},${BOTTOM}V${y(duration_ns) - (duration_ns > y.domain()[1] ? 8 : 2)}` +
            `H${x(index + 1) + 1}V${BOTTOM}z`;
        chosenBox.setAttribute("d", around(chosen));
        cursorBox.setAttribute("d", around(cursor));
    }
    onWidth(chart, (width) => {
        x.range([LEFT, Math.min(width - RIGHT, LEFT + frames.length * WIDEST_BAR_PX)]);
        const parts = [thinnedBands(frames, x), axes(frames, x, y), shapes(frames, x, y)];
        fill(chart, [svg("svg", { width, height: HEIGHT }, ...parts, chosenBox, cursorBox)]);
        mark();
    });

    /**
     * Where bars are too thin to aim at, the longest within reach. Under the bars, the nearest triangle's.
     * @param {MouseEvent} event
     */
    function pointedAt({ clientX, clientY }) {
        const { left, top } = chart.getBoundingClientRect();
        /** @param {number} px */
        const near = (px) =>
            frames.filter(
                ({ index }) => x(index) - px <= clientX - left && clientX - left < x(index + 1) + px,
            );
        const pinned = clientY - top > BOTTOM ? near(REACH_PX).filter((frame) => frame.verdict) : [];
        const found = pinned.length ? pinned : near(x(1) - x(0) < REACH_PX ? REACH_PX : 0);
        return found.sort((a, b) => b.duration_ns - a.duration_ns).at(0);
    }
    /** @param {Frame | undefined} frame */
    function point(frame) {
        cursor = frame ?? cursor;
        mark();
        const { left, top } = chart.getBoundingClientRect();
        tipShow({ clientX: left + x(cursor.index + 1), clientY: top + TOP }, reading(cursor));
    }
    function choose() {
        if (chosen !== cursor) open((chosen = cursor));
        mark();
    }
    chart.addEventListener("pointermove", (event) => point(pointedAt(event)));
    chart.addEventListener("click", (event) => {
        const frame = pointedAt(event);
        point(frame);
        if (frame) choose();
    });
    chart.addEventListener("keydown", (event) => {
        if (event.altKey || event.ctrlKey || event.metaKey) return;
        const stops = frames.filter((frame) => !event.shiftKey || frame.verdict);
        if (event.key === "ArrowLeft") point(stops.filter(({ index }) => index < cursor.index).at(-1));
        else if (event.key === "ArrowRight") point(stops.find(({ index }) => index > cursor.index));
        else if (event.key === "Home") point(frames[0]);
        else if (event.key === "End") point(frames.at(-1));
        else if (event.key === "Enter") choose();
        else return;
        event.preventDefault();
    });
    tipHideOnLeaving(chart);
    return chart;
}
