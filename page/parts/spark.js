// The small histogram in a table's row. All those of a table share one log axis, so that they can be compared.
import { scaleLog } from "d3-scale";
import { svg } from "../base/dom.js";
import { duration, most, roundDuration } from "../base/numbers.js";
import { binsOf } from "../base/profile.js";

/** @import {Distribution} from "../base/profile.js" */
/** @import {Column} from "./table.js" */

const [WIDTH, HEIGHT, BAR] = [168, 20, 2];
const UNITS_NS = [1, 1e3, 1e6, 1e9];

/**
 * Heights are square roots, and no bar is too low to see, so one slow call in a million still shows.
 * @param {Distribution} row
 * @param {(ns: number) => number} x
 */
function bars(row, x) {
    /** @type {Map<number, number>} */
    const calls = new Map();
    const barOf = (/** @type {number} */ ns) => Math.min(Math.floor(x(ns) / BAR) * BAR, WIDTH - BAR);
    for (const bin of binsOf(row)) calls.set(barOf(bin.low), (calls.get(barOf(bin.low)) ?? 0) + bin.calls);
    const highest = Math.max(...calls.values());
    const tail = row.p99_ns === null ? WIDTH : barOf(row.p99_ns);
    const paths = { body: "", tail: "" };
    for (const [left, n] of calls) {
        const height = Math.max(Math.sqrt(n / highest) * (HEIGHT - 1), 2).toFixed(1);
        paths[left > tail ? "tail" : "body"] += `M${left},${HEIGHT}v-${height}h${BAR}V${HEIGHT}z`;
    }
    return Object.entries(paths).map(([style, d]) => svg("path", { class: style, d }));
}

/**
 * @param {Distribution[]} rows
 * @returns {Column<Distribution>}
 */
export function sparkColumn(rows) {
    const low = rows.reduce((least, row) => Math.min(least, row.min_ns || least), 500);
    const high = Math.max(
        most(rows, (row) => row.max_ns),
        2000,
    );
    const x = scaleLog().domain([low, high]).range([0, WIDTH]).clamp(true);
    const units = UNITS_NS.filter((ns) => ns > low && ns < high);
    const box = { class: "spark", width: WIDTH, height: HEIGHT, role: "img" };
    const grid = units.map((ns) => `M${Math.round(x(ns)) + 0.5},0V${HEIGHT}`).join("");
    return {
        title: "Durations",
        hint: "The calls' durations on a log axis. Those beyond the p99 are orange.",
        style: "shape spare2",
        head: () =>
            svg(
                "svg",
                { ...box, "aria-label": "Durations" },
                units.map((ns) => svg("text", { x: x(ns), y: 14 }, roundDuration(ns))),
            ),
        cell: (row) =>
            row.histogram.length > 0 &&
            svg(
                "svg",
                { ...box, "aria-label": `${duration(row.min_ns)} to ${duration(row.max_ns)}` },
                svg("path", { class: "grid", d: grid }),
                bars(row, x),
            ),
    };
}
