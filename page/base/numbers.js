// Numbers for people, as the text report writes them. What is not known is blank.

/** @typedef {[name: string, size: number][]} Units */

/** @type {Units} */
const TIMES = [
    [" ns", 1],
    [" µs", 1e3],
    [" ms", 1e6],
    [" s", 1e9],
    [" min", 6e10],
    [" h", 3.6e12],
];
/** @type {Units} */
const COUNTS = [
    ["", 1],
    ["M", 1e6],
    ["G", 1e9],
    ["T", 1e12],
];
/** @type {Units} */
const FACTORS = [COUNTS[0], ["k", 1e3], ...COUNTS.slice(1)];

/**
 * @param {number} value
 * @param {Units} units
 */
function inThreeDigits(value, units) {
    const [name, size] = units.find((unit) => value / unit[1] < 999.5) ?? units[units.length - 1];
    const scaled = value / size;
    return scaled.toFixed(size === 1 || scaled >= 99.95 ? 0 : scaled >= 9.995 ? 1 : 2) + name;
}

/** @param {number | null} ns */
export function duration(ns) {
    return ns === null ? "" : inThreeDigits(Math.round(ns), TIMES);
}

/** @param {number} ns of a tick on an axis, which needs no trailing zeros */
export function roundDuration(ns) {
    return ns ? duration(ns).replace(/\.0+ |(\.\d)0 /, "$1 ") : "0";
}

/** @param {number | null} value */
export function count(value) {
    if (value === null) return "";
    return value < 1e6 ? Math.round(value).toLocaleString("en-US") : inThreeDigits(value, COUNTS);
}

/** @param {number} value an estimate, which has three digits however small it is */
export function roughCount(value) {
    return inThreeDigits(value, FACTORS);
}

/**
 * @param {number} value
 * @param {string} noun
 */
export function counted(value, noun) {
    return `${count(value)} ${noun}${value === 1 ? "" : noun.endsWith("s") ? "es" : "s"}`;
}

/** @param {number | null} value of a counter */
export function real(value) {
    if (value === null) return "";
    const size = Math.abs(value);
    if (size >= 1e15 || (size > 0 && size < 1e-4)) return value.toExponential(3).replace(/\.?0*e/, "e");
    return value.toLocaleString(
        "en-US",
        size >= 999.95 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 4 },
    );
}

/** @param {number} fraction */
export function percent(fraction) {
    const value = Math.min(Math.max(fraction, 0), 1) * 100;
    return `${value.toFixed(value >= 99.95 ? 0 : 1)}%`;
}

/** @param {number | null} factor of percentiles, so it has no more than three digits */
export function times(factor) {
    return factor === null ? "" : `${factor < 9.95 ? factor.toFixed(1) : inThreeDigits(factor, FACTORS)}×`;
}

/**
 * @param {number | null} value
 * @param {number | null} unit
 */
export function ratio(value, unit) {
    return value !== null && unit ? value / unit : null;
}

/**
 * Unlike Math.max, for a list of any length.
 * @template T
 * @param {T[]} items
 * @param {(item: T) => number | null} value
 */
export function most(items, value) {
    return items.reduce((best, item) => Math.max(best, value(item) ?? 0), 0);
}

/**
 * @template T
 * @param {T[]} items
 * @param {(item: T) => number} value
 */
export function sum(items, value) {
    return items.reduce((all, item) => all + value(item), 0);
}
