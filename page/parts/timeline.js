// One slow call beside a typical one. Only an outline was kept, so each path is one bar: it starts about where
// the path first ran, and is as long as all its calls together.
import { html } from "../base/dom.js";
import { count, counted, duration, most, ratio, times } from "../base/numbers.js";
import { legend } from "./blocks.js";
import { nameLink, nameText } from "./names.js";
import { table } from "./table.js";

/** @import {SlowCall, Step} from "../base/profile.js" */
/** @import {Column} from "./table.js" */
/** @typedef {{start: number, length: number}} Span */

/** From this depth on, the eye cannot count the steps, so each row has its number. */
const NUMBERED_DEPTH = 12;

const nounOf = (/** @type {SlowCall} */ call) => (call.kind === "frame" ? "frame" : "call");

/**
 * Keeps each bar inside its caller's. One with no start follows the bar before it.
 * @param {Step[]} outline
 * @param {(step: Step) => number} lengthOf
 * @param {(step: Step) => number | null} startOf
 */
function layOut(outline, lengthOf, startOf) {
    /** @type {(Span & {next: number})[]} */
    const open = [];
    return new Map(
        outline.map((step) => {
            const above = open[step.depth - 1];
            const length = Math.min(lengthOf(step), above?.length ?? Infinity);
            const latest = above ? above.start + above.length - length : 0;
            const start = above ? Math.min(Math.max(startOf(step) ?? above.next, above.start), latest) : 0;
            if (above) above.next = start + length;
            return [step, (open[step.depth] = { start, length, next: start })];
        }),
    );
}

/**
 * @param {Span | undefined} span
 * @param {number} whole_ns
 * @param {Record<string, number>} parts of the span, by style. The rest is its callees'.
 */
function track(span, whole_ns, parts) {
    if (!span?.length) return html("span", { class: "track" });
    const pieces = Object.entries(parts)
        .filter(([, ns]) => ns > 0)
        .map(([style, ns]) => html("i", { class: style, "--share": Math.min(ns / span.length, 1) }));
    const at = { "--start": span.start / whole_ns, "--share": span.length / whole_ns };
    return html("span", { class: "track" }, html("span", { class: "callees", ...at }, pieces));
}

/** @param {Step} step */
function details({ self_ns, blocked_ns, preempted_ns, faults }) {
    const facts = [
        `${duration(self_ns)} self`,
        blocked_ns && `${duration(blocked_ns)} blocked`,
        preempted_ns && `${duration(preempted_ns)} preempted`,
        faults && counted(faults, "page fault"),
    ];
    return facts.filter(Boolean).join(", ");
}

/**
 * The call that holds a frame's mark runs at both ends of the frame, so it seems to start with it. If another
 * call starts before it could be half over, most of it lay at the end: it is then drawn there.
 * @param {SlowCall} call
 * @returns {{outline: Step[], last?: Step}}
 */
function inDrawnOrder({ kind, outline }) {
    const callees = kind === "frame" ? outline.filter((step) => step.depth === 1) : [];
    const last = callees.find((step) => step.first_ns === 0 && step.calls <= 1);
    if (!last || !callees.some(({ first_ns }) => first_ns && first_ns < last.total_ns / 2))
        return { outline };
    const next = callees.at(callees.indexOf(last) + 1);
    const [from, to] = [outline.indexOf(last), next ? outline.indexOf(next) : outline.length];
    return { outline: [...outline.slice(0, from), ...outline.slice(to), ...outline.slice(from, to)], last };
}

/**
 * @param {SlowCall} call
 * @param {Step[]} outline
 * @returns {Column<Step>[]}
 */
function typicalColumns(call, outline) {
    const { duration_ns } = call;
    const usual_ns = outline[0].usual_total_ns;
    if (!usual_ns) return [];
    const spans = layOut(
        outline,
        (step) => step.usual_total_ns ?? 0,
        () => null,
    );
    const factor = ratio(duration_ns, usual_ns) ?? 1;
    /** @param {Step} step whose calls are an average, which may be far below 1 */
    const usualCalls = ({ usual_calls: calls, usual_total_ns }) =>
        !calls || !usual_total_ns ? "" : calls >= 10 ? count(calls) : String(Number(calls.toPrecision(2)));
    return [
        {
            title: `A typical ${nounOf(call)}${factor >= 1.05 ? `, magnified ${times(factor)}` : factor < 0.95 ? `, reduced ${times(1 / factor)}` : ""}`,
            style: "text rest lane apart",
            cell: (step) =>
                track(spans.get(step), usual_ns, {
                    running: (step.usual_self_ns ?? 0) - (step.usual_blocked_ns ?? 0),
                    blocked: step.usual_blocked_ns ?? 0,
                }),
        },
        {
            title: "Time",
            style: "",
            cell: (step) => (step.usual_total_ns ? duration(step.usual_total_ns) : ""),
        },
        { title: "Calls", style: "spare1", cell: usualCalls },
    ];
}

/**
 * Every row lies to the right of its caller's, however deep. Where the steps must shrink for that, those along a
 * chain of only callees shrink apart from those that tell rows from their siblings, or the culprit from its caller.
 * @param {SlowCall} call
 * @param {Step[]} rows
 * @returns {Column<Step>}
 */
function nestedColumn(call, rows) {
    const culprit = call.outline[call.culprit ?? -1];
    /** @type {Step[]} the latest row at each depth */
    const open = [];
    /** @type {Map<Step, Step | undefined>} */
    const callers = new Map(rows.map((step) => [(open[step.depth] = step), open[step.depth - 1]]));
    /** @type {Map<Step | undefined, number>} */
    const callees = new Map();
    for (const caller of callers.values()) callees.set(caller, (callees.get(caller) ?? 0) + 1);
    /** @type {Map<Step, number>} how many of the steps down to a row are of the second kind */
    const forks = new Map();
    for (const [step, caller] of callers) {
        const isFork = step === culprit || callees.get(caller) !== 1;
        forks.set(step, caller ? (forks.get(caller) ?? 0) + Number(isFork) : 0);
    }
    const forksOf = (/** @type {Step} */ step) => forks.get(step) ?? 0;
    const extremes = {
        "--most-forks": most(rows, forksOf) || 1,
        "--most-links": most(rows, (step) => step.depth - forksOf(step)) || 1,
    };
    const isDeep = most(rows, (step) => step.depth) >= NUMBERED_DEPTH;
    return {
        title: "Function",
        style: "text rest",
        cell: (step) =>
            html(
                "span",
                {
                    class: step.depth ? "indented callee" : "indented",
                    "data-depth": isDeep && step.depth,
                    "--forks": forksOf(step),
                    "--links": step.depth - forksOf(step),
                    ...extremes,
                },
                call.kind === "frame" && !step.depth ? nameText(step.func) : nameLink(step.func),
            ),
    };
}

/** @param {SlowCall} call */
export function timeline(call) {
    const { duration_ns, unitemised_ns } = call;
    const { outline, last } = inDrawnOrder(call);
    const lacksSome = unitemised_ns > duration_ns / 100;
    /** @param {Step} step */
    const sign = (step) => (lacksSome && step.depth ? "≥ " : "");
    const spans = layOut(
        outline,
        (step) => step.total_ns,
        (step) => (step === last ? duration_ns : step.first_ns),
    );
    const rows = outline.filter((step) => step.total_ns > 0 || !step.depth);
    /** @type {Column<Step>[]} */
    const columns = [
        nestedColumn(call, rows),
        {
            title: `This ${nounOf(call)}`,
            style: "text rest lane",
            cell: (step) => {
                const { self_ns, blocked_ns: blocked, preempted_ns: preempted } = step;
                const bar = track(spans.get(step), duration_ns, {
                    running: self_ns - blocked - preempted,
                    blocked,
                    preempted,
                });
                bar.title = details(step);
                return bar;
            },
        },
        {
            title: "Time",
            hint: "At least",
            style: "bounded",
            cell: (step) => (step.total_ns ? sign(step) + duration(step.total_ns) : ""),
        },
        {
            title: "Calls",
            hint: "At least",
            style: "bounded spare1",
            cell: (step) => (!step.depth ? "1" : step.calls ? sign(step) + count(step.calls) : ""),
        },
        ...typicalColumns(call, outline),
    ];
    const keys = () => [
        ...legend([
            ["running", "own code"],
            ["blocked", "blocked"],
            ["preempted", "preempted"],
            ["callees", "callees"],
        ]),
        html(
            "span",
            {},
            "A bar starts about where its function first ran, and is as long as all its calls together.",
            " A function that took no time in it, or was too brief to keep, is left out.",
            lacksSome && ` ${duration(unitemised_ns)} is not itemised, so any row may have more.`,
            !outline[0].usual_total_ns && ` There is no typical ${nounOf(call)} to compare with.`,
        ),
    ];
    return table(columns, rows, {
        first: rows.length,
        legend: keys,
        isCurrent: (step) => step === call.outline[call.culprit ?? -1],
    });
}
