// One function: its distribution under each caller, its callers and callees, its threads, its slow calls.
import { fill, html } from "../base/dom.js";
import { count, counted, duration, most, ratio, times } from "../base/numbers.js";
import { placeGet, placeLink, placeSet } from "../base/place.js";
import { empty, notice, section, tiles } from "../parts/blocks.js";
import {
    CALLS,
    FUNCTION,
    MAX,
    P50,
    P99,
    PERCENTILES,
    shareColumn,
    textColumn,
    timeColumn,
} from "../parts/columns.js";
import { curvesChart } from "../parts/curves.js";
import { marksLegend, marksOf, nameLink, sourceOf } from "../parts/names.js";
import { sparkColumn } from "../parts/spark.js";
import { table } from "../parts/table.js";
import { slowLink, slowTable } from "./slow.js";
import { threadName } from "./threads.js";

/** @import {Edge, Func, Profile, Share, SlowCall} from "../base/profile.js" */
/** @import {Column} from "../parts/table.js" */

/** As many as style/charts.css has colours. */
const MOST_CURVES = 6;
const FIRST_ROWS = 10;

const callerKey = (/** @type {Edge} */ edge) => String(edge.parent?.id ?? "none");
const callerName = (/** @type {Edge} */ { parent }) => (parent ? parent.scope + parent.base : "no caller");

/** @param {Func} func */
function totalColumn(func) {
    const hint = "With its callees, and as a share of this function's total";
    return shareColumn("Total", (/** @type {{total_ns: number}} */ row) => row.total_ns, func.total_ns, hint);
}

/**
 * @param {Profile} profile
 * @param {Func} func
 */
function heading(profile, func) {
    const flame = placeLink({ view: "flame", search: func.name });
    const isThinned = profile.left_out.edges > 0;
    const isFiltered = "function" in profile.run.filters || "parent" in profile.run.filters;
    return [
        html(
            "div",
            { class: "title" },
            html("h1", {}, func.scope && html("span", { class: "faint" }, func.scope), func.base),
            html("p", {}, html("span", {}, sourceOf(func)), html("a", { href: flame }, "In the flame graph")),
            func.signature !== func.scope + func.base && html("code", { tabindex: 0 }, func.signature),
        ),
        ...marksOf(func, func).map(([sign, meaning]) => notice(`${sign} ${meaning}.`)),
        func.unbucketed > 0 &&
            notice(`The dump was full, so the curves lack ${counted(func.unbucketed, "call")}.`),
        (isThinned || isFiltered) &&
            notice("This page lacks some edges, so there may be more callers and callees."),
        tiles([
            [func.open_calls ? `Calls, ${count(func.open_calls)} open` : "Calls", count(func.calls)],
            ["Total", duration(func.total_ns)],
            ["Self", duration(func.self_ns)],
            ["Off the CPU", duration(func.off_cpu_ns)],
            ["Hooks, about", duration(func.overhead_ns), func.mostly_hooks && "hot"],
            ["Mean", duration(func.mean_ns)],
            ["p50", duration(func.p50_ns)],
            ["p99", duration(func.p99_ns)],
            ["Max", duration(func.max_ns)],
        ]),
    ];
}

/**
 * The chart, and the table of callers that is its legend.
 * @param {Func} func
 * @param {SlowCall[]} slowCalls
 */
function distribution(func, slowCalls) {
    const chart = html("div");
    const keys = new Map(
        func.callers.map((edge) => [edge, html("button", { "aria-label": `Pick out ${callerName(edge)}` })]),
    );
    const pins = slowCalls.map((call) => ({
        ns: call.duration_ns,
        href: slowLink(call),
        label: call.reason,
    }));
    const all = { label: "all callers", style: "all", figures: func };

    function draw() {
        const picked = func.callers.find((edge) => callerKey(edge) === placeGet("caller"));
        const drawn = func.callers.filter((edge) => edge.histogram.length).slice(0, MOST_CURVES);
        if (picked?.histogram.length && !drawn.includes(picked)) drawn[MOST_CURVES - 1] = picked;
        const series = drawn.map((edge, i) => ({
            label: callerName(edge),
            style: `colour${i} ${picked && picked !== edge ? "dimmed" : ""}`,
            figures: edge,
        }));
        for (const [edge, key] of keys) {
            key.className = `key ${drawn.includes(edge) ? `colour${drawn.indexOf(edge)}` : "undrawn"}`;
            key.ariaPressed = String(edge === picked);
        }
        const marked = series.find(({ figures }) => figures === picked) ?? all;
        const lacksSome = func.calls > drawn.reduce((calls, edge) => calls + edge.calls, 0) && !picked;
        const curves = lacksSome || !series.length ? [all, ...series] : series;
        const hint = `One curve for each caller${func.callers.length > MOST_CURVES ? `, for ${MOST_CURVES} of them` : ""}.`;
        const marks = marked === all ? "over all callers" : `under ${marked.label}`;
        fill(chart, [
            section(
                "Distribution",
                `${hint} The percentiles marked are those ${marks}.`,
                func.histogram.length ? curvesChart(curves, marked, pins) : empty("No call has finished."),
            ),
        ]);
    }
    for (const [edge, key] of keys)
        key.addEventListener("click", () => {
            placeSet({ caller: key.ariaPressed === "true" ? null : callerKey(edge) });
            draw();
        });
    draw();

    /** @type {Column<Edge>} */
    const caller = {
        title: "Caller",
        style: "text rest",
        value: callerName,
        cell: (edge) =>
            html(
                "span",
                { class: "keyed" },
                keys.get(edge),
                nameLink(edge.parent),
                marksOf(func, edge).map(([sign, title]) => html("b", { class: "mark", title }, sign)),
            ),
    };
    const columns = [caller, CALLS, totalColumn(func), ...PERCENTILES, sparkColumn(func.callers)];
    const callers = table(columns, func.callers, { sort: "Total", first: FIRST_ROWS, legend: marksLegend });
    return [
        chart,
        func.callers.length > 0 && section("Callers", "Press a colour to pick out that caller.", callers),
    ];
}

/** @param {Func} func */
function callees(func) {
    const columns = [
        { ...FUNCTION, title: "Callee" },
        CALLS,
        totalColumn(func),
        ...PERCENTILES,
        sparkColumn(func.callees),
    ];
    const rows = table(columns, func.callees, { sort: "Total", first: FIRST_ROWS, legend: marksLegend });
    return func.callees.length > 0 && section("Callees", "Only the calls that this function made.", rows);
}

/** @param {Func} func */
function threads(func) {
    /** @type {Column<Share>[]} */
    const ofShares = [textColumn("Thread", threadName, "rest"), CALLS, totalColumn(func), P50, P99, MAX];
    /** @type {Column<Edge>[]} */
    const ofSpreads = [
        { title: "Caller", style: "text rest", value: callerName, cell: (edge) => nameLink(edge.parent) },
        { title: "Threads", style: "", value: (edge) => edge.threads, cell: (edge) => count(edge.threads) },
        timeColumn("Mean", (edge) => edge.thread_mean_ns, "", "Of the threads' totals"),
        timeColumn("Deviation", (edge) => edge.thread_stddev_ns, "spare1", "Of the threads' totals"),
        timeColumn("Most", (edge) => edge.thread_max_ns, "", "The busiest thread's total"),
        {
            title: "Imbalance",
            hint: "The busiest thread's total over the mean",
            style: "",
            value: (edge) => ratio(edge.thread_max_ns, edge.thread_mean_ns),
            cell: (edge) => times(ratio(edge.thread_max_ns, edge.thread_mean_ns)),
        },
    ];
    const spread = func.callers.filter((edge) => edge.threads !== 1);
    const hint =
        func.unlisted_shares > 0 &&
        `Those with the most time: ${count(func.unlisted_shares)} more are not listed.`;
    return (
        (func.shares.length > 0 || most(spread, (edge) => edge.threads) > 1) &&
        section(
            "Threads",
            hint,
            html(
                "div",
                { class: "pair" },
                func.shares.length > 0 && table(ofShares, func.shares, { sort: "Total", first: FIRST_ROWS }),
                spread.length > 0 && table(ofSpreads, spread, { sort: "Most", first: FIRST_ROWS }),
            ),
        )
    );
}

/** @param {Profile} profile */
export function functionView(profile) {
    const func = profile.byId.get(Number(placeGet("id") ?? NaN));
    if (!func) return [empty("This profile has no such function.")];
    const involved = profile.slow_calls.filter(
        (call) => call.func === func || call.outline[call.culprit].func === func,
    );
    return [
        ...heading(profile, func),
        ...distribution(
            func,
            involved.filter((call) => call.func === func),
        ),
        involved.length > 0 &&
            section(
                "Slow calls",
                "Its own, and those in which it is the culprit.",
                slowTable(involved, { first: 5 }),
            ),
        callees(func),
        threads(func),
    ];
}
