// The page's frame: the heading, the tabs, the keys, and which view the URL asks for.
import { fill, html, part } from "./base/dom.js";
import { count, duration } from "./base/numbers.js";
import { placeGet, placeLink, placeWatch } from "./base/place.js";
import { profileLoad } from "./base/profile.js";
import { themeRestore, themeSwitch } from "./base/theme.js";
import { tipHide } from "./base/tip.js";
import { missing, notice } from "./parts/blocks.js";
import { bookmarkOpen, bookmarkTake } from "./parts/bookmark.js";
import { tableStep } from "./parts/table.js";
import { flameView } from "./views/flame.js";
import { framesView } from "./views/frames.js";
import { functionView } from "./views/function.js";
import { rowsView } from "./views/rows.js";
import { slowView } from "./views/slow.js";
import { summaryView } from "./views/summary.js";
import { commandOf, threadsView } from "./views/threads.js";
import { windowView } from "./views/window.js";

/** @import {Child} from "./base/dom.js" */
/** @import {Profile} from "./base/profile.js" */
/** @import {Bookmark} from "./parts/bookmark.js" */

/** @type {{name: string, tab?: string, draw: (profile: Profile) => Child[]}[]} the default first */
const VIEWS = [
    { name: "summary", tab: "Summary", draw: summaryView },
    { name: "functions", tab: "Functions", draw: rowsView },
    { name: "flame", tab: "Flame graph", draw: flameView },
    { name: "slow", tab: "Slow calls", draw: slowView },
    { name: "threads", tab: "Threads", draw: threadsView },
    { name: "frames", tab: "Frames", draw: framesView },
    { name: "function", draw: functionView },
    { name: "window", draw: windowView },
];

/** @param {Profile} profile */
function drawHeader({ run, frame_sets, gpu_zones, left_out }) {
    const command = run.processes.length ? commandOf(run.processes[0]) : "no process";
    const states = [...new Set(run.processes.map(({ state }) => state.replace("-", " ")))];
    const more = run.processes.length + (left_out.processes ?? 0) - 1;
    const others = more > 0 ? [`and ${count(more)} more`] : [];
    const theme = html("button", { class: "theme", "aria-label": "Light or dark", title: "Light or dark" });
    theme.addEventListener("click", themeSwitch);
    const hasFrames = frame_sets.length + gpu_zones.length > 0;
    const tabs = VIEWS.filter(({ name, tab }) => tab && (name !== "frames" || hasFrames)).map(
        ({ name, tab }) =>
            html(
                "a",
                { href: placeLink({ view: name }), "data-view": name },
                tab,
                name === "summary" &&
                    run.warnings.length > 0 &&
                    html("b", { title: "Warnings" }, count(run.warnings.length)),
            ),
    );
    document.title = `${command} · cygprof`;
    fill(part("header"), [
        html(
            "div",
            { class: "run" },
            html("b", { class: "brand", title: `cygprof ${run.version}` }, "cygprof"),
            html("code", { title: command }, command),
            html("span", { class: "faint" }, [...others, ...states, duration(run.wall_ns)].join(", ")),
        ),
        html("nav", {}, tabs),
        theme,
    ]);
}

/**
 * What every view must be read with.
 * @param {Profile} profile
 */
function caveats({ run, left_out }) {
    const filters = Object.entries(run.filters).map(([option, globs]) =>
        html("code", {}, `--${option} ${globs}`),
    );
    const lost = Object.entries(left_out).map(
        ([list, rows]) => `${count(rows)} ${list.replace("gpu_", "GPU ").replace("_", " ")}`,
    );
    return [
        filters.length > 0 && html("p", { class: "filters" }, "Filtered with", filters),
        lost.length > 0 &&
            notice(
                `To stay small and quick, this page leaves out the rows with the least time: ${lost.join(", ")}. `,
                "The figures of the rest are whole. --under or --function narrows a profile.",
            ),
    ];
}

/**
 * @param {Profile} profile
 * @param {Bookmark | null} bookmark
 */
function show(profile, bookmark) {
    const asked = placeGet("view") ?? VIEWS[0].name;
    const view = VIEWS.find(({ name }) => name === asked) ?? {
        name: "none",
        draw: () => missing("such view", "summary"),
    };
    for (const tab of part("nav").querySelectorAll("a"))
        tab.ariaCurrent = tab.dataset.view === view.name ? "page" : null;
    tipHide();
    const main = fill(part("main"), [...caveats(profile), ...view.draw(profile)]);
    main.dataset.view = view.name;
    main.focus({ preventScroll: true });
    bookmarkOpen(bookmark);
}

/** @param {KeyboardEvent} event */
function press(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented) return;
    const { key } = event;
    const target = /** @type {HTMLElement} */ (event.target);
    const isTyping = target instanceof HTMLInputElement;
    const tab = part("nav").querySelectorAll("a")[Number(key) - 1];
    if (isTyping && (key === "Enter" || key === "ArrowDown")) {
        if (part(".flame")) part(".flame").focus();
        else tableStep(1);
    } else if (isTyping) return;
    else if (key === "j" || (key === "ArrowDown" && target.closest("tbody"))) tableStep(1);
    else if (key === "k" || (key === "ArrowUp" && target.closest("tbody"))) tableStep(-1);
    else if (key === "n" || key === "p") part(`[aria-keyshortcuts=${key}]`)?.click();
    else if (key === "t") themeSwitch();
    else if (key === "/") {
        if (!part("input")) location.hash = placeLink({ view: "functions" });
        part("input")?.focus();
    } else if (tab) tab.click();
    else return;
    event.preventDefault();
}

themeRestore();
profileLoad().then(
    (profile) => {
        drawHeader(profile);
        placeWatch((bookmark) => show(profile, bookmark), bookmarkTake);
        addEventListener("keydown", press);
    },
    (error) =>
        fill(part("main"), [
            notice(`This file is cut short or damaged, or the browser is too old. ${error}`),
        ]),
);
