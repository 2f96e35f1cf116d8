// Where the reader is in a view, beyond what its URL says. The same URL draws the same elements, so they are
// known by their order.
import { part } from "../base/dom.js";
import { tablesRestore, tablesState } from "./table.js";

/** @import {TableState} from "./table.js" */

/**
 * @typedef {object} Bookmark
 * @property {TableState[]} tables
 * @property {boolean[]} unfolded
 * @property {number} link the one with the focus, or -1
 * @property {number} top how far the view is scrolled
 */

const links = () => [...part("main").querySelectorAll("a")];
const folds = () => [...part("main").querySelectorAll("details")];

/** @returns {Bookmark} */
export function bookmarkTake() {
    return {
        tables: tablesState(),
        unfolded: folds().map((fold) => fold.open),
        link: links().findIndex((link) => link === document.activeElement),
        top: scrollY,
    };
}

/** @param {Bookmark | null} bookmark of the view that was just drawn; with none, its top */
export function bookmarkOpen(bookmark) {
    if (!bookmark) {
        scrollTo(0, 0);
        return;
    }
    tablesRestore(bookmark.tables);
    folds().forEach((fold, i) => (fold.open = bookmark.unfolded[i]));
    // The tables and charts are complete only after the tasks that they have queued.
    queueMicrotask(() => {
        links()[bookmark.link]?.focus({ preventScroll: true });
        scrollTo(0, bookmark.top);
    });
}
