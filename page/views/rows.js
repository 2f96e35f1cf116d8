// Every edge or every function, to sort and search.
import { fill, html } from "../base/dom.js";
import { counted } from "../base/numbers.js";
import { searchMatcher } from "../base/search.js";
import { choice, empty, idleChoice, searchBox } from "../parts/blocks.js";
import { FUNCTION, edgeColumns, selfColumn, wideColumns } from "../parts/columns.js";
import { marksLegend, sourceOf } from "../parts/names.js";
import { table } from "../parts/table.js";

/** @import {Edge, Func, Profile} from "../base/profile.js" */
/** @import {Options} from "../parts/table.js" */

/**
 * @param {Profile} profile
 * @param {(Edge | Func)[]} rows not empty
 * @param {Options<Edge | Func> & {withIdle?: boolean}} options
 */
export function rowsTable({ run, edges }, rows, options) {
    const names = "id" in rows[0] ? [FUNCTION] : edgeColumns(edges);
    const columns = [...names, selfColumn(run, options.withIdle), ...wideColumns(edges)];
    return table(columns, rows, { sort: "Self", legend: marksLegend, ...options });
}

/** @param {Profile} profile */
export function rowsView(profile) {
    const [found, tally] = [html("div"), html("span", { class: "faint", role: "status" })];
    const state = { search: "", kind: "edge", withIdle: false };
    let isReady = false;

    /** @param {Partial<typeof state>} changes */
    function draw(changes) {
        const { search, kind, withIdle } = Object.assign(state, changes);
        if (!isReady) return;
        const all = kind === "edge" ? profile.edges : profile.functions.filter((func) => func.listed);
        const matches = searchMatcher(search);
        /** @param {Edge | Func} row */
        const isFound = ({ func, parent }) =>
            matches?.([func, parent], func.category, sourceOf(func).replace(/.*\//, ""));
        const rows = matches ? all.filter(isFound) : all;
        tally.textContent = counted(rows.length, kind);
        fill(found, [
            rows.length ? rowsTable(profile, rows, { key: "sort", withIdle }) : empty("No calls to show."),
        ]);
    }
    const tools = [
        searchBox("Search names and files", (search) => draw({ search })),
        choice("rows", { edge: "Under each parent", function: "Over all parents" }, (kind) => draw({ kind })),
        idleChoice(profile.waits.length > 0, (withIdle) => draw({ withIdle })),
    ];
    isReady = true;
    draw({});
    return [html("div", { class: "tools" }, tools, tally), found];
}
