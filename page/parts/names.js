// Functions' names, with the text report's marks.
import { html } from "../base/dom.js";
import { count, roughCount } from "../base/numbers.js";
import { placeLink } from "../base/place.js";

/** @import {Func, Link, Marks} from "../base/profile.js" */
/** @typedef {{partial?: boolean, mostly_hooks?: boolean, idle_ns?: number, marks?: Marks | null}} Marked */

/** A browser cuts a tooltip's text at about a thousand characters. */
const HINT_LENGTH = 600;

const MARKS = {
    partial: ["~", "Partial: a filter, or the dump, leaves these figures in doubt"],
    retired: ["†", "Retired: no longer timed, so its later time is its caller's"],
    sampled: ["†", "Retired: no longer timed, but sampled"],
    estimated: ["≈", "Estimated, from CPU samples and short spells of timing"],
    idle: ["idle", "It waits for work: part of its time is idle"],
    hooks: ["*", "Mostly hooks: over half of this time is the profiler's own"],
};

/**
 * @param {Func} func
 * @param {Marked} figures
 * @returns {string[][]} the sign and the meaning of each
 */
export function marksOf(func, figures) {
    const retired = func.lacks_samples ? MARKS.retired : MARKS.sampled;
    const cost = func.retired ? [retired] : figures.mostly_hooks ? [MARKS.hooks] : [];
    return [...(figures.partial ? [MARKS.partial] : []), ...cost, ...(figures.idle_ns ? [MARKS.idle] : [])];
}

/** @param {Marked} figures whose mark stands before single figures, and not after the name */
export function estimateMarks(figures) {
    return figures.marks ? [MARKS.estimated] : [];
}

/**
 * @param {{marks?: Marks | null}} row
 * @param {keyof Marks} kind
 * @param {string} text of one of its figures
 */
export function marked(row, kind, text) {
    const mark = row.marks?.[kind] ?? "";
    return text && mark + text !== "≥0" ? mark + text : "";
}

/** @param {{calls: number, marks?: Marks | null}} row */
export function markedCalls(row) {
    return marked(row, "calls", row.marks?.calls === "≈" ? roughCount(row.calls) : count(row.calls));
}

/** @param {(Link & Marked)[]} rows */
export function marksLegend(rows) {
    return signsLegend(rows.flatMap((row) => [...marksOf(row.func, row), ...estimateMarks(row)]));
}

/** @param {string[][]} marks the sign and the meaning of each; they may repeat */
export function signsLegend(marks) {
    return [...new Map(marks.map((mark) => [mark[0], mark])).values()].map((mark) =>
        html("span", {}, markSign(mark), mark[1]),
    );
}

/** @param {string[]} mark */
export function markSign([sign, title]) {
    return html("b", { class: sign === "idle" ? "mark idle" : "mark", title }, sign);
}

/**
 * Where there is little room, the start of the scope gives way first. The parts are inline, as the items of a flex
 * box would be copied with a line break between them.
 * @param {Func} func
 */
export function nameWords({ scope, base }) {
    return html(
        "span",
        { class: "words", "--base": [...base].length },
        scope && html("span", { class: "scope" }, html("bdi", {}, scope)),
        html("span", { class: "base" }, base),
    );
}

/**
 * The short form comes first, since template arguments may fill all the room before the function's own name.
 * @param {Func} func
 */
export function nameTip({ scope, base, name }) {
    return [html("code", {}, scope + base), name !== scope + base && html("code", { class: "whole" }, name)];
}

/** @param {Func} func to tell it from others of its name. The short form comes first, as in nameTip. */
export function nameHint(func) {
    const { scope, base, signature } = func;
    const brief = signature.length > HINT_LENGTH ? `${signature.slice(0, HINT_LENGTH)}…` : signature;
    return [!signature.startsWith(scope + base) && scope + base, brief, sourceOf(func)]
        .filter(Boolean)
        .join("\n");
}

/** @param {Func} func a frame's name or a GPU zone, which has no page */
export function nameText(func) {
    return html("span", { class: "name", title: func.name }, nameWords(func));
}

/**
 * @param {Func | null} func
 * @param {Marked} [figures]
 * @param {Func | null} [caller] to pick out on the function's page. Null is "no instrumented caller".
 */
export function nameLink(func, figures = {}, caller = undefined) {
    if (!func) return html("span", { class: "faint", title: "No instrumented caller" }, "–");
    const href = placeLink({ view: "function", id: func.id, caller: caller === null ? "none" : caller?.id });
    return html(
        "a",
        { class: "name", href, title: nameHint(func) },
        nameWords(func),
        marksOf(func, figures).map(markSign),
    );
}

/**
 * @param {Link[]} stack outermost first
 * @param {number} outer the calls above it that were not kept
 */
export function nameChain(stack, outer) {
    return html(
        "ol",
        { class: "chain" },
        outer > 0 && html("li", { class: "faint" }, `${outer} more`),
        stack.map((call) => html("li", {}, nameLink(call.func))),
    );
}

/** @param {Func} func */
export function sourceOf({ file, line, module }) {
    return file ? `${file}:${line}` : (module ?? "");
}
