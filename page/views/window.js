// A function's heat map, and the slow calls of one of its windows.
import { periodOf } from "../base/clock.js";
import { html } from "../base/dom.js";
import { count, duration, percent, roundDuration } from "../base/numbers.js";
import { placeGet, placeLink } from "../base/place.js";
import { empty, legend, missing, notice, section, stepper, tiles } from "../parts/blocks.js";
import { heatChart } from "../parts/heat.js";
import { nameLink } from "../parts/names.js";
import { slowCallsOf, slowTable } from "./slow.js";

/** @import {Profile, SlowCall, TimeWindow, Timeline} from "../base/profile.js" */

/**
 * @param {Timeline} timeline
 * @param {TimeWindow} one
 */
function windowLink({ func }, { start_ms }) {
    return placeLink({ view: "window", id: func.id, at: new Date(start_ms).toISOString() });
}

/**
 * A window counts the calls that ended in it. A stall that began in it is of interest too.
 * @param {SlowCall[]} calls
 * @param {number} start_ms
 * @param {number} length_ms
 */
function during(calls, start_ms, length_ms) {
    return calls.filter(
        ({ time_us, end_us }) => time_us < (start_ms + length_ms) * 1000 && end_us >= start_ms * 1000,
    );
}

/**
 * @param {Profile} profile
 * @param {Timeline} timeline
 * @param {TimeWindow} [chosen]
 */
export function heatSection(profile, timeline, chosen) {
    const { func, windows, window_ms } = timeline;
    const calls = slowCallsOf(profile, func);
    const whole_ms = windows[windows.length - 1].start_ms + window_ms - windows[0].start_ms;
    const hint = html(
        "span",
        { class: "beside" },
        nameLink(func, timeline),
        `${periodOf(windows[0].start_ms, whole_ms)}, in windows of ${roundDuration(window_ms * 1e6)}, under all callers.`,
    );
    const keys = legend([
        ["shades", "few calls to many"],
        ["stroke p50", "p50"],
        ["stroke p99", "p99"],
        ["triangle worst", "has slow calls"],
    ]);
    return section(
        "Over time",
        hint,
        timeline.partial &&
            notice(
                `Partial: these are ${percent(timeline.known_share)} of its calls. The rest were not followed.`,
            ),
        heatChart(timeline, {
            chosen,
            keptIn: (one) => during(calls, one.start_ms, window_ms).length,
            open: (one) => (location.hash = windowLink(timeline, one)),
        }),
        html(
            "div",
            { class: "foot" },
            keys,
            html("span", {}, "A click opens a window's slow calls. Its durations are within about 6%."),
        ),
    );
}

/** @param {Profile} profile */
export function windowView(profile) {
    const timeline = profile.timelines.find(({ func }) => String(func.id) === placeGet("id"));
    if (!timeline) return missing("timeline of that function", "summary");
    const { func, windows, window_ms } = timeline;
    // Any time within a window finds it, so one from a log can be pasted in.
    const at_ms = Date.parse(placeGet("at") ?? "");
    const chosen = windows.find(({ start_ms }) => start_ms <= at_ms && at_ms < start_ms + window_ms);
    if (!chosen) return [notice("This function has no window at that time."), heatSection(profile, timeline)];

    const all = during(profile.slow_calls, chosen.start_ms, window_ms);
    const own = during(slowCallsOf(profile, func), chosen.start_ms, window_ms);
    const others = all.filter((call) => call.kind === "incident" && call.notable && !own.includes(call));
    const [previous, next] = [-1, 1]
        .map((step) => windows[windows.indexOf(chosen) + step])
        .map((one) => one && windowLink(timeline, one));
    return [
        html(
            "div",
            { class: "title" },
            html("h1", {}, periodOf(chosen.start_ms, window_ms)),
            stepper(previous, next),
        ),
        tiles(
            [
                [timeline.partial ? "Calls followed" : "Calls", count(chosen.calls)],
                ["p50", duration(chosen.p50_ns)],
                ["p99", duration(chosen.p99_ns)],
                ["Max", duration(chosen.max_ns)],
            ],
            "The calls of",
            nameLink(func),
            "that ended in this window, under all callers",
        ),
        heatSection(profile, timeline, chosen),
        section(
            "Slow calls",
            "Those that ran in this window.",
            own.length
                ? slowTable(own, { first: 20 })
                : empty(
                      "None was kept in this window. Only a function's slowest few calls of the whole run are.",
                  ),
        ),
        others.length > 0 &&
            section("Elsewhere at that time", "Other functions' stalls.", slowTable(others, { first: 5 })),
    ];
}
