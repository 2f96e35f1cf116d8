// Unpacks what symbolizer/export/html*.c wrote, and links it up. Fields that the JSON report has too mean
// the same here, except that a percentile with too few calls behind it is null.
import { part } from "./dom.js";

/**
 * @typedef {Record<"calls" | "total" | "self" | "durations", string>} Marks what goes before each kind of figure
 *
 * @typedef {object} Figures
 * @property {Marks | null} [marks] if some are estimates
 * @property {number} calls with the estimated ones
 * @property {number} open_calls
 * @property {number} total_ns
 * @property {number} self_ns
 * @property {number | null} p50_ns
 * @property {number | null} p99_ns
 * @property {number | null} max_ns
 * @property {boolean} partial
 * @property {boolean} mostly_hooks
 *
 * @typedef {object} Shape
 * @property {number | null} min_ns
 * @property {number | null} mean_ns
 * @property {number | null} p90_ns
 * @property {number | null} p999_ns
 * @property {number | null} overhead_ns
 * @property {number | null} off_cpu_ns
 * @property {number[]} histogram see binsOf
 * @property {number} idle_ns the part of its self time that is a habitual wait for work
 * @property {number} unbucketed finished calls that the histogram lacks
 *
 * @typedef {Figures & Shape} Distribution
 *
 * @typedef {object} Link a row that names functions. They are looked up as it is loaded.
 * @property {number} function_id
 * @property {number | null} [parent_id]
 * @property {Func} func
 * @property {Func | null} parent
 *
 * @typedef {object} Symbol
 * @property {number} id
 * @property {string} name
 * @property {string} scope with `base`, a short form of the name
 * @property {string} base
 * @property {string} signature
 * @property {string | null} file
 * @property {number | null} line
 * @property {string | null} module
 * @property {string | null} category of a zone
 * @property {boolean} retired
 * @property {boolean} lacks_samples so its time while retired is its caller's
 * @property {boolean} listed false if it is here only because other rows name it
 * @property {Edge[]} callers
 * @property {Edge[]} callees
 * @property {Share[]} shares
 * @property {number} unlisted_shares
 *
 * @typedef {Distribution & Link & Symbol} Func its own `func`, so that it can be a row wherever an edge can
 *
 * @typedef {object} Share one thread's calls of one function
 * @property {string} thread
 * @property {number | null} tid
 * @property {number} threads
 * @property {boolean} partial
 * @property {Marks | null} [marks]
 * @property {number} calls
 * @property {number} total_ns
 * @property {number | null} p50_ns
 * @property {number | null} p99_ns
 * @property {number | null} max_ns
 *
 * @typedef {object} Spread
 * @property {number | null} threads
 * @property {number | null} thread_mean_ns
 * @property {number | null} thread_stddev_ns
 * @property {number | null} thread_max_ns
 * @property {number | null} ranks
 * @property {number | null} rank_mean_ns
 * @property {number | null} rank_stddev_ns
 * @property {number | null} rank_max_ns
 * @property {number | null} slowest_rank
 *
 * @typedef {Distribution & Link & Spread} Edge
 *
 * @typedef {object} Position
 * @property {number} node
 * @property {number | null} parent_node
 * @property {boolean} folded
 * @property {boolean} cut
 * @property {boolean} unsplit
 * @property {boolean} adopted
 * @property {number} weight_ns its total, with the work that it handed over and without what it took over
 * @property {number} idle_ns
 *
 * @typedef {Figures & Link & Position} Path
 *
 * @typedef {object} Thread
 * @property {number | null} pid
 * @property {string} process
 * @property {number | null} tid
 * @property {string} thread
 * @property {number} threads
 * @property {Marks | null} [marks]
 * @property {number} calls
 * @property {number} total_ns
 * @property {boolean} partial
 * @property {Link | null} busiest
 * @property {(Link & {open_ns: number})[]} stack the innermost open calls, outermost first
 * @property {number} outer_calls the open calls above those
 * @property {Link[]} last_calls to end before its process was cut short, the latest first
 *
 * @typedef {object} Process
 * @property {number} pid
 * @property {number | null} rank
 * @property {string} name
 * @property {string} arguments
 * @property {string} state
 * @property {number} start_ns after the first
 * @property {number} wall_ns
 *
 * @typedef {object} StepFigures one path in a slow call: see `struct step`
 * @property {number} depth
 * @property {number} calls
 * @property {number} self_ns
 * @property {number} blocked_ns
 * @property {number} preempted_ns
 * @property {number} faults
 * @property {number} total_ns
 * @property {number | null} first_ns
 * @property {number | null} usual_calls
 * @property {number | null} usual_self_ns
 * @property {number | null} usual_blocked_ns
 * @property {number | null} usual_total_ns
 *
 * @typedef {Link & StepFigures} Step
 *
 * @typedef {object} Verdict
 * @property {number} id
 * @property {"incident" | "phase" | "frame" | "other"} kind the last is no row of its own
 * @property {boolean} notable more than the noise of a busy machine
 * @property {number} pid
 * @property {number} tid
 * @property {string} thread
 * @property {number} start_ns
 * @property {number} duration_ns
 * @property {number | null} p50_ns
 * @property {string} cause
 * @property {string} reason
 * @property {Step[]} outline
 * @property {number | null} culprit a step
 * @property {number} unitemised_ns
 * @property {Link[]} stack the nearest calls above it, outermost first
 * @property {number} outer_calls
 * @property {string[]} native_stack
 * @property {number} time_us when it began, since 1970
 * @property {number} end_us
 * @property {Subject | null} wait what it blocked in longest
 * @property {number} wait_ns
 * @property {string} tags as `name=value`, with commas between
 * @property {Link | null} waiter
 * @property {(Link & {duration_ns: number, p50_ns: number | null}) | null} around the outer call that it held up
 *
 * @typedef {Link & Verdict} SlowCall
 *
 * @typedef {Link & {idle_ns: number, waits: number}} Wait
 *
 * @typedef {object} Subject what a wait was for
 * @property {string} call
 * @property {string | null} object
 * @property {string | null} holder_thread
 * @property {Link | null} holder
 *
 * @typedef {Link & {blocked_ns: number, waits: number, max_ns: number | null, wait: Subject | null}} Holdup
 *
 * @typedef {object} Part
 * @property {string} cause
 * @property {string} summary
 * @property {Link | null} culprit
 * @property {Link | null} holder
 * @property {number} calls_share
 * @property {number} time_share
 *
 * @typedef {object} MakeupFigures an edge's slowest 1%: see `struct makeup`
 * @property {number} examined_calls
 * @property {boolean} leads it is one of the worst tails
 * @property {Part[]} parts without the smallest
 *
 * @typedef {Link & Pick<Figures, "marks" | "partial" | "p50_ns" | "p99_ns"> & MakeupFigures} Makeup
 *
 * @typedef {Pick<Distribution, "histogram" | "min_ns" | "max_ns">} Binned
 * @typedef {Binned & Pick<Figures, "calls" | "p50_ns" | "p99_ns"> & {start_ms: number}} TimeWindow
 *
 * @typedef {object} TimelineFigures
 * @property {number} known_share of the function's calls, that are in some window
 * @property {boolean} partial
 * @property {number} window_ms
 * @property {TimeWindow[]} windows those with calls, in order; at least one
 *
 * @typedef {Link & TimelineFigures} Timeline
 *
 * @typedef {object} FrameTime
 * @property {number} process_start_ns with the pid, it tells processes apart
 * @property {number} pid
 * @property {number} tid
 * @property {number} number from 1 in each thread
 * @property {number} start_ns
 * @property {number} duration_ns
 * @property {number | null} cpu_ns
 * @property {number | null} gpu_ns
 * @property {Link | null} gpu_zone with the most self time in it
 * @property {number | null} gpu_zone_ns
 *
 * @typedef {SlowCall & {process_start_ns: number, number: number, summary: string, stands_out: boolean}} WorstFrame
 *
 * @typedef {object} FrameFigures all the frames of one name: see `struct frame_set`
 * @property {Distribution} whole
 * @property {Distribution} cpu
 * @property {Distribution} blocked
 * @property {Distribution} gpu
 * @property {"cpu" | "gpu" | "neither" | null} bound
 * @property {string} bound_words the text report's
 * @property {FrameTime[]} times
 * @property {WorstFrame[]} worst
 *
 * @typedef {Link & FrameFigures} FrameSet
 *
 * @typedef {Link & Distribution & Record<`mean_${"vertices" | "primitives" | "fragments"}`, number | null>} GpuZone
 *
 * @typedef {object} Counter
 * @property {string} counter
 * @property {number} values
 * @property {number} ignored
 * @property {number | null} last
 * @property {number | null} min
 * @property {number | null} max
 * @property {number | null} mean
 * @property {number | null} rolling_mean
 *
 * @typedef {object} Run
 * @property {string} version
 * @property {number} wall_ns
 * @property {number} self_ns
 * @property {number} work_ns less the idle waits
 * @property {number} calls
 * @property {number} threads
 * @property {number | null} cost_share
 * @property {boolean} breaks_budget the first warning then says so
 * @property {string} cost the text report's words
 * @property {Record<string, string>} filters
 * @property {string[]} warnings
 * @property {Process[]} processes earliest first
 *
 * @typedef {object} Profile
 * @property {Run} run
 * @property {Func[]} functions
 * @property {Edge[]} edges
 * @property {Path[]} paths depth first
 * @property {Thread[]} threads
 * @property {(Edge & {excess_ns: number})[]} tails
 * @property {SlowCall[]} slow_calls slowest first, within each kind
 * @property {Wait[]} waits
 * @property {Holdup[]} holdups the waits that are not idle
 * @property {Makeup[]} examined_tails the worst first
 * @property {Timeline[]} timelines the likeliest to be of requests first
 * @property {FrameSet[]} frame_sets
 * @property {GpuZone[]} gpu_zones
 * @property {Counter[]} counters
 * @property {Record<string, number>} left_out the rows that each list lost to the page's size
 *
 * @typedef {{index: number, low: number, high: number, calls: number}} Bin
 */

export const BINS_PER_OCTAVE = 8;

/**
 * The bins that have calls. The first and the last end at the shortest and the longest call.
 * @param {Binned} figures
 * @returns {Bin[]}
 */
export function binsOf({ histogram, min_ns, max_ns }) {
    const bins = [];
    for (let i = 0, index = 0; i < histogram.length; i += 2) {
        index += histogram[i];
        const low = Math.max(2 ** (index / BINS_PER_OCTAVE), min_ns ?? 0);
        const high = Math.max(Math.min(2 ** ((index + 1) / BINS_PER_OCTAVE), max_ns ?? 0), low);
        bins.push({ index, low, high, calls: histogram[i + 1] });
    }
    return bins;
}

async function unpack() {
    const packed = atob(part("#profile").textContent ?? "");
    const bytes = new Uint8Array(packed.length);
    for (let i = 0; i < packed.length; i++) bytes[i] = packed.charCodeAt(i);
    const data = await new Response(
        new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate")),
    ).json();
    for (const [name, list] of Object.entries(data)) {
        if (!Array.isArray(list)) continue;
        /** @type {string[]} */
        const keys = list.shift() ?? [];
        // A copy of one blank row has its fast layout, where an object that grows this large would lose it.
        const blank = JSON.parse(
            JSON.stringify(Object.fromEntries([...keys, "func", "parent", "idle_ns"].map((key) => [key, 0]))),
        );
        data[name] = list.map((values) => {
            const row = { ...blank };
            keys.forEach((key, i) => (row[key] = values[i]));
            return row;
        });
    }
    return /** @type {Profile} */ (data);
}

export async function profileLoad() {
    const profile = await unpack();
    const byId = new Map(profile.functions.map((func) => [func.id, func]));
    /** @param {Link} row */
    const link = (row) => {
        row.func = /** @type {Func} */ (byId.get(row.function_id));
        row.parent = byId.get(row.parent_id ?? -1) ?? null;
    };
    for (const func of profile.functions)
        Object.assign(func, { func, parent: null, callers: [], callees: [] });
    for (const rows of [profile.edges, profile.paths, profile.tails, profile.slow_calls, profile.waits])
        rows.forEach(link);
    for (const edge of profile.edges) {
        edge.func.callers.push(edge);
        edge.parent?.callees.push(edge);
    }
    for (const { func, parent, idle_ns } of profile.waits) {
        func.idle_ns += idle_ns;
        for (const edge of func.callers) if (edge.parent === parent) edge.idle_ns = idle_ns;
    }
    for (const { stack, last_calls, busiest } of profile.threads)
        [...stack, ...last_calls, ...(busiest ? [busiest] : [])].forEach(link);
    const worst = profile.frame_sets.flatMap((set) => set.worst);
    for (const rows of [profile.frame_sets, profile.gpu_zones, worst]) rows.forEach(link);
    for (const { gpu_zone } of profile.frame_sets.flatMap((set) => set.times)) if (gpu_zone) link(gpu_zone);
    // A frame's sentence goes on past the reason, to the GPU's part.
    for (const frame of worst) frame.reason = frame.summary.replace(/^.*?: /, "");
    for (const { stack, outline } of [...profile.slow_calls, ...worst]) [...stack, ...outline].forEach(link);
    for (const rows of [profile.holdups, profile.examined_tails, profile.timelines]) rows.forEach(link);
    const others = [
        ...[...profile.slow_calls, ...worst].flatMap((call) => [call.wait?.holder, call.waiter, call.around]),
        ...profile.holdups.map(({ wait }) => wait?.holder),
        ...profile.examined_tails.flatMap(({ parts }) => parts.flatMap((one) => [one.culprit, one.holder])),
    ];
    for (const row of others) if (row) link(row);
    profile.slow_calls.forEach((call, id) => (call.id = id));
    return profile;
}
