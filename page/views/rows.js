// Every edge or every function, to sort and search.
import { fill, html } from "../base/dom.js";
import { counted } from "../base/numbers.js";
import { choice, empty, searchBox } from "../parts/blocks.js";
import { CALLS, FUNCTION, PARENT, PERCENTILES, SOURCE, TOTAL, selfColumn } from "../parts/columns.js";
import { marksLegend, matcher, sourceOf } from "../parts/names.js";
import { sparkColumn } from "../parts/spark.js";
import { table } from "../parts/table.js";

/** @import {Edge, Func, Profile} from "../base/profile.js" */
/** @import {Options} from "../parts/table.js" */

/**
 * @param {Profile} profile
 * @param {(Edge | Func)[]} rows not empty
 * @param {Options<Edge | Func>} options
 */
export function rowsTable(profile, rows, options) {
    const names = "id" in rows[0] ? [FUNCTION] : [FUNCTION, PARENT];
    const figures = [
        selfColumn(profile.run.self_ns),
        TOTAL,
        CALLS,
        ...PERCENTILES,
        sparkColumn(profile.edges),
    ];
    return table([...names, ...figures, SOURCE], rows, { sort: "Self", legend: marksLegend, ...options });
}

/** @param {Profile} profile */
export function rowsView(profile) {
    const [found, tally] = [html("div"), html("span", { class: "faint", role: "status" })];
    /** @type {string | undefined} */
    let search;
    let kind = "edge";

    function draw() {
        if (search === undefined) return;
        const all = kind === "edge" ? profile.edges : profile.functions.filter((func) => func.listed);
        const matches = matcher(search);
        const rows = search
            ? all.filter(({ func, parent }) =>
                  matches(func.name, parent?.name, sourceOf(func).replace(/.*\//, "")),
              )
            : all;
        tally.textContent = counted(rows.length, kind);
        fill(found, [rows.length ? rowsTable(profile, rows, { key: "sort" }) : empty("No calls to show.")]);
    }
    const kinds = choice("rows", { edge: "Under each parent", function: "Over all parents" }, (value) => {
        kind = value;
        draw();
    });
    const box = searchBox("Search names and files", (value) => {
        search = value;
        draw();
    });
    return [html("div", { class: "tools" }, box, kinds, tally), found];
}
