// The call tree as the flame graph needs it: linked, weighed, and searched.
import { sum } from "../base/numbers.js";

/** @import {Path} from "../base/profile.js" */

/**
 * @typedef {object} Branch
 * @property {Path | null} path null at the root
 * @property {Branch | null} above
 * @property {Branch[]} below heaviest first
 * @property {number} ns its width
 * @property {boolean} matches the search
 * @property {boolean} leads to a match
 */

/**
 * @param {Path[]} paths
 * @param {boolean} withIdle
 * @returns {Branch[]} the root first, and each branch after the one above it
 */
export function treeBuild(paths, withIdle) {
    /** @type {Branch} */
    const root = { path: null, above: null, below: [], ns: 0, matches: false, leads: false };
    /** @type {Map<number | null, Branch>} */
    const branches = new Map([[null, root]]);
    for (const path of paths) {
        const above = branches.get(path.parent_node);
        if (path.unsplit || !above) continue;
        const branch = { ...root, path, above, below: [] };
        above.below.push(branch);
        branches.set(path.node, branch);
    }
    const all = [...branches.values()];
    /** @type {Map<Branch, number>} */
    const idle = new Map();
    for (const branch of all.toReversed()) {
        const { path, below } = branch;
        idle.set(branch, withIdle ? 0 : (path?.idle_ns ?? 0) + sum(below, (one) => idle.get(one) ?? 0));
        branch.ns = path
            ? Math.max(path.weight_ns - (idle.get(branch) ?? 0), 0)
            : sum(below, (one) => one.ns);
        below.sort((a, b) => b.ns - a.ns);
    }
    return all;
}

/**
 * Marks the matches, and returns the time in them, none of it twice.
 * @param {Branch[]} branches
 * @param {(path: Path) => boolean} isMatch
 */
export function treeSearch(branches, isMatch) {
    /** @type {Map<Branch, number>} */
    const matched = new Map();
    for (const branch of branches.toReversed()) {
        branch.matches = branch.path !== null && isMatch(branch.path);
        branch.leads = branch.matches || branch.below.some((one) => one.leads);
        matched.set(branch, branch.matches ? branch.ns : sum(branch.below, (one) => matched.get(one) ?? 0));
    }
    return matched.get(branches[0]) ?? 0;
}
