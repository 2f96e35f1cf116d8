// The columns that several tables share. A style of "spareN" lets a narrow table drop one, the highest N first.
import { html, part } from "../base/dom.js";
import { count, counted, duration, most, percent, ratio, times } from "../base/numbers.js";
import { metered } from "./blocks.js";
import { marked, markedCalls, nameLink, sourceOf } from "./names.js";
import { sparkColumn } from "./spark.js";

/** @import {Distribution, Figures, Func, Link, Marks, Run} from "../base/profile.js" */
/** @import {Marked} from "./names.js" */
/** @import {Column} from "./table.js" */

/** From here on, a p99 is a tail: the same as in the text report. */
export const TAIL_OVER_MEDIAN = 3;
/** About how wide a character of a name is, and the figures of a wide table as far as its histograms. */
const [CHARACTER_PX, FIGURES_PX] = [7.3, 860];

/**
 * @template Row
 * @param {string} title
 * @param {(row: Row) => number | null} value
 * @param {(value: number | null) => string} write
 * @returns {Column<Row>}
 */
export function numberColumn(title, value, write) {
    return { title, style: "", value, cell: (row) => write(value(row)) };
}

/**
 * @template Row
 * @param {string} title
 * @param {(row: Row) => number | null} value
 * @param {string} style
 * @param {string} [hint]
 * @returns {Column<Row>}
 */
export function timeColumn(title, value, style = "", hint = undefined) {
    return { ...numberColumn(title, value, duration), hint, style };
}

/**
 * A time that may be an estimate.
 * @template {{marks?: Marks | null}} Row
 * @param {keyof Marks} kind
 * @param {string} title
 * @param {(row: Row) => number | null} value
 * @param {string} style
 * @param {string} [hint]
 * @returns {Column<Row>}
 */
export function markedColumn(kind, title, value, style = "", hint = undefined) {
    return { title, hint, style, value, cell: (row) => marked(row, kind, duration(value(row))) };
}

/**
 * A time, over a bar of its share of `whole_ns`.
 * @template {object & {marks?: Marks | null}} Row
 * @param {keyof Marks | null} kind null for a time that is never an estimate
 * @param {string} title
 * @param {(row: Row) => number} value
 * @param {number} whole_ns
 * @param {string} [hint]
 * @returns {Column<Row>}
 */
export function shareColumn(kind, title, value, whole_ns, hint = undefined) {
    const cell = (/** @type {Row} */ row) => {
        const share = value(row) / (whole_ns || 1);
        const text = duration(value(row));
        return [html("small", {}, percent(share)), metered(kind ? marked(row, kind, text) : text, share)];
    };
    return { title, hint, style: "share", value, cell };
}

/**
 * @template Row
 * @param {string} title
 * @param {(row: Row) => string} value
 * @param {string} style
 * @returns {Column<Row>}
 */
export function textColumn(title, value, style = "") {
    return {
        title,
        style: `text ${style}`,
        value,
        cell: (row) => html("span", { title: value(row) }, value(row)),
    };
}

/** @type {Column<Link & Marked>} */
export const FUNCTION = {
    title: "Function",
    style: "text rest",
    value: (row) => row.func.name,
    cell: (row) => nameLink(row.func, row, row.parent_id === undefined ? undefined : row.parent),
};

/** @type {Column<Link>} */
export const PARENT = {
    title: "Parent",
    style: "text rest parent",
    value: (row) => row.parent?.name ?? null,
    cell: (row) => nameLink(row.parent),
};

/**
 * Names that would crowd out the figures share one column, the parent's beneath the function's.
 * @param {Link[]} rows
 * @returns {Column<Link & Marked>[]}
 */
export function edgeColumns(rows) {
    const lengthOf = (/** @type {Func | null} */ func) => (func ? func.scope.length + func.base.length : 0);
    const length = most(rows, (row) => lengthOf(row.func)) + most(rows, (row) => lengthOf(row.parent));
    const width = part("main").clientWidth;
    const isLong = length * CHARACTER_PX > Math.max(width - FIGURES_PX, width / 4);
    /** @param {Link & Marked} row */
    const cell = (row) => [FUNCTION.cell(row), html("span", { class: "parent" }, PARENT.cell(row))].flat();
    return isLong ? [{ ...FUNCTION, style: "text rest stacked", cell }] : [FUNCTION, PARENT];
}

/** @type {Column<Link>} */
const SOURCE = {
    title: "Source",
    style: "text source spare4",
    value: (row) => sourceOf(row.func),
    cell: ({ func }) => html("span", { title: sourceOf(func) }, sourceOf(func).replace(/.*\//, "")),
};

/** @type {Column<{calls: number, open_calls?: number, marks?: Marks | null}>} */
export const CALLS = {
    title: "Calls",
    style: "spare1",
    value: (row) => row.calls,
    cell: (row) => {
        const text = markedCalls(row);
        return row.open_calls
            ? html("abbr", { title: `${counted(row.open_calls, "call")} still open` }, text)
            : text;
    },
};

/** @param {{cause: string}} row */
export function causeBadge({ cause }) {
    return html("span", { class: `badge ${cause}` }, cause.replace("-", " ").replace("cpu", "CPU"));
}

/** @type {Column<{cause: string}>} */
export const CAUSE = { title: "Cause", style: "text cause", value: (row) => row.cause, cell: causeBadge };

/** @typedef {Pick<Figures, "p50_ns" | "p99_ns" | "max_ns" | "marks">} Tail */

const fewest = (/** @type {number} */ calls) => `Blank with fewer than ${count(calls)} finished calls`;

/** @param {Tail} row */
export function tailFactor(row) {
    return ratio(row.p99_ns, row.p50_ns);
}

export const P50 = markedColumn("durations", "p50", (/** @type {Tail} */ row) => row.p50_ns, "", fewest(3));
export const P99 = markedColumn("durations", "p99", (/** @type {Tail} */ row) => row.p99_ns, "", fewest(100));
export const MAX = markedColumn("durations", "Max", (/** @type {Tail} */ row) => row.max_ns, "spare1");
export const TOTAL = markedColumn(
    "total",
    "Total",
    (/** @type {Figures} */ row) => row.total_ns,
    "spare2",
    "With its callees",
);

/** @type {Column<Distribution>[]} */
export const PERCENTILES = [
    P50,
    markedColumn("durations", "p90", (row) => row.p90_ns, "spare3", fewest(10)),
    P99,
    markedColumn("durations", "p99.9", (row) => row.p999_ns, "spare3", fewest(1000)),
    MAX,
    {
        title: "p99/p50",
        hint: "How many times as long as the median the p99 is",
        style: "spare2",
        value: tailFactor,
        cell: (row) => {
            const factor = tailFactor(row);
            return html(
                "span",
                { class: (factor ?? 0) >= TAIL_OVER_MEDIAN ? "hot" : "faint" },
                times(factor),
            );
        },
    },
];

/**
 * @param {Run} run
 * @param {boolean} withIdle
 * @returns {Column<{self_ns: number, idle_ns: number, marks?: Marks | null}>}
 */
export function selfColumn({ self_ns, work_ns }, withIdle = false) {
    const hint = "Less the time in instrumented callees, and as a share of all time";
    if (withIdle || work_ns === self_ns)
        return shareColumn("self", "Self", (row) => row.self_ns, self_ns, hint);
    return shareColumn(
        "self",
        "Self",
        (row) => Math.max(row.self_ns - row.idle_ns, 0),
        work_ns,
        `${hint}. Idle waits are left out.`,
    );
}

/**
 * The figures of a table that spans the page.
 * @param {Distribution[]} all the rows that its histograms' axis must fit
 * @returns {Column<Distribution & Link>[]}
 */
export function wideColumns(all) {
    const offCpu = timeColumn(
        "Off CPU",
        (/** @type {Distribution} */ row) => row.off_cpu_ns,
        "spare3",
        "The part of the total in which the thread was not running",
    );
    const percentiles = PERCENTILES.map((one) => (one.title === "p90" ? { ...one, style: "spare4" } : one));
    return [TOTAL, offCpu, CALLS, ...percentiles, sparkColumn(all), SOURCE];
}
