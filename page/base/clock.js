// Times of day. They are always UTC, so that a page reads the same wherever it is opened.

/** @param {number} ms since 1970, as "2026-01-02" */
export function dateOf(ms) {
    return new Date(ms).toISOString().slice(0, 10);
}

/** @param {number} ms since 1970, as "03:04:05.250" */
export function clockOf(ms) {
    return new Date(ms).toISOString().slice(11, 23);
}

/** @param {number} us since 1970, as "2026-01-02 03:04:05.250000 UTC" */
export function momentOf(us) {
    const ms = Math.floor(us / 1000);
    return `${dateOf(ms)} ${clockOf(ms)}${String(us % 1000).padStart(3, "0")} UTC`;
}

/**
 * @param {number} start_ms since 1970
 * @param {number} length_ms
 */
export function periodOf(start_ms, length_ms) {
    const [from, to] = [dateOf(start_ms), dateOf(start_ms + length_ms)];
    return `${from} ${clockOf(start_ms)} to ${to === from ? "" : `${to} `}${clockOf(start_ms + length_ms)} UTC`;
}
