// What the slowest 1% of an edge's calls are made of.
import { html } from "../base/dom.js";
import { counted, duration, sum } from "../base/numbers.js";
import { metered } from "./blocks.js";
import { CAUSE } from "./columns.js";
import { marked, nameLink } from "./names.js";
import { table } from "./table.js";

/** @import {Makeup, Part} from "../base/profile.js" */
/** @import {Column} from "./table.js" */

/** The shares come from a sample, so they have no decimals. */
const roughly = (/** @type {number} */ share) =>
    share > 0 && share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`;

/**
 * @param {string} title
 * @param {"calls_share" | "time_share"} key
 * @param {string} hint
 * @returns {Column<Part>}
 */
function partColumn(title, key, hint) {
    return {
        title,
        hint,
        style: "portion",
        value: (part) => part[key],
        cell: (part) => html("span", { class: part.cause }, metered(roughly(part[key]), part[key])),
    };
}

/** @type {Column<Part>[]} */
const COLUMNS = [
    partColumn("Calls", "calls_share", "The share of the tail's calls in which this was the main cause"),
    partColumn("Time", "time_share", "Its share of their time beyond the p50"),
    { ...CAUSE, style: "text cause spare1" },
    { title: "What happened", style: "text rest double wraps", cell: (part) => part.summary },
    { title: "Culprit", style: "text rest", cell: ({ culprit }) => culprit && nameLink(culprit.func) },
    { title: "Holder", style: "text rest spare2", cell: ({ holder }) => holder && nameLink(holder.func) },
];

/** @param {Makeup} makeup */
export function makeupBlock(makeup) {
    const { func, parent, parts, examined_calls } = makeup;
    const [p50, p99] = [makeup.p50_ns, makeup.p99_ns].map((ns) => marked(makeup, "durations", duration(ns)));
    const [calls, time] = [sum(parts, (part) => part.calls_share), sum(parts, (part) => part.time_share)];
    const rest = `Smaller parts have ${roughly(Math.max(1 - calls, 0))} of the calls and ${roughly(Math.max(1 - time, 0))} of the time.`;
    const hasHolders = parts.some((part) => part.holder);
    return html(
        "div",
        { class: "makeup" },
        html(
            "div",
            { class: "head" },
            html("h3", {}, nameLink(func, makeup, parent), parent && "←", parent && nameLink(parent)),
            html(
                "p",
                {},
                `p50 ${p50}, p99 ${p99}. Its slowest 1% (${counted(examined_calls, "call")} examined):`,
            ),
        ),
        table(
            // The column stays, so that the tables of several tails line up.
            COLUMNS.map((one) => (one.title === "Holder" && !hasHolders ? { ...one, title: "" } : one)),
            parts,
            { legend: () => [Math.min(calls, time) < 0.98 && rest] },
        ),
    );
}
