// Where the flame graph's boxes lie, and what each one says.
import { html } from "../base/dom.js";
import { duration, percent, sum } from "../base/numbers.js";
import { tipFacts } from "../base/tip.js";
import { TAIL_OVER_MEDIAN, tailFactor } from "./columns.js";
import { estimateMarks, markSign, marked, markedCalls, marksOf, nameTip, nameWords } from "./names.js";

/** @import {Path} from "../base/profile.js" */
/** @import {Branch} from "./tree.js" */

export const LEAST_LABEL_PX = 34;
const [LEAST_BOX_PX, READABLE_PX, MOST_BOXES] = [2, 120, 8000];
/** The least p99/p50 of each colour. */
export const HEATS = [0, TAIL_OVER_MEDIAN, 10, 100];

/** @param {Path} path */
export function signsOf(path) {
    return [
        ...marksOf(path.func, path),
        ...(path.marks?.total ? estimateMarks(path) : []),
        ...(path.folded ? [["↻", "Holds deeper recursion too"]] : []),
        ...(path.adopted ? [["∥", "Handed over: drawn under its giver, and not under its worker"]] : []),
        ...(path.cut ? [["+", "Has callees that are not split by path"]] : []),
    ];
}

/**
 * @param {Branch} branch
 * @param {Branch} root
 */
export function describe({ path, ns }, root) {
    if (!path) return [html("b", {}, "All threads"), tipFacts([["Total", duration(ns)]])];
    return [
        ...nameTip(path.func),
        tipFacts([
            ["Total", `${marked(path, "total", duration(ns))} · ${percent(ns / root.ns)}`],
            ["Idle, left out", ns < path.weight_ns ? duration(path.weight_ns - ns) : ""],
            [
                "Its calls lasted",
                duration(path.total_ns) === duration(path.weight_ns) ? "" : duration(path.total_ns),
            ],
            [
                "Self",
                marked(
                    path,
                    "self",
                    duration(ns < path.weight_ns ? Math.max(path.self_ns - path.idle_ns, 0) : path.self_ns),
                ),
            ],
            ["Calls", markedCalls(path)],
            ["p50", duration(path.p50_ns)],
            ["p99", duration(path.p99_ns)],
            ["Max", duration(path.max_ns)],
        ]),
        ...signsOf(path).map((sign) => html("p", {}, sign.join(" "))),
    ];
}

/**
 * @param {Branch} branch
 * @param {{left: number, width: number, row: number}} at
 */
export function box({ path, matches, leads }, { left, width, row }) {
    const factor = path && tailFactor(path);
    const heat = factor === null ? "" : `heat${HEATS.findLastIndex((least) => factor >= least)}`;
    const label = path ? [nameWords(path.func), ...signsOf(path).map(markSign)] : "all";
    return html(
        "div",
        {
            class: `box name ${heat} ${matches ? "match" : leads ? "leads" : ""} ${width < LEAST_LABEL_PX ? "bare" : ""}`,
            "--left": `${left}px`,
            "--width": `${width}px`,
            "--row": row,
        },
        width >= LEAST_LABEL_PX && label,
    );
}

/**
 * The time that a box's width stands for. Folded recursion can make the callees add up to more than their caller.
 * @param {Branch} branch
 */
function spanOf({ ns, below }) {
    return Math.max(
        ns,
        sum(below, (one) => one.ns),
        1,
    );
}

/**
 * The zoomed branch and all that is above it span the width. The rest is laid out level by level.
 * @param {Branch} zoomed
 * @param {number} fullWidth
 */
export function layOut(zoomed, fullWidth) {
    const chain = [];
    for (let branch = /** @type {Branch | null} */ (zoomed); branch; branch = branch.above)
        chain.push(branch);
    const placed = chain.reverse().map((branch, row) => ({ branch, left: 0, width: fullWidth, row }));
    for (let i = chain.length - 1; i < placed.length && placed.length < chain.length + MOST_BOXES; i++) {
        const { branch, width, row } = placed[i];
        const scale = width / spanOf(branch);
        let left = placed[i].left;
        for (const one of branch.below) {
            if (one.ns * scale < LEAST_BOX_PX) break;
            placed.push({ branch: one, left, width: one.ns * scale, row: row + 1 });
            left += one.ns * scale;
        }
    }
    return placed;
}

/**
 * The outermost branch to zoom to, for the box of `branch` to be wide enough to read and to click.
 * @param {Branch} branch
 * @param {number} fullWidth
 */
export function zoomThatShows(branch, fullWidth) {
    let [zoomed, width] = [branch, fullWidth];
    while (zoomed.above && (width *= zoomed.ns / spanOf(zoomed.above)) >= READABLE_PX) zoomed = zoomed.above;
    return zoomed;
}
