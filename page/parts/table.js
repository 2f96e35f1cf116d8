// A table that sorts by any column, and draws its rows a batch at a time.
import { fill, html, onWidth } from "../base/dom.js";
import { count, counted } from "../base/numbers.js";
import { placeGet, placeSet } from "../base/place.js";
import { widthsFit } from "./widths.js";

/** @import {Child} from "../base/dom.js" */

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {string} [hint]
 * @property {string} style classes: see style/table.css. In a column of the class "text", values rise.
 * @property {(row: Row) => Child | Child[]} cell
 * @property {(row: Row) => number | string | null} [value] to sort by
 * @property {() => Child} [head] in place of the title
 */

/**
 * @template Row
 * @typedef {object} Options
 * @property {string} [sort] a column's title. With none, the rows keep their order.
 * @property {string} [key] under which the URL keeps the order
 * @property {number} [first] how many rows to draw at first
 * @property {(shown: Row[]) => Child[]} [legend]
 * @property {(row: Row) => boolean} [isCurrent]
 */

/**
 * @typedef {object} TableState what the reader has done to a table
 * @property {string} order a column's title. A minus in front turns that column's usual order round.
 * @property {number} shown how many rows are drawn
 * @property {boolean} keepsAll the columns, with or without room for them
 */

const BATCH = 100;

/** @type {WeakMap<Element, {state: TableState, draw: () => void}>} */
const tables = new WeakMap();

/**
 * @template Row
 * @param {Row[]} rows
 * @param {Column<Row> | undefined} column
 * @param {boolean} rises
 */
function sorted(rows, column, rises) {
    const value = column?.value;
    if (!value) return rows;
    const keyed = rows.map((row) => ({ row, key: value(row) }));
    keyed.sort(({ key: a }, { key: b }) => {
        if (a === null || b === null) return Number(a === null) - Number(b === null);
        return a === b ? 0 : a < b === rises ? -1 : 1;
    });
    return keyed.map(({ row }) => row);
}

/**
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {Row[]} rows
 * @param {Options<Row>} options
 */
export function table(columns, rows, { sort = "", key, first = BATCH, legend, isCurrent } = {}) {
    const [body, foot] = [html("tbody"), html("div", { class: "foot" })];
    const widen = html("button", { class: "widen", hidden: true });
    /** @type {TableState} */
    const state = { order: (key && placeGet(key)) || sort, shown: first, keepsAll: false };
    let ordered = rows;

    function fit() {
        const lacking = widthsFit(frame, grid, state.keepsAll);
        frame.classList.toggle("crowded", state.keepsAll);
        widen.hidden = !lacking.length;
        widen.ariaLabel = state.keepsAll ? "Fewer columns" : `+${counted(lacking.length, "column")}`;
        widen.title = lacking.filter(Boolean).join(", ");
    }

    function extend() {
        for (const row of ordered.slice(body.rows.length, state.shown)) {
            const cells = columns.map((column) => html("td", { class: column.style }, column.cell(row)));
            body.append(html("tr", { "aria-current": isCurrent?.(row) }, cells));
        }
        const shown = body.rows.length;
        const more = html("button", {}, `Show more: ${count(shown)} of ${count(rows.length)}`);
        more.addEventListener("click", () => {
            state.shown = shown + BATCH;
            extend();
            body.rows[shown].querySelector("a")?.focus();
        });
        fill(foot, [shown < rows.length && more, ...(legend?.(ordered.slice(0, shown)) ?? [])]);
        if (body.isConnected) fit();
    }

    function draw() {
        const by = columns.find(({ title, value }) => value && title === state.order.replace(/^-/, ""));
        const rises = Boolean(by?.style.includes("text")) !== state.order.startsWith("-");
        heads.forEach(
            (head, i) => (head.ariaSort = columns[i] !== by ? null : rises ? "ascending" : "descending"),
        );
        ordered = sorted(rows, by, rises);
        body.replaceChildren();
        extend();
    }

    const heads = columns.map(({ title, hint, style, value, head }) => {
        const label = head?.() ?? (value ? html("button", {}, title) : title);
        if (label instanceof HTMLButtonElement)
            label.addEventListener("click", () => {
                Object.assign(state, { order: state.order === title ? `-${title}` : title, shown: first });
                if (key) placeSet({ [key]: state.order });
                draw();
            });
        return html("th", { class: style, title: hint, scope: "col", "data-title": title }, label);
    });
    heads.find((head) => head.matches(".rest"))?.append(widen);
    widen.addEventListener("click", () => {
        state.keepsAll = !state.keepsAll;
        fit();
    });
    const grid = html("table", {}, html("thead", {}, html("tr", {}, heads)), body);
    const frame = html("div", { class: "grid" }, grid);
    const whole = html("div", { class: "table" }, frame, foot);
    draw();
    onWidth(whole, fit);
    tables.set(whole, { state, draw });
    return whole;
}

const tablesShown = () => [...document.querySelectorAll(".table")].flatMap((one) => tables.get(one) ?? []);

export function tablesState() {
    return tablesShown().map(({ state }) => ({ ...state }));
}

/** @param {TableState[]} states as tablesState gave them for the same view */
export function tablesRestore(states) {
    tablesShown().forEach(({ state, draw }, i) => {
        if (!states[i] || JSON.stringify(states[i]) === JSON.stringify(state)) return;
        Object.assign(state, states[i]);
        draw();
    });
}

/**
 * Moves the focus to the next row's first link, in any table.
 * @param {1 | -1} step
 */
export function tableStep(step) {
    const rows = [...document.querySelectorAll("tbody tr:has(a)")];
    const focused = rows.findIndex((row) => row.contains(document.activeElement));
    const current = rows.findIndex((row) => row.hasAttribute("aria-current"));
    rows[focused >= 0 ? focused + step : Math.max(current, 0)]?.querySelector("a")?.focus();
}
