// A table that sorts by any column, and draws its rows a batch at a time.
import { fill, html, onWidth } from "../base/dom.js";
import { count, most } from "../base/numbers.js";
import { placeGet, placeSet } from "../base/place.js";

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

const BATCH = 100;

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
 * Widens each column of numbers to its longest, since a number must never be cut. How wide that is depends on
 * the reader's fonts, so it is measured.
 * @param {HTMLTableCellElement[]} heads
 * @param {HTMLTableSectionElement} body
 */
function fitNumbers(heads, body) {
    for (const head of heads) head.style.width = "";
    const range = new Range();
    const widths = heads.map((head, i) => {
        if (head.matches(".text, .shape") || !head.offsetWidth) return "";
        const { paddingLeft, paddingRight } = getComputedStyle(head);
        const longest = most([...body.rows], (row) => {
            range.selectNodeContents(row.cells[i]);
            return range.getBoundingClientRect().width;
        });
        const needed = Math.ceil(longest + parseFloat(paddingLeft) + parseFloat(paddingRight));
        return needed > head.offsetWidth ? `${needed}px` : "";
    });
    heads.forEach((head, i) => (head.style.width = widths[i]));
}

/**
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {Row[]} rows
 * @param {Options<Row>} options
 */
export function table(columns, rows, { sort = "", key, first = BATCH, legend, isCurrent } = {}) {
    const [body, foot] = [html("tbody"), html("div", { class: "foot" })];
    // A minus in front turns the column's usual order round.
    let order = (key && placeGet(key)) || sort;
    let [ordered, shown] = [rows, 0];

    /** @param {number} upTo */
    function extend(upTo) {
        for (const row of ordered.slice(shown, upTo)) {
            const cells = columns.map((column) => html("td", { class: column.style }, column.cell(row)));
            body.append(html("tr", { "aria-current": isCurrent?.(row) }, cells));
        }
        shown = Math.min(upTo, rows.length);
        const more = html("button", {}, `Show more: ${count(shown)} of ${count(rows.length)}`);
        more.addEventListener("click", () => {
            const next = shown;
            extend(shown + BATCH);
            body.rows[next].querySelector("a")?.focus();
        });
        fill(foot, [shown < rows.length && more, ...(legend?.(ordered.slice(0, shown)) ?? [])]);
        // By then a new table is in the document, and nothing has been painted.
        queueMicrotask(() => fitNumbers(heads, body));
    }

    function draw() {
        const by = columns.find(({ title }) => title === order.replace(/^-/, ""));
        const rises = Boolean(by?.style.includes("text")) !== order.startsWith("-");
        heads.forEach(
            (head, i) => (head.ariaSort = columns[i] !== by ? null : rises ? "ascending" : "descending"),
        );
        [ordered, shown] = [sorted(rows, by, rises), 0];
        body.replaceChildren();
        extend(first);
    }

    const heads = columns.map(({ title, hint, style, value, head }) => {
        const label = head?.() ?? (value ? html("button", {}, title) : title);
        if (label instanceof HTMLButtonElement)
            label.addEventListener("click", () => {
                order = order === title ? `-${title}` : title;
                if (key) placeSet({ [key]: order });
                draw();
            });
        return html("th", { class: style, title: hint, scope: "col" }, label);
    });
    draw();
    const whole = html(
        "div",
        { class: "table" },
        html("table", {}, html("thead", {}, html("tr", {}, heads)), body),
        foot,
    );
    onWidth(whole, () => fitNumbers(heads, body));
    return whole;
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
