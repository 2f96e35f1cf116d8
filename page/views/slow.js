// The slow calls, one of them drawn and explained; and apart from them, what is long but no incident.
import { clockOf, momentOf } from "../base/clock.js";
import { html } from "../base/dom.js";
import { count, duration, ratio, times } from "../base/numbers.js";
import { placeGet, placeLink } from "../base/place.js";
import { empty, missing, section, stepper } from "../parts/blocks.js";
import {
    CAUSE,
    FUNCTION,
    PARENT,
    causeBadge,
    numberColumn,
    shareColumn,
    textColumn,
    timeColumn,
} from "../parts/columns.js";
import { nameChain, nameHint, nameLink, nameWords } from "../parts/names.js";
import { table } from "../parts/table.js";
import { timeline } from "../parts/timeline.js";
import { waitHolder, waitWords } from "../parts/waits.js";
import { threadName } from "./threads.js";

/** @import {Child} from "../base/dom.js" */
/** @import {Func, Profile, SlowCall, Wait} from "../base/profile.js" */
/** @import {Column, Options} from "../parts/table.js" */

/** @param {SlowCall} call */
export function slowLink(call) {
    return placeLink({ view: "slow", call: call.id });
}

/**
 * Its own, and those in which it is the culprit or the outer call.
 * @param {Profile} profile
 * @param {Func} func
 */
export function slowCallsOf({ slow_calls }, func) {
    return slow_calls.filter(
        (call) =>
            call.func === func ||
            call.around?.func === func ||
            (call.kind !== "other" && call.outline[call.culprit ?? 0].func === func),
    );
}

/**
 * @param {SlowCall[]} calls
 * @param {Options<SlowCall> & {role?: Column<SlowCall>}} options
 */
export function slowTable(calls, options) {
    /** @type {Column<SlowCall>[]} */
    const columns = [
        {
            title: options.role ? "Slow call" : "Call",
            style: "text rest",
            value: (call) => call.func.name,
            cell: (call) =>
                html(
                    "a",
                    { class: "name", href: slowLink(call), title: nameHint(call.func) },
                    nameWords(call.func),
                ),
        },
        ...(options.role ? [options.role] : []),
        timeColumn("Took", (call) => call.duration_ns, "strong"),
        timeColumn("Usually", (call) => call.p50_ns, "spare1", "The p50 along the same path"),
        CAUSE,
        textColumn("Verdict", (call) => call.reason, "rest double spare1"),
        textColumn("Thread", threadName, options.role ? "label spare4" : "label spare3"),
        {
            title: "At, UTC",
            hint: "When it began",
            style: "clock spare2",
            value: (call) => call.time_us,
            cell: (call) => clockOf(call.time_us / 1000),
        },
    ];
    return table(columns, calls, { sort: "Took", ...options });
}

/** @param {[label: string, fact: Child][]} all those with no fact are left out */
export function facts(all) {
    const rows = all.flatMap(([label, fact]) => (fact ? [html("dt", {}, label), html("dd", {}, fact)] : []));
    return html("dl", { class: "facts" }, rows);
}

/** @param {SlowCall} call */
function waitFact({ wait, wait_ns, waiter }) {
    const words = `${waitWords(wait)}, for ${duration(wait_ns)}${waiter ? " in" : ""}`;
    return (
        wait && html("span", { class: "beside" }, html("span", {}, words), waiter && nameLink(waiter.func))
    );
}

/** @param {SlowCall} call */
function aroundFact({ around }) {
    if (!around) return null;
    const usually = around.p50_ns === null ? "" : ` (usually ${duration(around.p50_ns)})`;
    return html(
        "span",
        { class: "beside" },
        `${duration(around.duration_ns)} in`,
        nameLink(around.func),
        usually,
    );
}

/**
 * The verdict on a call or a frame, its timeline, and where it ran.
 * @param {SlowCall} call
 * @param {[string, Child][]} first facts
 */
export function explanation(call, first = []) {
    const native = call.native_stack.map((name) => html("li", {}, html("code", {}, name)));
    /** @type {[string, Child][]} */
    const where = [
        ["Tags", call.tags && html("code", {}, call.tags)],
        ["Waited for", waitFact(call)],
        [call.wait?.call === "queue" ? "Taken up by" : "Held by", waitHolder(call.wait)],
        ["Part of", aroundFact(call)],
        [
            "When",
            `${momentOf(call.time_us)}, ${duration(call.start_ns)} into process ${call.pid}, on thread ${threadName(call)}`,
        ],
        ["Under", call.stack.length > 0 && nameChain(call.stack, call.outer_calls)],
        ["Native stack", native.length > 0 && html("ol", { class: "chain" }, native)],
    ];
    return [
        html("p", { class: "verdict" }, causeBadge(call), html("span", {}, call.reason)),
        timeline(call),
        facts([...first, ...where]),
    ];
}

/**
 * @param {Child} subject
 * @param {{duration_ns: number, p50_ns: number | null}} figures
 * @param {Child} steps
 * @param {Child[]} content
 */
export function card(subject, { duration_ns, p50_ns }, steps, content) {
    const usually = p50_ns !== null && `${times(ratio(duration_ns, p50_ns))} the usual ${duration(p50_ns)}`;
    const title = html("h1", {}, subject, html("span", {}, `took ${duration(duration_ns)}`));
    return html(
        "section",
        { class: "card" },
        html("div", { class: "head" }, title, html("p", {}, usually), steps),
        content,
    );
}

/**
 * @param {Profile} profile
 * @param {number} first
 */
export function idleWaits({ waits, run }, first) {
    /** @type {Column<Wait>[]} */
    const columns = [
        { ...FUNCTION, cell: ({ func, parent }) => nameLink(func, {}, parent) },
        PARENT,
        shareColumn(null, "Idle", (wait) => wait.idle_ns, run.self_ns),
        numberColumn("Waits", (wait) => wait.waits, count),
    ];
    const hint = "Where threads habitually wait for work. These are not incidents.";
    return waits.length > 0 && section("Idle waits", hint, table(columns, waits, { sort: "Idle", first }));
}

/** @param {Profile} profile */
export function slowView(profile) {
    const [incidents, phases] = ["incident", "phase"].map((kind) =>
        profile.slow_calls.filter((call) => call.kind === kind),
    );
    const asked = profile.slow_calls.find((call) => String(call.id) === placeGet("call"));
    if (placeGet("call") !== null && !asked) return missing("such slow call", "slow");
    const chosen = asked ?? incidents[0] ?? phases[0];
    const peers = profile.slow_calls
        .filter(({ kind, func }) => (chosen?.kind === "other" ? func === chosen.func : kind === chosen?.kind))
        .sort((a, b) => b.duration_ns - a.duration_ns);
    const [previous, next] = [-1, 1]
        .map((step) => peers[peers.indexOf(chosen) + step])
        .map((call) => call && slowLink(call));
    /** @param {SlowCall[]} calls */
    const list = (calls) =>
        slowTable(calls, {
            first: Math.max(calls.indexOf(chosen) + 5, 20),
            isCurrent: (call) => call === chosen,
        });
    return [
        chosen &&
            card(
                nameLink(chosen.func, {}, chosen.parent),
                chosen,
                stepper(previous, next),
                explanation(chosen, [["Kind", chosen.kind === "phase" && "Long, but interrupting nothing"]]),
            ),
        section(
            "Slow calls",
            "One for each stall.",
            incidents.length ? list(incidents) : empty("No call stood out."),
        ),
        phases.length > 0 && section("Long, but interrupting nothing", "Such as start-up.", list(phases)),
        idleWaits(profile, 10),
    ];
}
