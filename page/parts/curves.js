// Distributions on one log axis: above, where each curve's calls lie; below, how many are slower than that.
import { scaleLog, scaleSqrt } from "d3-scale";
import { area, curveMonotoneX, line } from "d3-shape";
import { fill, html, onWidth, svg } from "../base/dom.js";
import { count, duration, most, roughCount, roundDuration, sum } from "../base/numbers.js";
import { BINS_PER_OCTAVE, binsOf } from "../base/profile.js";
import { tipFacts, tipHideOnLeaving, tipShow } from "../base/tip.js";

/** @import {Bin, Distribution} from "../base/profile.js" */
/** @import {ScaleLogarithmic} from "d3-scale" */

/**
 * @typedef {{label: string, style: string, figures: Distribution}} Series
 * @typedef {Series & {bins: Bin[], calls: number}} Curve
 * @typedef {ScaleLogarithmic<number, number>} Axis
 * @typedef {{ns: number, href: string, label: string}} Pin a single call, which the chart links to
 */

// Where the parts lie, in pixels. style/charts.css has the height too.
const [LEFT, RIGHT, HEIGHT] = [62, 14, 400];
const DENSITY = { top: 44, bottom: 170 };
const TAIL = { top: 200, bottom: 366 };
const LEAST_STEP_PX = 9;
const LETTER_PX = 6.6;

/** @param {number} index */
const binEdge = (index) => 2 ** (index / BINS_PER_OCTAVE);

/**
 * Each percentile that is known, with the share of calls beyond it.
 * @param {Distribution} figures
 */
function percentilesOf({ p50_ns, p90_ns, p99_ns, p999_ns }) {
    const all = [
        { name: "p50", ns: p50_ns, beyond: 0.5 },
        { name: "p90", ns: p90_ns, beyond: 0.1 },
        { name: "p99", ns: p99_ns, beyond: 0.01 },
        { name: "p99.9", ns: p999_ns, beyond: 0.001 },
    ];
    return all.flatMap(({ ns, ...rest }) => (ns === null ? [] : [{ ns, ...rest }]));
}

/** @param {Axis} x */
function timeAxis(x) {
    const [low, high] = x.domain();
    const decade = x(high) - x(high / 10);
    const digits = decade > 700 ? [1, 2, 3, 4, 5, 6, 7, 8, 9] : decade > 190 ? [1, 2, 5] : [1];
    const ticks = [];
    for (let power = 0; 10 ** power < high; power += Math.ceil(46 / decade))
        ticks.push(...digits.map((digit) => digit * 10 ** power).filter((ns) => ns >= low && ns <= high));
    return ticks.flatMap((ns) => [
        svg("path", { class: "grid", d: `M${x(ns)},${DENSITY.top}V${TAIL.bottom}` }),
        svg("text", { class: "middle", x: x(ns), y: TAIL.bottom + 24 }, roundDuration(ns)),
    ]);
}

/**
 * @param {Curve[]} curves
 * @param {Axis} x
 */
function densities(curves, x) {
    // Bins are joined until a step is wide enough to be read as a slope.
    const joined = Math.max(Math.ceil(LEAST_STEP_PX / (x(binEdge(1)) - x(1))), 2);
    const shapes = curves.map(({ bins, calls }) => {
        const first = Math.floor(bins[0].index / joined);
        const last = bins[bins.length - 1];
        /** @type {Bin[][]} */
        const steps = Array.from({ length: Math.floor(last.index / joined) + 1 - first }, () => []);
        for (const bin of bins) steps[Math.floor(bin.index / joined) - first].push(bin);
        // A step's point is where its calls are, so that a narrow curve has no peak beyond its longest call.
        const points = steps.map((step, i) => {
            const n = sum(step, (bin) => bin.calls);
            const at = sum(step, (bin) => (bin.calls * (x(bin.low) + x(bin.high))) / 2) / n;
            return [n ? at : x(binEdge((first + i + 0.5) * joined)), n / calls];
        });
        return [[x(bins[0].low) - LEAST_STEP_PX, 0], ...points, [x(last.high) + LEAST_STEP_PX, 0]];
    });
    const y = scaleSqrt()
        .domain([0, most(shapes.flat(), (point) => point[1])])
        .range([DENSITY.bottom, DENSITY.top]);
    const [left, right] = x.range();
    const shape = area()
        .curve(curveMonotoneX)
        .y0(DENSITY.bottom)
        .y1((point) => point[1]);
    return curves.map(({ style }, i) => {
        /** @type {[number, number][]} */
        const points = shapes[i].map(([at, share]) => [Math.min(Math.max(at, left), right), y(share)]);
        return svg(
            "g",
            { class: `curve ${style}` },
            svg("path", { class: "area", d: shape(points) }),
            svg("path", { class: "line", d: shape.lineY1()(points) }),
        );
    });
}

/**
 * @param {Curve[]} curves
 * @param {Axis} x
 */
function tails(curves, x) {
    const decades = Math.max(Math.ceil(Math.log10(most(curves, (curve) => curve.calls))), 1);
    const y = scaleLog()
        .domain([1, 10 ** -decades])
        .range([TAIL.top, TAIL.bottom]);
    const rules = Array.from({ length: decades + 1 }, (_, power) => {
        const label =
            power === 0
                ? "all"
                : power < 5
                  ? `1 in ${["10", "100", "1k", "10k"][power - 1]}`
                  : `1 in ${power < 6 ? "100k" : count(10 ** power).replace(/\.0+/, "")}`;
        const at = y(10 ** -power);
        return svg(
            "g",
            {},
            svg("path", { class: "grid", d: `M${LEFT},${at}H${x.range()[1]}` }),
            svg("text", { class: "end", x: LEFT - 6, y: at + 4 }, label),
        );
    });
    const lines = curves.map(({ style, bins, calls, figures }) => {
        let slower = calls;
        /** @type {[number, number][]} */
        const points = [];
        for (const bin of bins) {
            points.push([x(bin.low), y(Math.max(slower, 1) / calls)]);
            slower -= bin.calls;
            points.push([x(bin.high), y(Math.max(slower, 1) / calls)]);
        }
        const dots = [...percentilesOf(figures), { ns: figures.max_ns ?? 0, beyond: 1 / calls }];
        return svg(
            "g",
            { class: `curve ${style}` },
            svg("path", { class: "line", d: line()(points) }),
            dots.map(({ ns, beyond }) => svg("circle", { cx: x(Math.max(ns, 1)), cy: y(beyond), r: 3 })),
        );
    });
    return [...rules, ...lines];
}

/**
 * Labels that would collide are moved apart, and their lines bend to follow.
 * @param {Series} series
 * @param {Axis} x
 */
function percentileMarks({ figures, style }, x) {
    const marks = [...percentilesOf(figures), { name: "max", ns: figures.max_ns ?? 0 }];
    const room = 8.6 * LETTER_PX;
    const places = marks.map(({ ns }) => x(Math.max(ns, 1)));
    const labels = [...places];
    labels.forEach((at, i) => (labels[i] = Math.max(at, (labels[i - 1] ?? -Infinity) + room)));
    for (let i = labels.length - 1; i >= 0; i--)
        labels[i] = Math.min(labels[i], (labels[i + 1] ?? x.range()[1] + RIGHT + room / 2) - room);
    return marks.map(({ name, ns }, i) =>
        svg(
            "g",
            { class: `percentile ${style}` },
            svg("path", { d: `M${labels[i]},30L${places[i]},${DENSITY.top - 3}V${TAIL.bottom}` }),
            svg("text", { class: "middle", x: labels[i], y: 11 }, name),
            svg("text", { class: "middle value", x: labels[i], y: 25 }, duration(ns)),
        ),
    );
}

/**
 * What a line at the edge of a bin says. A call within 2% of it may count on either side.
 * @param {Curve[]} curves
 * @param {number} index
 */
function reading(curves, index) {
    /** @param {Curve} curve */
    const slower = ({ bins, calls, figures }) => {
        const n = sum(bins, (bin) => (bin.index >= index ? bin.calls : 0));
        const share = Number(((100 * n) / calls).toPrecision(3));
        return n
            ? `${figures.marks?.durations ? `≈${roughCount(n)}` : count(n)} · ${share.toLocaleString("en-US", { maximumSignificantDigits: 3 })}%`
            : "none";
    };
    return [
        html("b", {}, `Calls of ${duration(binEdge(index))} or more`),
        tipFacts(
            curves.map((curve) => [
                html("span", {}, html("i", { class: `key ${curve.style}` }), curve.label),
                slower(curve),
            ]),
        ),
    ];
}

/**
 * @param {Series[]} series
 * @param {Series} marked whose percentiles get lines; it need not be drawn
 * @param {Pin[]} pins
 */
export function curvesChart(series, marked, pins) {
    const curves = series
        .map((one) => ({ ...one, bins: binsOf(one.figures) }))
        .map((one) => ({ ...one, calls: sum(one.bins, (bin) => bin.calls) }))
        .filter(({ calls }) => calls > 0);
    const spanned = [...curves, marked].map(({ figures }) => figures);
    const low = Math.max(Math.min(...spanned.map((figures) => figures.min_ns ?? Infinity)), 1);
    const high = Math.max(
        most(spanned, (figures) => figures.max_ns),
        low,
    );
    const x = scaleLog().domain([low / 1.5, high * 1.5]);
    const cursor = svg("path", { class: "cursor" });
    const chart = html("div", {
        class: "chart curves",
        tabindex: 0,
        role: "application",
        "aria-label": "Distribution. The left and right arrows read it.",
    });
    onWidth(chart, (width) => {
        x.range([LEFT, width - RIGHT]);
        fill(chart, [
            svg(
                "svg",
                { width, height: HEIGHT },
                timeAxis(x),
                percentileMarks(marked, x),
                svg("path", { class: "rule", d: `M${LEFT},${DENSITY.bottom}H${width - RIGHT}` }),
                densities(curves, x),
                tails(curves, x),
                svg("text", { class: "end", x: LEFT - 6, y: DENSITY.top + 12 }, "share of"),
                svg("text", { class: "end", x: LEFT - 6, y: DENSITY.top + 26 }, "calls"),
                svg("text", { class: "end", x: LEFT - 6, y: TAIL.top - 11 }, "slower:"),
                cursor,
                pins.map(({ ns, href, label }) =>
                    svg(
                        "a",
                        { href, class: "pin", tabindex: -1 },
                        svg("title", {}, label),
                        svg("path", { d: `M${x(ns)},${TAIL.bottom}l6,11h-12z` }),
                    ),
                ),
            ),
        ]);
    });

    const indexOf = (/** @type {number} */ ns) => Math.round(Math.log2(ns) * BINS_PER_OCTAVE);
    let index = indexOf(marked.figures.p50_ns || low);
    /**
     * @param {number} wanted
     * @param {number} [clientY]
     */
    function read(wanted, clientY) {
        index = Math.min(Math.max(wanted, indexOf(low) - 1, 0), indexOf(high) + 1);
        const [at, box] = [x(binEdge(index)), chart.getBoundingClientRect()];
        cursor.setAttribute("d", `M${at},${DENSITY.top}V${TAIL.bottom}`);
        tipShow(
            { clientX: box.left + at, clientY: clientY ?? box.top + DENSITY.top },
            reading(curves, index),
        );
    }
    chart.addEventListener("pointermove", ({ clientX, clientY }) =>
        read(indexOf(x.invert(clientX - chart.getBoundingClientRect().left)), clientY),
    );
    chart.addEventListener("keydown", (event) => {
        const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
        if (!step || event.altKey) return;
        event.preventDefault();
        read(index + step * (event.shiftKey ? BINS_PER_OCTAVE : 1));
    });
    tipHideOnLeaving(chart);
    return chart;
}
