// Joins a name's single frames to their verdicts, and puts them in the order in which they are drawn.

/** @import {FrameSet, FrameTime, Profile, WorstFrame} from "./profile.js" */

/**
 * @typedef {object} Placed
 * @property {number} index
 * @property {number} lane which of the threads that have these frames
 * @property {string} thread
 * @property {number} skipped the frames just before it that were thinned out, or not recorded
 * @property {WorstFrame} [verdict]
 *
 * @typedef {FrameTime & Placed} Frame
 */

const UNMEASURED = { cpu_ns: null, gpu_ns: null, gpu_zone: null, gpu_zone_ns: null };

/**
 * @param {Profile} profile
 * @param {FrameSet} set
 * @returns {Frame[]} by thread, and then by number
 */
export function framesOf({ threads }, { times, worst, whole }) {
    const names = new Map([...threads, ...worst].map(({ pid, tid, thread }) => [`${pid} ${tid}`, thread]));
    /** @type {Map<string, Map<number, FrameTime & {verdict?: WorstFrame}>>} */
    const lanes = new Map();
    /** @param {FrameTime | WorstFrame} frame */
    const laneOf = ({ process_start_ns, pid, tid }) => {
        const key = `${process_start_ns} ${pid} ${tid}`;
        const lane = lanes.get(key) ?? new Map();
        lanes.set(key, lane);
        return lane;
    };
    for (const time of times) laneOf(time).set(time.number, time);
    for (const verdict of worst) {
        const lane = laneOf(verdict);
        lane.set(verdict.number, { ...(lane.get(verdict.number) ?? { ...verdict, ...UNMEASURED }), verdict });
    }
    // If every frame is here, a gap in the numbers is a time when nothing was recorded.
    const isThinned = times.length < whole.calls;
    return [...lanes.values()]
        .flatMap((frames, lane) =>
            [...frames.values()]
                .sort((a, b) => a.number - b.number)
                .map((frame, i, all) => ({
                    ...frame,
                    lane,
                    thread: `${names.get(`${frame.pid} ${frame.tid}`) ?? "thread"} ${frame.tid}`,
                    skipped: isThinned ? frame.number - (all[i - 1]?.number ?? 0) - 1 : 0,
                })),
        )
        .map((frame, index) => ({ ...frame, index }));
}
