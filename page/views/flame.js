// The call tree as a flame graph, callers on top. Width is time; colour is how long the tail is along that path.
import { fill, html, onWidth } from "../base/dom.js";
import { counted, duration, percent, sum } from "../base/numbers.js";
import { placeGet, placeSet } from "../base/place.js";
import { tipFacts, tipHide, tipHideOnLeaving, tipShow, tipShowAt } from "../base/tip.js";
import { empty, idleChoice, legend, searchBox, section } from "../parts/blocks.js";
import {
    CALLS,
    FUNCTION,
    MAX,
    P50,
    P99,
    PARENT,
    TAIL_OVER_MEDIAN,
    TOTAL,
    selfColumn,
    tailFactor,
} from "../parts/columns.js";
import {
    estimateMarks,
    markSign,
    marked,
    markedCalls,
    marksLegend,
    marksOf,
    matcher,
    nameLink,
    nameParts,
    signsLegend,
} from "../parts/names.js";
import { table } from "../parts/table.js";
import { treeBuild, treeSearch } from "../parts/tree.js";

/** @import {Path, Profile} from "../base/profile.js" */
/** @import {Branch} from "../parts/tree.js" */

const [LEAST_BOX_PX, LEAST_LABEL_PX, MOST_BOXES] = [2, 34, 8000];
/** The least p99/p50 of each colour. */
const HEATS = [0, TAIL_OVER_MEDIAN, 10, 100];

/** @param {Path} path */
function signsOf(path) {
    return [
        ...marksOf(path.func, path),
        ...(path.marks?.total ? estimateMarks(path) : []),
        ...(path.folded ? [["↻", "Holds deeper recursion too"]] : []),
        ...(path.adopted ? [["∥", "Handed over: drawn under its giver, and not under its worker"]] : []),
        ...(path.cut ? [["+", "Has callees that are not split by path"]] : []),
    ];
}

/**
 * @param {Branch} branch
 * @param {Branch} root
 */
function describe({ path, ns }, root) {
    if (!path) return [html("b", {}, "All threads"), tipFacts([["Total", duration(ns)]])];
    return [
        html("code", {}, path.func.name),
        tipFacts([
            ["Total", `${marked(path, "total", duration(ns))} · ${percent(ns / root.ns)}`],
            ["Idle, left out", ns < path.weight_ns ? duration(path.weight_ns - ns) : ""],
            [
                "Its calls lasted",
                duration(path.total_ns) === duration(path.weight_ns) ? "" : duration(path.total_ns),
            ],
            [
                "Self",
                marked(
                    path,
                    "self",
                    duration(ns < path.weight_ns ? Math.max(path.self_ns - path.idle_ns, 0) : path.self_ns),
                ),
            ],
            ["Calls", markedCalls(path)],
            ["p50", duration(path.p50_ns)],
            ["p99", duration(path.p99_ns)],
            ["Max", duration(path.max_ns)],
        ]),
        ...signsOf(path).map((sign) => html("p", {}, sign.join(" "))),
    ];
}

/**
 * @param {Branch} branch
 * @param {{left: number, width: number, row: number}} at
 */
function box({ path, matches, leads }, { left, width, row }) {
    const factor = path && tailFactor(path);
    const heat = factor === null ? "" : `heat${HEATS.findLastIndex((least) => factor >= least)}`;
    const label = path ? [...nameParts(path.func), ...signsOf(path).map(markSign)] : "all";
    return html(
        "div",
        {
            class: `box name ${heat} ${matches ? "match" : leads ? "leads" : ""} ${width < LEAST_LABEL_PX ? "bare" : ""}`,
            "--left": `${left}px`,
            "--width": `${width}px`,
            "--row": row,
        },
        width >= LEAST_LABEL_PX && label,
    );
}

/**
 * The zoomed branch and all that is above it span the width. The rest is laid out level by level.
 * @param {Branch} zoomed
 * @param {number} fullWidth
 */
function layOut(zoomed, fullWidth) {
    const chain = [];
    for (let branch = /** @type {Branch | null} */ (zoomed); branch; branch = branch.above)
        chain.push(branch);
    const placed = chain.reverse().map((branch, row) => ({ branch, left: 0, width: fullWidth, row }));
    for (let i = chain.length - 1; i < placed.length && placed.length < chain.length + MOST_BOXES; i++) {
        const { branch, width, row } = placed[i];
        // Folded recursion can make the callees add up to more than their caller.
        const scale =
            width /
            Math.max(
                branch.ns,
                sum(branch.below, (one) => one.ns),
                1,
            );
        let left = placed[i].left;
        for (const one of branch.below) {
            if (one.ns * scale < LEAST_BOX_PX) break;
            placed.push({ branch: one, left, width: one.ns * scale, row: row + 1 });
            left += one.ns * scale;
        }
    }
    return placed;
}

/**
 * @param {Branch} branch
 * @param {string} key
 */
function neighbour(branch, key) {
    const row = branch.above?.below ?? [];
    const [ArrowLeft, ArrowRight] = [row[row.indexOf(branch) - 1], row[row.indexOf(branch) + 1]];
    return { ArrowUp: branch.above, ArrowDown: branch.below[0], ArrowLeft, ArrowRight }[key];
}

class Flame {
    element = html("div", {
        class: "flame",
        tabindex: 0,
        role: "application",
        "aria-label": "Flame graph. The arrows move, Enter zooms in, Escape zooms out.",
    });
    status = html("p", { class: "zoomed" });
    signs = html("div", { class: "foot" });
    /** @type {Branch[]} */
    branches = [];
    /** @type {Map<Branch, HTMLElement>} */
    boxes = new Map();
    /** @type {WeakMap<Element, Branch>} */
    owners = new WeakMap();
    /** @type {Branch | undefined} where the keyboard is */
    cursor;

    constructor() {
        const { element } = this;
        /** @param {Event} event */
        const target = (event) => this.owners.get(/** @type {Element} */ (event.target));
        element.addEventListener("click", (event) => this.zoom(target(event)));
        element.addEventListener("pointermove", (event) => {
            const branch = target(event);
            if (branch) tipShow(event, describe(branch, this.branches[0]));
            else tipHide();
        });
        element.addEventListener("keydown", (event) => this.press(event));
        tipHideOnLeaving(element);
        onWidth(element, () => this.draw());
    }

    get zoomed() {
        return this.branches.find(({ path }) => String(path?.node) === placeGet("node")) ?? this.branches[0];
    }

    /** @param {Branch | undefined} branch */
    zoom(branch) {
        if (!branch || branch === this.zoomed) return;
        placeSet({ node: branch.path?.node }, "pushState");
        tipHide();
        this.draw();
    }

    /** @param {KeyboardEvent} event */
    press(event) {
        if (event.altKey || !/^(Arrow|Enter|Escape)/.test(event.key)) return;
        event.preventDefault();
        const from = this.cursor ?? this.zoomed;
        if (event.key === "Enter") this.zoom(from);
        if (event.key === "Escape") this.zoom(this.branches[0]);
        const to = neighbour(from, event.key) ?? from;
        // What is too narrow to draw, or beside the zoomed branch, can still be reached.
        if (!this.boxes.has(to)) this.zoom(to);
        this.boxes.get(from)?.classList.remove("cursor");
        const next = this.boxes.get((this.cursor = to));
        if (!next) return;
        next.classList.add("cursor");
        next.scrollIntoView({ block: "nearest" });
        tipShowAt(next, describe(to, this.branches[0]));
    }

    draw() {
        const { zoomed, element } = this;
        const placed = layOut(zoomed, element.clientWidth);
        this.cursor = zoomed;
        this.boxes = new Map(placed.map((at) => [at.branch, box(at.branch, at)]));
        for (const [branch, one] of this.boxes) this.owners.set(one, branch);
        for (let { above } = zoomed; above; above = above.above)
            this.boxes.get(above)?.classList.add("above");
        element.style.setProperty("--rows", String(placed[placed.length - 1].row + 1));
        fill(element, [...this.boxes.values()]);
        const labelled = placed.flatMap(({ branch, width }) =>
            branch.path && width >= LEAST_LABEL_PX ? branch.path : [],
        );
        fill(this.signs, signsLegend(labelled.flatMap(signsOf)));
        const { path, ns } = zoomed;
        const calls =
            !path || (path.marks?.calls && !path.calls)
                ? ""
                : ` in ${markedCalls(path)} ${path.calls === 1 ? "call" : "calls"}`;
        fill(
            this.status,
            path
                ? [
                      nameLink(path.func, path, path.parent),
                      `${marked(path, "total", duration(ns))}${calls} along this path`,
                  ]
                : [`${duration(ns)} over all threads. Click a call to zoom in.`],
        );
    }
}

/** @param {Profile} profile */
function unsplit({ paths, run }) {
    const rows = paths.filter((path) => path.unsplit);
    const columns = [FUNCTION, PARENT, selfColumn(run), TOTAL, CALLS, P50, P99, MAX];
    const hint = "These calls came past the tree's cap. Their time is inside the boxes marked +.";
    return (
        rows.length > 0 &&
        section(
            "Not split by path",
            hint,
            table(columns, rows, { sort: "Self", first: 10, legend: marksLegend }),
        )
    );
}

/** @param {Profile} profile */
export function flameView(profile) {
    if (!profile.paths.length) return [empty("No calls to show.")];
    const flame = new Flame();
    const tally = html("span", { class: "faint", role: "status" });
    let search = "";

    function find() {
        if (!flame.branches.length) return;
        const matches = matcher(search);
        // A function's page links to that function alone, whatever else has its name in it.
        const linked = profile.functions.filter(
            ({ id, name }) => name === search && `${id}` === placeGet("id"),
        );
        const found = new Set(
            linked.length || !search ? linked : profile.functions.filter((func) => matches(func.name)),
        );
        const ns = treeSearch(flame.branches, (path) => found.has(path.func));
        const paths = flame.branches.filter((branch) => branch.matches).length;
        tally.textContent =
            search &&
            `${counted(paths, "path")}: ${duration(ns)}, ${percent(ns / (flame.branches[0].ns || 1))} of all`;
        flame.element.classList.toggle("searching", search !== "");
        flame.draw();
    }
    const input = searchBox("Search names", (value) => {
        search = value;
        find();
    });
    const idle = idleChoice(
        profile.paths.some((path) => path.idle_ns),
        (withIdle) => {
            flame.branches = treeBuild(profile.paths, withIdle);
            find();
        },
    );
    const heats = legend([
        ["heat0", `p99 under ${HEATS[1]}× p50`],
        ...HEATS.slice(1).map(
            (least, i) => /** @type {[string, string]} */ ([`heat${i + 1}`, `from ${least}×`]),
        ),
        ["unheated", "too few calls"],
    ]);
    return [
        html("div", { class: "tools" }, input, idle, tally),
        html("div", { class: "between" }, flame.status, html("div", { class: "foot" }, heats)),
        flame.element,
        flame.signs,
        unsplit(profile),
    ];
}
