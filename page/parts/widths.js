// Shares a table's width among its columns. Numbers are never cut, and lesser columns give way before names are.
// How wide anything is depends on the reader's fonts, so it is measured.
import { sum } from "../base/numbers.js";

/**
 * @typedef {object} Need
 * @property {HTMLTableCellElement} head
 * @property {number} rank from 0 for a column that must stay, to 4 for the first to give way
 * @property {boolean} stretches it shares the room that the others leave
 * @property {number} whole the width at which nothing in it is cut
 * @property {number} least the same, but for the scopes of its names
 */

/** From this rank on, a column gives way even to the scopes of names. */
const LESSER_THAN_SCOPES = 2;
/** The width of a column of names when the reader has asked for every column. */
const CROWDED_PX = 240;

/**
 * @param {HTMLTableElement} table
 * @param {string} style see style/table.css
 */
function naturalWidths(table, style) {
    table.className = style;
    const widths = [...table.rows[0].cells].map((head) => Math.ceil(head.getBoundingClientRect().width));
    table.className = "";
    return widths;
}

/**
 * @param {HTMLTableElement} table
 * @returns {Need[]}
 */
function measure(table) {
    const heads = [...table.rows[0].cells];
    for (const head of heads) head.style.width = "";
    const whole = naturalWidths(table, "measuring");
    const least = table.querySelector(".scope") ? naturalWidths(table, "measuring unscoped") : whole;
    return heads.map((head, i) => ({
        head,
        // The column that the rows are sorted by explains their order.
        rank: head.hasAttribute("aria-sort") ? 0 : Number(/spare(\d)/.exec(head.className)?.[1] ?? 0),
        stretches: head.matches(".rest"),
        whole: whole[i],
        least: least[i],
    }));
}

/**
 * Takes each column that still fits, the most useful first. Of one rank, that is the histogram and then the leftmost.
 * @param {Need[]} needs
 * @param {number} room
 */
function chosen(needs, room) {
    const kept = needs.filter(({ rank }) => rank === 0);
    const order = (/** @type {Need} */ { rank, head }) => rank - (head.matches(".shape") ? 0.5 : 0);
    for (const need of needs.filter(({ rank }) => rank > 0).sort((a, b) => order(a) - order(b))) {
        const key = need.rank < LESSER_THAN_SCOPES ? "least" : "whole";
        if (sum(kept, (one) => one[key]) + need[key] <= room) kept.push(need);
    }
    return kept;
}

/**
 * The columns come as near to equal widths as their needs allow. Sentences get more of any room to spare, and
 * where there is too little, names get more.
 * @param {Need[]} needs of the columns that stretch
 * @param {number} room
 */
function shared(needs, room) {
    const isAmple = sum(needs, (need) => need.whole) <= room;
    const key = sum(needs, (need) => need.least) <= room ? "least" : null;
    /** @param {number} level */
    const widthsAt = (level) =>
        needs.map((need) =>
            isAmple
                ? Math.max(need.whole, level * (need.head.matches(".double") ? 2.5 : 1))
                : Math.max(
                      key ? need[key] : 0,
                      Math.min(need.whole, level * (need.head.matches(".lane") ? 0.5 : 1)),
                  ),
        );
    let level = 0;
    for (let step = room; step > 0.1; step /= 2)
        if (sum(widthsAt(level + step), Number) <= room) level += step;
    return widthsAt(level);
}

/**
 * @param {HTMLElement} frame the table's parent, whose width it has
 * @param {HTMLTableElement} table
 * @param {boolean} keepsAll even if the table must then scroll sideways
 * @returns {string[]} the titles of the columns that there is no room for
 */
export function widthsFit(frame, table, keepsAll) {
    // Were the table lower even for the moment of measuring, a page that is scrolled to its end would move.
    frame.style.height = `${frame.offsetHeight}px`;
    const needs = measure(table);
    const fitting = chosen(needs, frame.clientWidth);
    const kept = keepsAll ? needs : fitting;
    const stretching = kept.filter((need) => need.stretches);
    const left = frame.clientWidth - sum(kept, (need) => (need.stretches ? 0 : need.whole));
    const widths = shared(stretching, Math.max(left, keepsAll ? stretching.length * CROWDED_PX : 0));
    needs.forEach((need, i) => {
        const isHidden = !kept.includes(need);
        need.head.style.width = `${widths[stretching.indexOf(need)] ?? need.whole}px`;
        for (const { cells } of table.rows) if (cells[i].hidden !== isHidden) cells[i].hidden = isHidden;
    });
    frame.style.height = "";
    return needs.filter((need) => !fitting.includes(need)).map(({ head }) => head.dataset.title ?? "");
}
