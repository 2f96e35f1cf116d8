// A function's calls by when they ended and how long they took, with the p50 and the p99 of each window.
import { scaleLog, scaleUtc } from "d3-scale";
import { clockOf, dateOf, periodOf } from "../base/clock.js";
import { fill, html, onWidth, svg } from "../base/dom.js";
import { count, duration, most, roundDuration } from "../base/numbers.js";
import { BINS_PER_OCTAVE, binsOf } from "../base/profile.js";
import { tipFacts, tipHideOnLeaving, tipShow } from "../base/tip.js";

/** @import {TimeWindow, Timeline} from "../base/profile.js" */
/** @import {ScaleLogarithmic, ScaleTime} from "d3-scale" */
/** @typedef {ScaleTime<number, number>} Across */
/** @typedef {ScaleLogarithmic<number, number>} Up */
/** @typedef {{start_ms: number, row: number, calls: number}} Cell */

// Where the parts lie, in pixels. style/charts.css has the height too.
const [LEFT, RIGHT, TOP, BOTTOM, HEIGHT] = [62, 14, 8, 200, 234];
const TICK_PX = 130;
const MOST_ROWS = 24;
/** So that calls of nearly one duration do not fill the height, and the axis has two ticks. */
const LEAST_OCTAVES = 4;
/** The shade of a single call. */
const FAINTEST = 0.28;
const DAY_MS = 86400000;

/**
 * A row is some whole bins. It has two at least, as a window's own slots are about as wide as one.
 * @param {Timeline} timeline
 */
function grid({ windows }) {
    const bins = windows.flatMap((one) => binsOf(one).map((bin) => ({ ...bin, start_ms: one.start_ms })));
    const highest = most(bins, (bin) => bin.index);
    const lowest = highest - most(bins, (bin) => highest - bin.index);
    const binsPerRow = Math.max(Math.ceil((highest - lowest + 1) / MOST_ROWS), 2);
    /** @type {Map<string, Cell>} */
    const cells = new Map();
    for (const { start_ms, index, calls } of bins) {
        const row = Math.floor(index / binsPerRow);
        const key = `${start_ms} ${row}`;
        cells.set(key, { start_ms, row, calls: calls + (cells.get(key)?.calls ?? 0) });
    }
    const margin = Math.max((LEAST_OCTAVES * BINS_PER_OCTAVE - (highest - lowest)) / 2, binsPerRow);
    return {
        cells: [...cells.values()],
        edgeOf: (/** @type {number} */ row) => 2 ** ((row * binsPerRow) / BINS_PER_OCTAVE),
        domain: [lowest - margin, highest + 1 + margin].map((index) => 2 ** (index / BINS_PER_OCTAVE)),
    };
}

/**
 * @param {Across} x
 * @param {Up} y
 */
function axes(x, y) {
    const [[from, to], [low, high], [, right]] = [x.domain(), y.domain(), x.range()];
    const rounds = Array.from({ length: 19 }, (_, power) =>
        (high / low < 300 ? [1, 2, 5] : [1]).map((digit) => digit * 10 ** power),
    );
    const times = x.ticks(Math.max((right - LEFT) / TICK_PX, 3)).map(Number);
    // The labels drop the milliseconds, and then the seconds, if none has any.
    const length = times.some((ms) => ms % 1000)
        ? 12
        : times.length < 2 || times.some((ms) => ms % 60000)
          ? 8
          : 5;
    const hasDates = Number(to) - Number(from) > DAY_MS;
    return [
        ...rounds
            .flat()
            .filter((ns) => low <= ns && ns <= high)
            .flatMap((ns) => [
                svg("path", { class: "grid", d: `M${LEFT},${y(ns)}H${right}` }),
                svg("text", { class: "end", x: LEFT - 6, y: y(ns) + 4 }, roundDuration(ns)),
            ]),
        svg("path", { class: "rule", d: `M${LEFT},${BOTTOM}H${right}` }),
        svg("text", { x: 0, y: BOTTOM + 27 }, "UTC"),
        ...times
            .filter((ms) => x(ms) < right - 26)
            .flatMap((ms) => [
                svg("path", { class: "rule", d: `M${x(ms)},${BOTTOM}v4` }),
                svg(
                    "text",
                    { class: "middle", x: x(ms), y: BOTTOM + 27 },
                    hasDates && `${dateOf(ms).slice(5)} `,
                    clockOf(ms).slice(0, length),
                ),
            ]),
    ];
}

/**
 * A line across each window that has the percentile. They are not joined, which would hide the shades.
 * @param {Timeline} timeline
 * @param {"p50_ns" | "p99_ns"} key
 * @param {Across} x
 * @param {Up} y
 */
function steps({ windows, window_ms }, key, x, y) {
    const pieces = windows.map(({ start_ms, [key]: ns }) =>
        ns === null ? "" : `M${x(start_ms)},${y(Math.max(ns, 1))}H${x(start_ms + window_ms)}`,
    );
    return svg("path", { class: `step ${key.slice(0, 3)}`, d: pieces.join("") });
}

/**
 * @param {Timeline} timeline
 * @param {TimeWindow} one
 * @param {number} kept its slow calls
 */
function reading({ window_ms }, one, kept) {
    return [
        html("b", {}, periodOf(one.start_ms, window_ms)),
        tipFacts([
            ["Calls", count(one.calls)],
            ["p50", duration(one.p50_ns)],
            ["p99", duration(one.p99_ns)],
            ["Max", duration(one.max_ns)],
            ["Slow calls kept", kept ? count(kept) : "none"],
        ]),
    ];
}

/**
 * @param {Timeline} timeline
 * @param {object} options
 * @param {TimeWindow} [options.chosen] the one that is open
 * @param {(one: TimeWindow) => number} options.keptIn how many slow calls it has
 * @param {(one: TimeWindow) => void} options.open
 */
export function heatChart(timeline, { chosen, keptIn, open }) {
    const { windows, window_ms } = timeline;
    const { cells, edgeOf, domain } = grid(timeline);
    const x = scaleUtc().domain([windows[0].start_ms, windows[windows.length - 1].start_ms + window_ms]);
    const y = scaleLog().domain(domain).range([BOTTOM, TOP]).clamp(true);
    const kept = new Map(windows.map((one) => [one, keptIn(one)]));
    const busiest = most(cells, (cell) => cell.calls);
    const cursorBox = svg("path", { class: "cursor" });
    const chart = html("div", {
        class: "chart heat",
        tabindex: 0,
        role: "application",
        "aria-label":
            "Durations by time of day. The left and right arrows move, and Enter opens a window's slow calls.",
    });
    const longest_ns = most(windows, (one) => one.max_ns);
    let cursor = chosen ?? windows.find((one) => one.max_ns === longest_ns) ?? windows[0];

    /** @param {TimeWindow} one */
    const around = ({ start_ms }) =>
        `M${x(start_ms)},${TOP}H${x(start_ms + window_ms)}V${BOTTOM}H${x(start_ms)}z`;
    /** @param {Cell} cell whose shade is on a log scale, or the usual calls would hide the tail */
    const shade = ({ start_ms, row, calls }) =>
        svg("rect", {
            x: x(start_ms),
            y: y(edgeOf(row + 1)),
            width: x(start_ms + window_ms) - x(start_ms),
            height: y(edgeOf(row)) - y(edgeOf(row + 1)),
            opacity: FAINTEST + ((1 - FAINTEST) * Math.log(calls)) / Math.log(Math.max(busiest, 2)),
        });
    onWidth(chart, (width) => {
        x.range([LEFT, width - RIGHT]);
        const pins = windows
            .filter((one) => kept.get(one))
            .map(({ start_ms }) => `M${x(start_ms + window_ms / 2)},${BOTTOM + 3}l5,9h-10z`);
        cursorBox.setAttribute("d", around(cursor));
        fill(chart, [
            svg(
                "svg",
                { width, height: HEIGHT },
                axes(x, y),
                svg("g", { class: "cells" }, cells.map(shade)),
                steps(timeline, "p50_ns", x, y),
                steps(timeline, "p99_ns", x, y),
                svg("g", { class: "pin" }, svg("path", { d: pins.join("") })),
                chosen && svg("path", { class: "chosen", d: around(chosen) }),
                cursorBox,
            ),
        ]);
    });

    /** @param {MouseEvent} event */
    function pointedAt({ clientX }) {
        const ms = Number(x.invert(clientX - chart.getBoundingClientRect().left));
        return windows.find(({ start_ms }) => start_ms <= ms && ms < start_ms + window_ms);
    }
    /** @param {TimeWindow | undefined} one */
    function point(one) {
        cursor = one ?? cursor;
        cursorBox.setAttribute("d", around(cursor));
        const { left, top } = chart.getBoundingClientRect();
        tipShow(
            { clientX: left + x(cursor.start_ms + window_ms), clientY: top + TOP },
            reading(timeline, cursor, kept.get(cursor) ?? 0),
        );
    }
    chart.addEventListener("pointermove", (event) => point(pointedAt(event)));
    chart.addEventListener("click", (event) => {
        const one = pointedAt(event);
        if (one) open(one);
    });
    chart.addEventListener("keydown", (event) => {
        if (event.altKey || event.ctrlKey || event.metaKey) return;
        const stops = windows.filter((one) => !event.shiftKey || kept.get(one));
        if (event.key === "ArrowLeft") point(stops.findLast((one) => one.start_ms < cursor.start_ms));
        else if (event.key === "ArrowRight") point(stops.find((one) => one.start_ms > cursor.start_ms));
        else if (event.key === "Home") point(windows[0]);
        else if (event.key === "End") point(windows.at(-1));
        else if (event.key === "Enter") open(cursor);
        else return;
        event.preventDefault();
    });
    tipHideOnLeaving(chart);
    return chart;
}
