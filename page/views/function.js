// One function: its distribution under each caller, its callers and callees, its threads, its slow calls.
import { fill, html } from "../base/dom.js";
import { count, counted, duration, most, ratio, sum, times } from "../base/numbers.js";
import { placeGet, placeLink, placeSet } from "../base/place.js";
import { empty, missing, notice, section, tiles } from "../parts/blocks.js";
import {
    CALLS,
    FUNCTION,
    MAX,
    P50,
    P99,
    PERCENTILES,
    numberColumn,
    shareColumn,
    textColumn,
    timeColumn,
} from "../parts/columns.js";
import { curvesChart } from "../parts/curves.js";
import { makeupBlock } from "../parts/makeup.js";
import {
    estimateMarks,
    markSign,
    marked,
    markedCalls,
    marksLegend,
    marksOf,
    nameLink,
    signsLegend,
    sourceOf,
} from "../parts/names.js";
import { sparkColumn } from "../parts/spark.js";
import { table } from "../parts/table.js";
import { slowCallsOf, slowLink, slowTable } from "./slow.js";
import { threadName } from "./threads.js";
import { heatSection } from "./window.js";

/** @import {Edge, Func, Link, Makeup, Marks, Profile, Share, SlowCall} from "../base/profile.js" */
/** @import {Column} from "../parts/table.js" */

/** As many as style/charts.css has colours. */
const MOST_CURVES = 6;
const MOST_TAILS = 3;
const FIRST_ROWS = 10;

const callerKey = (/** @type {Edge} */ edge) => String(edge.parent?.id ?? "none");
const callerName = (/** @type {Link} */ { parent }) => (parent ? parent.scope + parent.base : "no caller");

/** @param {Func} func */
function totalColumn(func) {
    const hint = "With its callees, and as a share of this function's total";
    return shareColumn(
        "total",
        "Total",
        (/** @type {{total_ns: number, marks?: Marks | null}} */ row) => row.total_ns,
        func.total_ns,
        hint,
    );
}

/**
 * @param {Profile} profile
 * @param {Func} func
 */
function heading(profile, func) {
    const flame = placeLink({ view: "flame", search: func.name, id: func.id, match: 1 });
    const isDrawn = profile.paths.some((path) => path.func === func && !path.unsplit);
    const isThinned = profile.left_out.edges > 0;
    const isFiltered = "function" in profile.run.filters || "parent" in profile.run.filters;
    return [
        html(
            "div",
            { class: "title" },
            html("h1", {}, func.scope && html("span", { class: "faint" }, func.scope), func.base),
            html(
                "p",
                {},
                func.category && html("span", {}, `Category: ${func.category}`),
                html("span", {}, sourceOf(func)),
                isDrawn && html("a", { href: flame }, "In the flame graph"),
            ),
            func.signature !== func.scope + func.base && html("code", { tabindex: 0 }, func.signature),
        ),
        ...[...marksOf(func, func), ...estimateMarks(func)].map(([sign, meaning]) =>
            notice(
                sign === "idle"
                    ? `It waits for work: ${duration(func.idle_ns)} of its time is idle.`
                    : `${sign} ${meaning}.`,
            ),
        ),
        func.unbucketed > 0 &&
            notice(`The dump was full, so the curves lack ${counted(func.unbucketed, "call")}.`),
        (isThinned || isFiltered) &&
            notice("This page lacks some edges, so there may be more callers and callees."),
    ];
}

/**
 * @param {Func} func
 * @param {Edge | undefined} picked
 */
function figureTiles(func, picked) {
    const row = picked ?? func;
    const { callers } = func;
    const only = picked ?? (callers.length === 1 && callers[0].calls === func.calls ? callers[0] : undefined);
    const under = only?.parent
        ? ["under", nameLink(only.parent)]
        : only
          ? ["with no instrumented caller"]
          : ["under all callers"];
    return tiles(
        [
            [row.open_calls ? `Calls, ${count(row.open_calls)} open` : "Calls", markedCalls(row)],
            ["Total", marked(row, "total", duration(row.total_ns))],
            ["Self", marked(row, "self", duration(row.self_ns))],
            ["Off the CPU", duration(row.off_cpu_ns)],
            ["Hooks, about", duration(row.overhead_ns), row.mostly_hooks && "hot"],
            ["Mean", marked(row, "durations", duration(row.mean_ns))],
            ["p50", marked(row, "durations", duration(row.p50_ns))],
            ["p99", marked(row, "durations", duration(row.p99_ns))],
            ["Max", marked(row, "durations", duration(row.max_ns))],
        ],
        picked && callers.length > 1 ? "Only its calls " : "Its calls ",
        ...under,
    );
}

/**
 * The function's part in a slow call, and what called the function there.
 * @param {Func} func
 * @param {SlowCall} call
 * @returns {{role: string, caller: Func | null}}
 */
function partIn(func, call) {
    if (call.func === func) return { role: "that call", caller: call.parent };
    if (call.around?.func === func) {
        const caller = call.stack[call.stack.findLastIndex((above) => above.func === func) - 1];
        return { role: "around it", caller: caller?.func ?? null };
    }
    const at = call.culprit ?? 0;
    const caller = call.outline.findLast((step, i) => i < at && step.depth < call.outline[at].depth);
    return { role: "its culprit", caller: caller?.func ?? null };
}

/**
 * @param {Func} func
 * @param {SlowCall[]} calls
 * @param {Edge | undefined} picked
 */
function slowCalls(func, calls, picked) {
    const shown = picked ? calls.filter((call) => partIn(func, call).caller === picked.parent) : calls;
    /** @type {Column<SlowCall>} */
    const role = {
        title: "This function is",
        style: "text rest",
        value: (call) => partIn(func, call).role,
        cell: (call) => {
            const part = partIn(func, call);
            const words = part.caller ? `${part.role}, called by ` : part.role;
            return html("span", { class: "beside" }, words, part.caller && nameLink(part.caller));
        },
    };
    const others = calls.length - shown.length;
    const hint = "Its own, and those in which it is the culprit or the outer call.";
    return section(
        "Slow calls",
        others ? `${hint} Left out: ${count(others)} under other callers.` : hint,
        shown.length ? slowTable(shown, { first: 5, role }) : empty("None was kept under this caller."),
    );
}

/**
 * @param {Makeup[]} makeups
 * @param {Edge | undefined} picked
 */
function tailsSection(makeups, picked) {
    const all = picked ? makeups.filter((makeup) => makeup.parent === picked.parent) : makeups;
    const others = makeups.length - Math.min(all.length, MOST_TAILS);
    return section(
        "What the tail is made of",
        others > 0 && `Left out: ${count(others)} under other callers. Pick one out to see its tail.`,
        ...all.slice(0, MOST_TAILS).map(makeupBlock),
        !all.length && empty("No call of the tail was examined under this caller."),
    );
}

/**
 * A caller's name has only its own mark. Those of the function's calls under it stand with their total, but for
 * its being retired, which is so under every caller.
 * @param {Func} func
 * @param {Map<Edge, HTMLElement>} keys
 */
function callersTable(func, keys) {
    const marksUnder = (/** @type {Edge} */ edge) => marksOf(func, edge).filter(([sign]) => sign !== "†");
    const total = totalColumn(func);
    /** @type {Column<Edge>[]} */
    const columns = [
        {
            title: "Caller",
            style: "text rest",
            value: callerName,
            cell: (edge) => html("span", { class: "keyed" }, keys.get(edge), nameLink(edge.parent)),
        },
        CALLS,
        { ...total, cell: (edge) => [marksUnder(edge).map(markSign), total.cell(edge)].flat() },
        ...PERCENTILES,
        sparkColumn(func.callers),
    ];
    /** @param {Edge} edge */
    const signs = (edge) => [
        ...(edge.parent ? marksOf(edge.parent, {}) : []),
        ...marksUnder(edge),
        ...estimateMarks(edge),
    ];
    const legend = (/** @type {Edge[]} */ shown) => signsLegend(shown.flatMap(signs));
    return table(columns, func.callers, { sort: "Total", first: FIRST_ROWS, legend });
}

/**
 * The tiles, the chart, the table of callers that is its legend, the tails and the slow calls all follow the
 * caller that is picked out.
 * @param {Profile} profile
 * @param {Func} func
 */
function byCaller(profile, func) {
    const involved = slowCallsOf(profile, func);
    const makeups = profile.examined_tails.filter((makeup) => makeup.func === func);
    const timeline = profile.timelines.find((one) => one.func === func);
    const [figures, chart, tails, slow] = [html("div"), html("div"), html("div"), html("div")];
    const keys = new Map(
        func.callers.map((edge) => [edge, html("button", { "aria-label": `Pick out ${callerName(edge)}` })]),
    );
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
        const pins = involved
            .filter((call) => call.func === func && (!picked || call.parent === picked.parent))
            .map((call) => ({
                ns: call.duration_ns,
                href: slowLink(call),
                label: `${duration(call.duration_ns)} under ${callerName(call)}: ${call.reason}`,
            }));
        const chosen = series.find((one) => one.figures === picked) ?? all;
        const lacksSome = func.calls > sum(drawn, (edge) => edge.calls) && !picked;
        const curves = lacksSome || !series.length ? [all, ...series] : series;
        const about = `One curve for each caller${func.callers.length > MOST_CURVES ? `, for ${MOST_CURVES} of them` : ""}.`;
        const marks = chosen === all ? "over all callers" : `under ${chosen.label}`;
        const isLost = placeGet("caller") !== null && !picked;
        fill(figures, [
            isLost && notice("This page has no calls of it under the caller that the link names."),
            figureTiles(func, picked),
        ]);
        fill(chart, [
            section(
                "Distribution",
                `${about}${curves.includes(all) ? " The dashed one is all calls." : ""} The percentiles marked are those ${marks}.${pins.length ? " A triangle opens a slow call." : ""}`,
                func.histogram.length
                    ? curvesChart(curves, chosen, pins)
                    : empty(
                          func.unbucketed
                              ? "The dump had no room for it."
                              : func.marks?.total
                                ? "Too few of its calls were timed."
                                : "No call has finished.",
                      ),
            ),
        ]);
        fill(tails, [tailsSection(makeups, picked)]);
        fill(slow, [slowCalls(func, involved, picked)]);
    }
    for (const [edge, key] of keys)
        key.addEventListener("click", () => {
            placeSet({ caller: key.ariaPressed === "true" ? null : callerKey(edge) });
            draw();
        });
    draw();

    const hint = "Each row has this function's figures under that caller. Press a colour to pick it out.";
    return [
        figures,
        chart,
        func.callers.length > 0 && section("Callers", hint, callersTable(func, keys)),
        makeups.length > 0 && tails,
        timeline && heatSection(profile, timeline),
        involved.length > 0 && slow,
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
    return (
        func.callees.length > 0 &&
        section("Callees", "The calls that this function made, under all its callers.", rows)
    );
}

/**
 * How evenly each caller's time is spread.
 * @param {Func} func
 * @param {"thread" | "rank"} over
 */
function spreads(func, over) {
    const hint = `Of the ${over}s' totals`;
    const imbalance = (/** @type {Edge} */ edge) => ratio(edge[`${over}_max_ns`], edge[`${over}_mean_ns`]);
    /** @type {Column<Edge>[]} */
    const columns = [
        { title: "Caller", style: "text rest", value: callerName, cell: (edge) => nameLink(edge.parent) },
        numberColumn(over === "rank" ? "Ranks" : "Threads", (edge) => edge[`${over}s`], count),
        timeColumn("Mean", (edge) => edge[`${over}_mean_ns`], "", hint),
        timeColumn("Deviation", (edge) => edge[`${over}_stddev_ns`], "roomy spare1", hint),
        timeColumn("Most", (edge) => edge[`${over}_max_ns`], "", hint),
        { ...numberColumn("Imbalance", imbalance, times), hint: "The most over the mean", style: "roomy" },
    ];
    if (over === "rank") columns.push(numberColumn("Slowest", (edge) => edge.slowest_rank, count));
    const isSpread = most(func.callers, (edge) => edge[`${over}s`]) > 1;
    return isSpread && table(columns, func.callers, { sort: "Most", first: FIRST_ROWS });
}

/** @param {Func} func */
function threads(func) {
    /** @type {Column<Share>[]} */
    const columns = [textColumn("Thread", threadName, "rest"), CALLS, totalColumn(func), P50, P99, MAX];
    const tables = [
        func.shares.length > 0 && table(columns, func.shares, { sort: "Total", first: FIRST_ROWS }),
        spreads(func, "thread"),
        spreads(func, "rank"),
    ];
    const unlisted = func.unlisted_shares
        ? ` ${count(func.unlisted_shares)} with less time are not listed.`
        : "";
    const hint = `Its calls under all callers.${unlisted}`;
    return tables.some(Boolean) && section("Threads", hint, html("div", { class: "pair" }, tables));
}

/** @param {Profile} profile */
export function functionView(profile) {
    const func = profile.functions.find(({ id }) => String(id) === placeGet("id"));
    if (!func) return missing("such function", "functions");
    return [...heading(profile, func), ...byCaller(profile, func), callees(func), threads(func)];
}
