// What the browser keeps for the page beyond a reload. It may refuse to, and a value then lasts until one.

/** @typedef {"localStorage" | "sessionStorage"} Store the second is for this tab alone */

/** @type {Map<string, unknown>} */
const values = new Map();

/**
 * @param {Store} store
 * @param {string} key
 * @returns {unknown}
 */
export function keptGet(store, key) {
    try {
        return values.get(key) ?? JSON.parse(window[store].getItem(`cygprof ${key}`) ?? "null");
    } catch {
        return null;
    }
}

/**
 * @param {Store} store
 * @param {string} key
 * @param {unknown} value
 */
export function keptSet(store, key, value) {
    values.set(key, value);
    try {
        window[store].setItem(`cygprof ${key}`, JSON.stringify(value));
    } catch {
        // The map has it.
    }
}
