// The selection lives in the URL's fragment, so a link, a reload and the Back button all restore it. Each
// step in the history also has a bookmark, which is taken as the reader leaves it.
import { keptGet, keptSet } from "./kept.js";

/** @typedef {Record<string, string | number | null | undefined>} Changes an empty value removes its key */

/** The name of the step in the history that is shown. It is also that step's `history.state`. */
let step = "";
let leave = () => {};

const newStep = () => `step ${Date.now()} ${Math.random()}`;

/** @param {string} key */
export function placeGet(key) {
    return new URLSearchParams(location.hash.slice(1)).get(key);
}

/**
 * @param {Changes} changes
 * @param {string} fragment
 */
function changed(changes, fragment) {
    const place = new URLSearchParams(fragment);
    for (const [key, value] of Object.entries(changes)) {
        if (value === null || value === undefined || value === "") place.delete(key);
        else place.set(key, String(value));
    }
    return `#${place}`;
}

/** @param {Changes} place for an href */
export function placeLink(place) {
    return changed(place, "");
}

/**
 * Records what a view has already shown.
 * @param {Changes} changes
 * @param {"replaceState" | "pushState"} how the second makes a step for the Back button
 */
export function placeSet(changes, how = "replaceState") {
    if (how === "pushState") {
        leave();
        step = newStep();
    }
    history[how](step, "", changed(changes, location.hash.slice(1)));
}

/**
 * @template Bookmark
 * @param {(bookmark: Bookmark | null) => void} show is called now, and after each link or step in the history
 * @param {() => Bookmark} takeBookmark
 */
export function placeWatch(show, takeBookmark) {
    const arrive = () => {
        step = typeof history.state === "string" ? history.state : newStep();
        history.replaceState(step, "");
        show(/** @type {Bookmark | null} */ (keptGet("sessionStorage", step)));
    };
    leave = () => keptSet("sessionStorage", step, takeBookmark());
    // The browser would scroll before the rows that it needs are there.
    history.scrollRestoration = "manual";
    addEventListener("pagehide", leave);
    addEventListener("popstate", () => {
        leave();
        arrive();
    });
    arrive();
}
