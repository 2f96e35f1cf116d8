// The call tree as a flame graph, callers on top. Width is time; colour is how long the tail is along that path.
import { fill, html, onWidth } from "../base/dom.js";
import { count, counted, duration, percent } from "../base/numbers.js";
import { placeGet, placeSet } from "../base/place.js";
import { searchMatcher } from "../base/search.js";
import { tipHide, tipHideOnLeaving, tipShow, tipShowAt } from "../base/tip.js";
import { empty, idleChoice, legend, missing, searchBox, section } from "../parts/blocks.js";
import { HEATS, LEAST_LABEL_PX, box, describe, layOut, signsOf, zoomThatShows } from "../parts/boxes.js";
import { CALLS, FUNCTION, MAX, P50, P99, PARENT, TOTAL, selfColumn } from "../parts/columns.js";
import { marked, markedCalls, marksLegend, nameLink, signsLegend } from "../parts/names.js";
import { table } from "../parts/table.js";
import { treeBuild, treeSearch } from "../parts/tree.js";

/** @import {Profile} from "../base/profile.js" */
/** @import {Branch} from "../parts/tree.js" */

/** The URL's `node` for the whole graph, where it would otherwise be zoomed to a match. */
const ROOT = "all";

/** @param {Branch} branch */
function pathWords({ path, ns }) {
    if (!path) return [`${duration(ns)} over all threads. Click a call to zoom in.`];
    const calls =
        path.marks?.calls && !path.calls
            ? ""
            : ` in ${markedCalls(path)} ${path.calls === 1 ? "call" : "calls"}`;
    return [
        nameLink(path.func, path, path.parent),
        `${marked(path, "total", duration(ns))}${calls} along this path`,
    ];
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
    /** @type {Branch[]} the search's, widest first */
    matches = [];
    tour = html("span", { class: "tour", role: "status" });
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

    /** The match that the reader has stepped to. The URL counts them from 1. */
    get match() {
        return this.matches.find((_, i) => String(i + 1) === placeGet("match"));
    }

    /** The branch that the reader has zoomed to. */
    get asked() {
        return this.branches.find(({ path }) => String(path?.node ?? ROOT) === placeGet("node"));
    }

    get zoomed() {
        const { match } = this;
        return this.asked ?? (match ? zoomThatShows(match, this.element.clientWidth) : this.branches[0]);
    }

    /** @param {Branch | undefined} branch */
    zoom(branch) {
        if (!branch || branch === this.zoomed) return;
        placeSet({ node: branch.path?.node ?? (this.match && ROOT) }, "pushState");
        tipHide();
        this.draw();
    }

    /**
     * Goes round the matches. All the steps together are one for the Back button.
     * @param {1 | -1} by
     */
    step(by) {
        const { match, matches } = this;
        if (!matches.length) return;
        const from = match ? matches.indexOf(match) : by > 0 ? -1 : 0;
        const rank = ((from + by + matches.length) % matches.length) + 1;
        placeSet({ match: rank, node: null }, match && !this.asked ? "replaceState" : "pushState");
        tipHide();
        this.draw();
        this.reveal();
    }

    reveal() {
        this.element.querySelector(".current")?.scrollIntoView({ block: "nearest" });
    }

    /** @param {KeyboardEvent} event */
    press(event) {
        if (event.altKey || !/^(Arrow|Enter|Escape)/.test(event.key)) return;
        event.preventDefault();
        const from = this.cursor ?? this.zoomed;
        if (event.key === "Enter") this.zoom(from);
        if (event.key === "Escape") this.zoom(this.branches[0]);
        const to = neighbour(from, event.key) ?? (this.boxes.has(from) ? from : this.zoomed);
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
        const { zoomed, element, match, matches } = this;
        const placed = layOut(zoomed, element.clientWidth);
        this.cursor = this.asked ?? match ?? zoomed;
        this.boxes = new Map(placed.map((at) => [at.branch, box(at.branch, at)]));
        for (const [branch, one] of this.boxes) this.owners.set(one, branch);
        for (let { above } = zoomed; above; above = above.above)
            this.boxes.get(above)?.classList.add("above");
        if (match) this.boxes.get(match)?.classList.add("current");
        element.style.setProperty("--rows", String(placed[placed.length - 1].row + 1));
        fill(element, [...this.boxes.values()]);
        const labelled = placed.flatMap(({ branch, width }) =>
            branch.path && width >= LEAST_LABEL_PX ? branch.path : [],
        );
        fill(this.signs, signsLegend(labelled.flatMap(signsOf)));
        fill(this.status, pathWords(zoomed));
        const rank = match && `${count(matches.indexOf(match) + 1)} of ${count(matches.length)}`;
        fill(this.tour, match ? [html("b", {}, rank), ...pathWords(match)] : []);
    }
}

/**
 * @param {Flame} flame
 * @param {1 | -1} by
 */
function stepButton(flame, by) {
    const [key, label] = by > 0 ? ["n", "Next match ›"] : ["p", "‹ Previous"];
    const button = html("button", { "aria-keyshortcuts": key }, label);
    button.addEventListener("click", () => flame.step(by));
    return button;
}

/**
 * @param {Profile} profile
 * @param {string} search
 */
function functionsFound({ functions }, search) {
    // A function's page links to that function alone, whatever else has its name in it.
    const linked = functions.filter(({ id, name }) => name === search && `${id}` === placeGet("id"));
    const matches = searchMatcher(search);
    return linked.length ? new Set(linked) : matches && new Set(functions.filter((func) => matches([func])));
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
    const steps = html("span", { class: "stepper" }, stepButton(flame, -1), stepButton(flame, 1));
    let search = "";

    function find() {
        const { branches } = flame;
        const found = functionsFound(profile, search);
        const ns = treeSearch(branches, (path) => found?.has(path.func) ?? false);
        flame.matches = branches.filter((branch) => branch.matches).sort((a, b) => b.ns - a.ns);
        tally.textContent =
            found &&
            `${counted(flame.matches.length, "path")}: ${duration(ns)}, ${percent(ns / (branches[0].ns || 1))} of all`;
        steps.hidden = !flame.matches.length;
        flame.element.classList.toggle("searching", found !== null);
        flame.draw();
    }
    const input = searchBox("Search names", (value) => {
        search = value;
        if (!flame.branches.length) return;
        // The rank was among the last search's matches.
        if (flame.match) placeSet({ match: null });
        find();
    });
    input.addEventListener("keydown", (event) => {
        if (event.key === "Enter") flame.step(event.shiftKey ? -1 : 1);
    });
    const idle = idleChoice(
        profile.paths.some((path) => path.idle_ns),
        (withIdle) => {
            flame.branches = treeBuild(profile.paths, withIdle);
            find();
        },
    );
    if (placeGet("node") !== null && !flame.asked) return missing("such call path", "flame");
    if (placeGet("match") !== null && !flame.match) return missing("such match in its flame graph", "flame");
    queueMicrotask(() => flame.reveal());
    const heats = legend([
        ["heat0", `p99 under ${HEATS[1]}× p50`],
        ...HEATS.slice(1).map(
            (least, i) => /** @type {[string, string]} */ ([`heat${i + 1}`, `from ${least}×`]),
        ),
        ["unheated", "too few calls"],
    ]);
    return [
        html("div", { class: "tools" }, input, idle, tally, steps, flame.tour),
        html("div", { class: "between" }, flame.status, html("div", { class: "foot" }, heats)),
        flame.element,
        flame.signs,
        unsplit(profile),
    ];
}
