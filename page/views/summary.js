// What ran, what to doubt, and where to look first.
import { html } from "../base/dom.js";
import { count, counted, duration, percent, real, sum } from "../base/numbers.js";
import { empty, notice, section, tiles } from "../parts/blocks.js";
import { edgeColumns, numberColumn, shareColumn, textColumn, wideColumns } from "../parts/columns.js";
import { makeupBlock } from "../parts/makeup.js";
import { marksLegend } from "../parts/names.js";
import { table } from "../parts/table.js";
import { holdupsSection } from "../parts/waits.js";
import { framesTable } from "./frames.js";
import { rowsTable } from "./rows.js";
import { idleWaits, slowTable } from "./slow.js";
import { openCalls } from "./threads.js";
import { heatSection } from "./window.js";

/** @import {Counter, Profile} from "../base/profile.js" */
/** @import {Column} from "../parts/table.js" */

/** From this share of the CPU time, the hooks are worth acting on: the same as in the text report. */
const NOTABLE_COST = 0.05;
const FIRST_ROWS = 5;
const FIRST_TAILS = 2;

/** @param {Profile} profile */
function leadingTails({ examined_tails }) {
    const blocks = examined_tails
        .filter((makeup) => makeup.leads)
        .slice(0, FIRST_TAILS)
        .map(makeupBlock);
    const hint = "From a fair sample of the calls beyond the p99.";
    return blocks.length > 0 && section("What the worst tails are made of", hint, ...blocks);
}

/** @param {Profile} profile */
function worstTails({ tails: all, waits, edges, run }) {
    const tails = all.filter(
        ({ func, parent }) => !waits.some((wait) => wait.func === func && wait.parent === parent),
    );
    const hint = "The time that slow calls took beyond the p50, and its share of all time";
    const excess = shareColumn(
        "durations",
        "Tail",
        (/** @type {Profile["tails"][0]} */ row) => row.excess_ns,
        run.work_ns,
        hint,
    );
    const columns = [...edgeColumns(edges), excess, ...wideColumns(edges)];
    return section(
        "Worst tails",
        "By the time that slow calls took beyond the p50.",
        tails.length
            ? table(columns, tails, { sort: "Tail", first: FIRST_ROWS, legend: marksLegend })
            : empty("None: no function with 100 calls loses much time to a p99 of 3 times its p50."),
    );
}

/** @param {Profile} profile */
function counters({ counters: rows, run }) {
    /**
     * @param {string} title
     * @param {"last" | "min" | "max" | "mean" | "rolling_mean"} key
     * @returns {Column<Counter>}
     */
    const value = (title, key, style = "") => ({
        ...numberColumn(title, (row) => row[key], real),
        style: `value ${style}`,
    });
    /** @type {Column<Counter>[]} */
    const columns = [
        textColumn("Counter", (row) => row.counter, "rest"),
        { ...numberColumn("Values", (row) => row.values, count), style: "spare1" },
        value("Last", "last"),
        value("Min", "min", "spare1"),
        value("Max", "max"),
        value("Mean", "mean", "spare1"),
        { ...value("Rolling mean", "rolling_mean", "spare2"), hint: "Of the latest values" },
    ];
    const ignored = sum(rows, (row) => row.ignored);
    const notes = [
        ["thread", "under", "parent"].some((filter) => filter in run.filters) &&
            "They are of whole processes.",
        ignored > 0 && `Left out as NaN, infinite or past ±1e77: ${counted(ignored, "value")}.`,
    ];
    return section("Counters", notes.filter(Boolean).join(" "), table(columns, rows, { first: 10 }));
}

/** @param {Profile} profile */
export function summaryView(profile) {
    const { run, edges, functions, left_out } = profile;
    const isCostly = (run.cost_share ?? 0) >= NOTABLE_COST;
    const incidents = profile.slow_calls.filter((call) => call.kind === "incident" && call.notable);
    const listed = functions.filter((func) => func.listed).length + (left_out.functions ?? 0);
    const warnings = run.warnings.slice(run.breaks_budget ? 1 : 0);
    return [
        run.breaks_budget && notice(run.warnings[0]),
        tiles([
            ["Wall time", duration(run.wall_ns)],
            [functions.some((func) => func.marks) ? "Timed calls" : "Calls", count(run.calls)],
            ["Functions", count(listed)],
            ["Threads", count(run.threads)],
            ["Processes", count(run.processes.length + (left_out.processes ?? 0))],
            [
                "Hooks' share of the CPU",
                run.cost_share === null ? "" : percent(run.cost_share),
                isCostly && "hot",
            ],
        ]),
        run.cost && (isCostly ? notice(run.cost) : html("p", { class: "faint" }, run.cost)),
        ...warnings.slice(0, FIRST_ROWS).map((warning) => notice(warning)),
        warnings.length > FIRST_ROWS &&
            html(
                "details",
                {},
                html("summary", {}, counted(warnings.length - FIRST_ROWS, "more note")),
                warnings.slice(FIRST_ROWS).map((warning) => notice(warning)),
            ),
        leadingTails(profile),
        profile.frame_sets.length > 0 && section("Frames", null, framesTable(profile)),
        profile.timelines.length > 0 && heatSection(profile, profile.timelines[0]),
        edges.length ? worstTails(profile) : empty("No calls to show."),
        incidents.length > 0 &&
            section("Slowest calls", "One for each stall.", slowTable(incidents, { first: FIRST_ROWS })),
        holdupsSection(profile, FIRST_ROWS),
        edges.length > 0 &&
            section(
                "Most time",
                `Each function under each parent, by self time${profile.waits.length ? " without the idle waits" : ""}.`,
                rowsTable(profile, edges, { first: 10 }),
            ),
        profile.counters.length > 0 && counters(profile),
        idleWaits(profile, FIRST_ROWS),
        openCalls(profile, FIRST_ROWS),
    ];
}
