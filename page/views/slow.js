// The slow calls, one of them drawn and explained; and apart from them, what is long but no incident.
import { html } from "../base/dom.js";
import { count, duration, ratio, times } from "../base/numbers.js";
import { placeGet, placeLink } from "../base/place.js";
import { empty, section } from "../parts/blocks.js";
import { FUNCTION, PARENT, numberColumn, shareColumn, textColumn, timeColumn } from "../parts/columns.js";
import { nameChain, nameLink, nameParts } from "../parts/names.js";
import { table } from "../parts/table.js";
import { timeline } from "../parts/timeline.js";
import { threadName } from "./threads.js";

/** @import {Profile, SlowCall, Wait} from "../base/profile.js" */
/** @import {Column, Options} from "../parts/table.js" */

/** @param {SlowCall} call */
export function slowLink(call) {
    return placeLink({ view: "slow", call: call.id });
}

/** @param {SlowCall} call */
function causeBadge({ cause }) {
    return html("span", { class: `badge ${cause}` }, cause.replace("-", " ").replace("cpu", "CPU"));
}

/**
 * @param {SlowCall[]} calls
 * @param {Options<SlowCall>} options
 */
export function slowTable(calls, options) {
    /** @type {Column<SlowCall>[]} */
    const columns = [
        {
            title: "Call",
            style: "text rest",
            value: (call) => call.func.name,
            cell: (call) =>
                html(
                    "a",
                    { class: "name", href: slowLink(call), title: call.func.signature },
                    nameParts(call.func),
                ),
        },
        timeColumn("Took", (call) => call.duration_ns, "strong"),
        timeColumn("Usually", (call) => call.p50_ns, "spare1", "The p50 along the same path"),
        { title: "Cause", style: "text cause", value: (call) => call.cause, cell: causeBadge },
        textColumn("Verdict", (call) => call.reason, "rest double spare1"),
        textColumn("Thread", threadName, "label spare3"),
        timeColumn("At", (call) => call.start_ns, "spare2", "From the start of its process"),
    ];
    return table(columns, calls, { sort: "Took", ...options });
}

/** @param {SlowCall} call */
export function slowCallCard(call) {
    const { func, duration_ns, p50_ns, stack, native_stack } = call;
    const usually =
        p50_ns !== null &&
        html(
            "span",
            { class: "faint" },
            `${times(ratio(duration_ns, p50_ns))} its usual ${duration(p50_ns)}`,
        );
    return html(
        "section",
        { class: "card", "aria-label": "The chosen call" },
        html(
            "h1",
            {},
            nameLink(func, {}, call.parent),
            html("span", {}, `took ${duration(duration_ns)}`),
            usually,
        ),
        html("p", { class: "verdict" }, causeBadge(call), html("span", {}, call.reason)),
        timeline(call),
        html(
            "dl",
            { class: "facts" },
            html("dt", {}, "When"),
            html(
                "dd",
                {},
                `${duration(call.start_ns)} into process ${call.pid}, on thread ${threadName(call)}`,
            ),
            stack.length > 0 && [html("dt", {}, "Under"), html("dd", {}, nameChain(stack, call.outer_calls))],
            native_stack.length > 0 && [
                html("dt", {}, "Native stack"),
                html(
                    "dd",
                    {},
                    html(
                        "ol",
                        { class: "chain" },
                        native_stack.toReversed().map((name) => html("li", {}, html("code", {}, name))),
                    ),
                ),
            ],
        ),
    );
}

/** @param {Profile} profile */
function idleWaits({ waits, run }) {
    /** @type {Column<Wait>[]} */
    const columns = [
        FUNCTION,
        PARENT,
        shareColumn("Idle", (wait) => wait.idle_ns, run.self_ns),
        numberColumn("Waits", (wait) => wait.waits, count),
    ];
    const hint = "Where threads habitually wait for work. These are not incidents.";
    return (
        waits.length > 0 && section("Idle waits", hint, table(columns, waits, { sort: "Idle", first: 10 }))
    );
}

/** @param {Profile} profile */
export function slowView(profile) {
    const [incidents, phases] = ["incident", "phase"].map((kind) =>
        profile.slow_calls.filter((call) => call.kind === kind),
    );
    const chosen =
        profile.slow_calls.find((call) => String(call.id) === placeGet("call")) ?? incidents[0] ?? phases[0];
    /** @param {SlowCall[]} calls */
    const list = (calls) =>
        slowTable(calls, {
            first: Math.max(calls.indexOf(chosen) + 5, 20),
            isCurrent: (call) => call === chosen,
        });
    return [
        chosen && slowCallCard(chosen),
        section(
            "Slow calls",
            "One for each stall.",
            incidents.length ? list(incidents) : empty("No call stood out."),
        ),
        phases.length > 0 &&
            section("Long, but made once", "Such as start-up. They interrupt nothing.", list(phases)),
        idleWaits(profile),
    ];
}
